"""wait, result, show, log, cancel and forget."""
import json
import signal

from harness import main
from session import DECODED, HOSTILE, NO_ID, SHOWN, TOOLS, Session


class Waiting(Session):
    def test_exit_codes_follow_the_states(self):
        ids = self.start_scene()
        for code, roles in (1, "done canceled failed"), (3, "canceled done"), (4, "failed gated"):
            self.fails(code, "^phalanstery: job ", "wait", "--timeout=0",
                       *map(ids.get, roles.split()))
        self.assertEqual(self.cli("wait", "--timeout=0", "0X" + ids["done"].upper()), "")
        self.fails(4, "pending: behind the gate waits", "wait", "--timeout=0.02", ids["gated"])
        jobs = self.ask_failing(1, "wait", ids["follower"], ids["done"])
        self.assertEqual([job["state"] for job in jobs], ["error", "done"])

        self.assertEqual(self.cli("result", ids["done"]), "002aff\n")
        for code, role in (1, "failed"), (3, "canceled"), (4, "gated"):
            self.fails(code, ids[role], "result", ids[role])
            self.assertEqual(self.ask_failing(code, "result", ids[role])["id"], ids[role])
            for command in "show", "log":
                self.cli(command, ids[role])
        for command in "wait", "result", "show", "log", "cancel", "forget":
            self.fails(5, NO_ID, command, NO_ID)

    def test_a_job_that_timed_out_has_failed(self):
        self.fails(1, "timed out", "wait", self.blocker("--timeout=0.001"))

    def test_wait_lasts_until_the_last_has_ended(self):
        self.load_tools()
        job, open_gate = self.gate()
        process = self.begin("wait", self.submit("std.fail"), job)
        self.await_sleep(process)
        self.assertEqual(self.ask("show", job)["state"], "pending")
        open_gate()
        self.assertNotIn(job, self.finish(process, 1)[1])

    def test_any(self):
        self.load_tools()
        slow = self.blocker()
        job, open_gate = self.gate()
        self.fails(4, "none has ended", "wait", "--any", "--timeout=0", slow, job)
        self.assertEqual(self.ask_failing(4, "wait", "--any", "--timeout=0", slow), [])
        process = self.begin("wait", "--any", slow, job)
        self.await_sleep(process)
        open_gate()
        self.assertEqual(self.finish(process), (job + "\n", ""))
        failed = self.submit("std.fail")
        process = self.begin("wait", "--any", slow, failed)
        self.assertEqual(self.finish(process, 1)[0], failed + "\n")

    def test_ctrl_c_leaves_the_job_alone(self):
        job = self.blocker()
        process = self.begin("wait", job)
        self.await_sleep(process)
        process.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(process, -signal.SIGINT), ("", ""))
        self.assertEqual(self.ask("show", job)["state"], "pending")

    def test_a_daemon_that_dies(self):
        self.load_tools()
        job, _ = self.gate("--write=x")
        waiters = [self.begin(*words.split()) for words in (
            f"wait {job}", f"wait --any {job} {job}", "run std.noop --read x", "value get x",
            "value watch x")]
        for process in waiters:
            self.await_sleep(process)
        printers = [self.begin("log", "-f", job), self.begin("top", "--count=0", "--interval=10ms")]
        for process in printers:
            self.read_line(process.stdout)
        self.daemon.kill()
        self.daemon.wait()
        for process in waiters + printers:
            self.assertRegex(self.finish(process, 7)[1], r"\Aphalanstery: .*daemon.*\n\Z")

    def test_a_result_that_came_just_before_the_daemon_went(self):
        self.load_tools()
        job, open_gate = self.gate()
        process = self.begin("run", "tools.echo", "--args=2a", "--label=late", "--after", job)
        self.until(lambda: any(session["awaited"] for session in self.ask("sessions")))
        process.send_signal(signal.SIGSTOP)
        open_gate()
        self.cli("wait", *self.ask("jobs", "--ids", "--label=late"))
        self.stop_daemon(self.daemon)
        process.send_signal(signal.SIGCONT)
        self.assertEqual(self.finish(process), ("2a\n", ""))


