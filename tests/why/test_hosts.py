"""jobs, why, graph, trace and cancel, for children that live in a host."""
import json
import os
import signal
from pathlib import Path

from stage import CLI, Stage, main


def status_of(task, name="status"):
    try:
        return (task / name).read_text()
    except OSError:  # it has just ended
        return ""


def stores_of(process):
    """The inodes of those that it maps."""
    return {line.split()[4] for line in status_of(process, "maps").splitlines()
            if "phalanstery-store" in line}


class Hosts(Stage):
    def setUp(self):
        super().setUp()
        self.actor.fence()
        [store] = stores_of(Path(f"/proc/{self.daemon.pid}"))
        [self.host] = [process for process in Path("/proc").glob("[0-9]*")
                       if "Name:\tphalanstery-hos" in status_of(process)
                       and store in stores_of(process)]

    def begin_family(self):
        """A parent, its child that waits for a promise, and a reader behind them."""
        self.parent = self.actor.job("why.delegate", "text=hope", "write=x")
        self.reader = self.actor.job("why.hope", "read=x")
        why = self.ask_until(lambda why: why["chain"][-1]["outcome"]["kind"] == "promise",
                             "why", self.reader)
        self.child = why["chain"][-2]["outcome"]["id"]

    def chain(self):
        return [(link["via"], link["outcome"]["id"])
                for link in self.ask("why", self.reader)["chain"]]

    def listed(self):
        return {job["id"]: job["parent"] for job in self.ask("jobs") if job["kernel"] != "std.noop"}

    def edges(self):
        graph = self.ask("graph")
        jobs = {node["name"] for node in graph["nodes"] if node["kind"] == "job"}
        return {(edge["from"], edge["to"], *edge["kinds"]) for edge in graph["edges"]
                if {edge["from"], edge["to"]} <= jobs}

    def start_trace(self):
        tracer = self.start(CLI, "trace", "--output", self.folder / "trace")
        self.assertEqual(self.read_line(tracer.stderr), "phalanstery: recording until Ctrl-C")
        return tracer

    def finish_trace(self, tracer):
        """Returns the parent of each job that has taken a step."""
        tracer.send_signal(signal.SIGINT)
        self.finish(tracer)
        events = json.loads((self.folder / "trace").read_text())["traceEvents"]
        return {event["args"]["id"]: event["args"].get("parent")
                for event in events if event["ph"] == "X"}

    def assert_family_shows(self):
        self.assertEqual(self.listed(),
                         {self.parent: None, self.child: self.parent, self.reader: None})
        self.assertEqual(self.chain()[:3],
                         [(None, self.reader), ("value", self.parent), ("child", self.child)])
        self.assertEqual(self.edges(),
                         {(self.parent, self.child, "child"), (self.parent, self.reader, "data")})

    def test_a_child_shows_and_is_canceled_by_its_id(self):
        tracer = self.start_trace()
        self.begin_family()
        self.assert_family_shows()
        self.assertEqual(self.finish_trace(tracer), {self.parent: None, self.child: self.parent})
        self.succeed(CLI, "cancel", self.child)
        self.actor.settle(self.reader)
        outcome = self.ask("why", self.reader)["chain"][0]["outcome"]
        self.assertEqual((outcome["state"], outcome["error"]["origin"]), ("canceled", self.child))

    def test_a_stopped_host_hides_its_children_and_hangs_no_command(self):
        self.begin_family()
        tracer = self.start_trace()
        os.kill(int(self.host.name), signal.SIGSTOP)
        self.ask_until(lambda _: all("\nState:\tT" in status_of(task)
                                     for task in (self.host / "task").iterdir()), "status")
        self.assertEqual(self.listed(), {self.parent: None, self.reader: None})
        self.assertRegex(self.read_line(self.daemon.stderr), "has not answered for 2 s")
        self.assertEqual(self.chain(), [(None, self.reader), ("value", self.parent)])
        self.assertEqual(self.edges(), {(self.parent, self.reader, "data")})
        other = self.actor.job("std.noop")
        self.actor.settle(other)
        self.assertEqual(self.finish_trace(tracer), {other: None})

        os.kill(int(self.host.name), signal.SIGCONT)
        self.ask_until(lambda jobs: any(job["id"] == self.child for job in jobs), "jobs")
        self.assert_family_shows()


if __name__ == "__main__":
    main()
