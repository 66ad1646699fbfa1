"""Executors, nodes and blocking kernels in the commands."""
import json
import os

from harness import CLI, Case, cores_of, main, of_each_thread
from session import Session, cells
from terminal import Terminal

TWO_NODES = "numa:2 core:2 pu:1"


class Placed(Session):
    topology = TWO_NODES

    def setUp(self):
        Case.setUp(self)
        self.env["HWLOC_SYNTHETIC"] = self.topology
        self.daemon = self.start_daemon("--workers=4", *self.options)

    def seats(self):
        return {each["name"]: [worker["index"] for worker in each["workers"]]
                for each in self.ask("executor", "list")}

    def workers(self):
        return self.ask("top", "--interval=0.01")["workers"]

    def worker_of(self, job):
        return next(worker for worker in self.workers() if worker["job"] == job)

    def metrics(self):
        lines = self.cli("metrics").splitlines()
        return dict(line.removeprefix("phalanstery_").split() for line in lines if line[0] != "#")


class Executors(Placed):
    def test_cores_leave_default_and_come_back(self):
        self.assertEqual(self.cli("executor", "create", "near", "--workers=2", "--node=0"), "")
        self.cli("executor", "create", "serial", "--scheduler=debug:7")
        self.assertEqual(self.rows("executor", "list"), [
            "NAME STATE SCHEDULER WORKERS CPUS NODES JOBS".split(),
            "default open pool 1 - 1 -".split(), "near open pool 2 - 0 0".split(),
            "serial open debug:7 1 - 1 0".split()])
        default, _, serial = self.ask("executor", "list")
        self.assertIsNone(default["jobs_unfinished"])
        self.assertEqual(serial, {
            "name": "serial", "scheduler": "debug:7", "leaving": False, "jobs_unfinished": 0,
            "workers": [{"index": 3, "cpu": None, "node": 1}]})
        for name in "near", "serial":
            self.cli("run", "std.noop", "--executor", name)
            self.assertEqual(self.cli("executor", "destroy", name), "")
        self.until(lambda: self.seats() == {"default": [0, 1, 2, 3]})

    def test_a_job_runs_on_its_executor_which_stays_for_it(self):
        self.load_tools()
        self.put("old", b"kept")
        self.cli("executor", "create", "urgent")
        job, release = self.gate("--executor=urgent", "--write=new", kernel="tools.stubborn")
        self.assertEqual([self.worker_of(job)[key] for key in ("index", "executor", "cpu", "node")],
                         [3, "urgent", None, 1])
        self.assertIn(["3", "urgent", "busy"],
                      [row[:3] for row in self.rows("top", "--interval=0.01")])
        self.assertEqual(self.metrics()['worker_busy{worker="3",executor="urgent"}'], "1")

        self.cli("executor", "destroy", "urgent")
        self.assertEqual(self.rows("executor", "list")[2], "urgent leaving pool 1 - 1 1".split())
        self.fails(5, "no executor", "submit", "std.noop", "--executor=urgent", "--write=old")
        self.fails(5, "no executor", "executor", "destroy", "urgent")
        self.assertEqual(self.get("old"), b"kept")
        release()
        self.cli("wait", job)
        self.until(lambda: self.seats() == {"default": [0, 1, 2, 3]})

    def test_each_refusal_has_its_exit_code(self):
        self.cli("executor", "create", "taken")
        before = self.seats()
        for code, cause, *words in [
            (8, "needs 3 cores.* can spare 2$", "create", "x", "--workers=3"),
            (8, "can spare 1 on that node", "create", "x", "--workers=2", "--node=1"),
            (5, "no NUMA node 2", "create", "x", "--node=2"),
            (9, "exists", "create", "taken"), (9, "exists", "create", "default"),
            (2, "letters", "create", "a b"), (2, "letters", "create", "blocking"),
            (2, "up to 64", "create", "x" * 65),
            (2, "pool, debug", "create", "x", "--scheduler=fast"),
            (2, "one worker", "create", "x", "--scheduler=debug", "--workers=2"),
            (2, "--workers takes", "create", "x", "--workers=0"),
            (2, "--node takes", "create", "x", "--node=-1"),
            (2, "--node takes", "create", "x", f"--node={(1 << 32) - 1}"),
            (5, "no executor", "destroy", "x"), (9, "always exists", "destroy", "default"),
        ]:
            with self.subTest(words):
                self.fails(code, cause, "executor", *words)
        self.assertEqual(self.seats(), before)