class Showing(Session):
    def facts(self, id):
        return {row[0]: row[1] for row in self.rows("show", id)}

    def test_a_job_that_waits_and_then_fails(self):
        first = self.blocker("--write=x")
        job = self.submit("std.fail", b"message=" + HOSTILE, "--label", HOSTILE, "--after", first,
                          "--run-anyway", "--overwrite=x")
        facts = self.facts(job)
        self.assertEqual([facts[name] for name in ("kernel", "label", "after", "blockers")],
                         ["std.fail", SHOWN, first, first])
        self.assertRegex(facts["accesses"], r"^0: writes epoch 2 of queue \d+, queued$")
        self.assertNotIn("started", facts)
        shown = self.ask("show", job)
        self.assertEqual([(blocker["by"], blocker["id"], blocker["queue"])
                          for blocker in shown["blockers"]],
                         [("outcome", first, None), ("queue", None, shown["tickets"][0]["queue"])])

        self.cli("cancel", first)
        self.fails(1, "failed", "wait", job)
        self.cli("cancel", "--wait", job)
        facts = self.facts(job)
        self.assertEqual((facts["state"], facts["error"]), ("error", SHOWN))
        self.assertRegex(facts["started"], r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}, .*s later$")
        self.assertRegex(facts["run time"], "s in 1 step$")

    def test_an_external_outcome(self):
        gate, = self.ask("show", self.start_scene()["gated"])["after"]
        facts = self.facts(gate)
        self.assertEqual((facts["kind"], facts["pid"]), ("external", str(self.scene_pid)))
        self.fails(4, f"external {gate} is still pending", "result", gate)

    def test_log(self):
        self.load_tools()
        job = self.submit("tools.say", b"path=" + HOSTILE)
        self.assertEqual(self.cli("log", "-f", job), SHOWN.replace(r"\x0a\x09", "\n\t") + "\n")
        self.assertEqual(self.ask("log", job),
                         {"id": job, "dropped_bytes": 0, "lines": DECODED.split("\n")})

    def test_log_tells_what_was_dropped(self):
        self.load_tools()
        job = self.submit("tools.chatter", "n=1000")
        self.cli("wait", job)
        output, errors = self.finish(self.begin("log", job))
        self.assertIn(f" {100 * 1000 - len(output)} bytes of the log were dropped", errors)
        numbers = [int(line.split()[1]) for line in output.splitlines()]
        self.assertEqual(numbers, list(range(numbers[0], 1000)))
        self.assertEqual(self.ask("log", job)["dropped_bytes"], 100 * numbers[0])

    def test_follow_prints_each_line_once_as_it_comes(self):
        self.load_tools()
        job, open_gate = self.gate()
        plain, series = self.begin("log", "--follow", job), self.begin("log", job, "-f", "--json")
        self.assertEqual(self.read_line(plain.stdout), "shut")
        self.assertEqual(json.loads(self.read_line(series.stdout))["lines"], ["shut"])
        open_gate()
        self.assertEqual(self.finish(plain), ("open\n", ""))
        self.assertEqual(json.loads(self.finish(series)[0])["lines"], ["open"])


class Ending(Session):
    options = ("--grace=0.05",)

    def test_cancel_says_what_it_found_and_goes_on_past_a_bad_id(self):
        self.load_tools()
        started, _ = self.gate()
        queued, done = self.submit("std.noop", "--after", started), self.submit("std.noop")
        self.cli("wait", done)
        self.assertEqual(self.ask_failing(5, "cancel", queued, NO_ID, started, done), [
            {"id": queued, "found": "before_start"}, {"id": started, "found": "after_start"},
            {"id": done, "found": "after_end"}])
        self.assertEqual(self.cli("cancel", done), f"{done} had already ended\n")
        self.fails(3, "was canceled", "wait", queued, started)

    def test_cancel_waits_for_the_kernel(self):
        self.load_tools()
        job, let_go = self.gate(kernel="tools.stubborn")
        process = self.begin("cancel", "--wait", job)
        self.await_sleep(process)
        self.assertEqual(self.ask("show", job)["phase"], "stopping")
        let_go()
        self.assertEqual(self.finish(process), (f"{job} was canceled after it started\n", ""))
        self.assertEqual(self.ask("show", job)["phase"], "ended")

    def test_force_kills_a_fenced_kernel(self):
        job, _ = self.gate("--plugin", TOOLS, kernel="tools.stubborn")
        self.cli("cancel", "--force", "--wait", job)
        self.assertEqual(self.ask("show", job)["phase"], "ended")
        self.daemon.terminate()
        self.assertIn(job, self.finish(self.daemon)[1])

    def test_forget(self):
        pending = self.blocker()
        jobs = [self.submit("std.noop") for _ in range(3)]
        self.cli("wait", *jobs)
        self.fails(9, f"cannot forget {pending}: .*not ended", "forget", pending, jobs[0])
        self.fails(5, jobs[0], "show", jobs[0])
        self.assertEqual(self.used("records"), 3)
        self.cli("cancel", "--wait", *jobs[1:])
        self.assertEqual(self.cli("forget", "--ended"), "")
        self.assertEqual(self.ask("jobs", "--ids"), [pending])


if __name__ == "__main__":
    main()