class FullHouse(Placed):
    options = ("--limit=jobs=2",)

    def test_checking_an_executor_takes_no_place_from_the_job(self):
        self.load_tools()
        self.put("old", b"a")
        self.cli("executor", "create", "urgent")
        _, release = self.gate("--executor=urgent", kernel="tools.stubborn")
        self.submit("std.append", "text=b", "--executor=urgent", "--node=1", "--write=old")
        release()
        self.assertEqual(self.get("old"), b"ab")


class Nodes(Placed):
    def test_a_job_runs_elsewhere_if_its_executor_has_no_worker_on_its_node(self):
        self.load_tools()
        self.cli("executor", "create", "far", "--workers=2", "--node=0")
        job, _ = self.gate("--node=0", kernel="tools.stubborn")
        self.assertEqual(self.worker_of(job)["node"], 1)

    def test_an_unknown_node_leaves_nothing_behind(self):
        self.put("old", b"kept")
        for command in "submit", "run":
            for words in [], ["--write=old"]:
                self.fails(5, "refused: there is no NUMA node 2", command, "std.noop", "--node=2",
                           "--write=new", *words)
            self.fails(2, "--node takes", command, "std.noop", "--node=x")
        self.fails(5, "no NUMA node 2", "value", "put", "new", "--node=2")
        self.fails(2, "--node takes", "value", "put", "new", "--node=")
        self.assertEqual((list(self.values()), self.get("old")), (["old"], b"kept"))
        self.assertEqual((self.used("records"), self.ask("status")["values"]), (0, 1))

    def test_a_value_keeps_the_node_that_it_was_made_with(self):
        large = os.urandom(300_000)
        self.put("free", b"a")
        self.put("first", large, "--node=0")
        self.put("second", b"b", "--node=1")
        self.put("second", large, "--node=0")
        self.assertEqual({name: value["node"] for name, value in self.values().items()},
                         {"free": None, "first": 0, "second": 1})
        self.assertEqual([self.get("first"), self.get("second")], [large, large])
        self.assertIn("\nnode     0\n", self.cli("value", "show", "first"))
        self.assertNotIn("\nnode ", self.cli("value", "show", "free"))


class ManyNodes(Placed):
    topology = "numa:5 core:1 pu:1"

    def test_sets_are_ranges(self):
        self.cli("executor", "create", "third", "--node=2")
        self.assertEqual([row[5] for row in self.rows("executor", "list")], ["NODES", "0-1,3", "2"])

    def test_a_node_without_workers_may_be_named(self):
        self.put("old", b"a", "--node=4")
        self.cli("run", "std.append", "text=b", "--node=4", "--write=old")
        self.assertEqual(self.get("old"), b"ab")


class ThisMachine(Session):
    def test_the_cpus_are_those_of_the_threads(self):
        self.cli("executor", "create", "urgent")
        row = self.rows("executor", "list")[2]
        cores = dict(of_each_thread(self.daemon,
                                    lambda task: ((task / "comm").read_text(), cores_of(task))))
        usable = os.sched_getaffinity(0)
        self.assertEqual(cores["worker 1\n"], usable if len(usable) > 2 else {int(row[4])})

    def test_blocking_kernels_are_marked_and_leave_the_cores_idle(self):
        self.load_tools()
        self.assertEqual(self.rows("kernels", "tools.block")[1][-1], "(blocking) Wait for a file")
        kernels = self.ask("kernels", "tools")
        self.assertEqual([each["name"] for each in kernels if each["blocking"]], ["tools.block"])
        jobs = [self.gate(kernel="tools.block")[0] for _ in range(3)]

        lines = self.cli("top", "--interval=0.01").splitlines()
        self.assertRegex(lines[0], "0 of 2 workers busy, 3 blocking$")
        self.assertCountEqual([cells(line)[4] for line in lines if "blocking  busy" in line], jobs)
        metrics = Placed.metrics(self)
        self.assertEqual([value for name, value in metrics.items() if "worker_busy" in name],
                         ["0", "0"])
        self.assertEqual([metrics["blocking_busy"], metrics["blocking_steps_total"]], ["3", "3"])

        self.env["TERM"] = "xterm"
        top = Terminal(self, CLI, "top", rows=12)
        self.assertRegex(top.expect(b"SESSION"), rb"(?s)(default +idle.*){2}and 3 more workers")

    def test_a_trace_names_the_track_of_a_blocking_step(self):
        self.load_tools()
        trace = self.folder / "trace.json"
        self.cli("trace", f"--output={trace}", "--", CLI, "run", "tools.block", "path=/")
        events = json.loads(trace.read_text())["traceEvents"]
        names = {each["tid"]: each["args"]["name"] for each in events
                 if each["name"] == "thread_name"}
        self.assertEqual([names[each["tid"]] for each in events if each["ph"] == "X"],
                         ["blocking 2"])


if __name__ == "__main__":
    main()
