"""phalanstery trace against the Trace Event Format."""
import collections
import decimal
import json
import re
import signal

from case import CLI, NASTY, NASTY_JSON, SCENE, SOURCE, Case, main


class Trace(Case):
    def check(self, text):
        """Returns the slices and "otherData"."""
        self.assertTrue(text.isascii())
        trace = json.loads(text, parse_float=decimal.Decimal)
        self.assertEqual(list(trace), ["traceEvents", "otherData"])
        self.events = trace["traceEvents"]
        self.assertEqual(len({event["pid"] for event in self.events}), 1)
        self.assertEqual([(event["name"], event["tid"], event["args"]["name"])
                          for event in self.events if event["ph"] == "M"],
                         [("process_name", 1, "phalansteryd"), ("thread_name", 1, "worker 0"),
                          ("thread_name", 2, "worker 1")])
        slices = [event for event in self.events if event["ph"] == "X"]
        ends = {1: 0, 2: 0}
        for event in slices:
            self.assertGreaterEqual(event["ts"], ends[event["tid"]])
            ends[event["tid"]] = event["ts"] + event["dur"]
        self.assertEqual(trace["otherData"]["steps"], len(slices))
        return slices, trace["otherData"]

    def test_a_command_into_a_file(self):
        self.file.write_text("x" * 100000)
        output, errors = self.call("trace", "--json", "-o", self.file, "--",
                                   *SCENE, "story", NASTY)
        self.assertEqual(errors, "ready\n")
        slices, other = self.check(self.file.read_text())
        self.assertEqual(other, {"steps": len(slices), "lost_steps": 0, "complete": True})
        steps = collections.defaultdict(list)
        for event in slices:
            steps[event["args"]["label"], event["name"]].append(event)
        self.assertIn((NASTY_JSON, "std.fail"), steps)
        self.assertGreaterEqual(sum(step["dur"] for step in steps["work", "std.spin"]), 2000)
        early, late = sorted(steps["nap", "std.sleep"], key=lambda event: event["ts"])
        self.assertEqual(early["args"]["id"], late["args"]["id"])
        self.assertGreaterEqual(late["ts"] - early["ts"], 200000)

        summary = json.loads(output)
        totals = [kernel["total_ns"] for kernel in summary["kernels"]]
        self.assertEqual(totals, sorted(totals, reverse=True))
        self.assertEqual(sum(totals), sum(event["dur"] for event in slices) * 1000)
        for kernel in summary["kernels"]:
            own = [int(each["dur"] * 1000) for each in slices if each["name"] == kernel["kernel"]]
            self.assertEqual((kernel["steps"], kernel["mean_ns"], kernel["longest_ns"]),
                             (len(own), sum(own) // len(own), max(own)))
        manual = set(re.findall(r"\w+", (SOURCE / "man/phalanstery-trace.1").read_text()))
        self.assertEqual({*summary, *summary["kernels"][0], *other, *early["args"]} - manual, set())

    def test_children_and_the_table(self):
        output, errors = self.call("trace", "--output", self.file, "--", *SCENE, "family", "")
        self.assertRegex(output, r"^ready\nKERNEL +STEPS +TOTAL +MEAN +LONGEST *\n")
        self.assertRegex(output, r"\nkin\.leaf +1 +[0-9.]+ .?s ")
        args = {event["name"]: event["args"] for event in self.check(self.file.read_text())[0]}
        self.assertEqual(args["kin.leaf"]["parent"], args["kin.family"]["id"])
        self.assertNotIn("parent", args["kin.family"])

    def test_for_a_time(self):
        output, errors = self.call("trace", "--for", "50ms", "--json", "--output", self.file)
        self.assertGreaterEqual(json.loads(output)["duration_ns"], 50e6)
        self.assertEqual((self.check(self.file.read_text())[0], errors), ([], ""))

    def test_a_step_that_does_not_return_is_reported(self):
        self.stop_daemon(self.daemon)
        self.start_daemon("--long-step", "3600")  # which the daemon would log
        self.stage("hung")
        self.assertRegex(self.call("trace", "--for", "1ms")[1],
                         r"lacks the step that job [0-9a-f]{16} \(kin.hang\) is still in\n$")

    def test_until_ctrl_c_and_one_at_a_time(self):
        recorder = self.start_recording("trace")
        scene = self.stage("tree", 4, stay=False)
        self.refuse(9, f"{recorder.pid} is tracing", CLI, "trace", "--output", self.file)
        self.assertFalse(self.file.exists())
        recorder.send_signal(signal.SIGINT)
        slices = self.check(self.finish(recorder)[0])[0]
        self.assertEqual([event["args"]["pid"] for event in slices], [scene.pid] * 31)

    def test_a_signal_reaches_the_command(self):
        recorder = self.start(CLI, "trace", "--", "sh", "-c", "echo up; exec cat")
        self.assertEqual(self.read_line(recorder.stderr), "up")
        recorder.terminate()
        recorder.wait(120)
        self.check(self.finish(recorder, 128 + signal.SIGTERM)[0])

    def test_the_command_gets_the_socket(self):
        self.env["PHALANSTERY_SOCKET"] = str(self.folder / "nowhere")
        output = self.call("trace", "--socket", self.socket, "--", *SCENE, "tree", "0")[0]
        self.assertEqual(len(self.check(output)[0]), 1)

    def test_the_daemon_dies(self):
        recorder = self.start_recording("trace", "--output", self.file)
        self.daemon.kill()
        self.daemon.wait()
        self.assertNotEqual(self.finish(recorder, 7)[1], "")
        self.assertFalse(self.check(self.file.read_text())[1]["complete"])

    def test_lost_steps_are_counted(self):
        """One worker runs twice as many steps as the daemon keeps, while nothing reads them."""
        self.stop_daemon(self.daemon)
        self.start_daemon("--workers", "1")
        recorder = self.start_recording("trace", "--output", self.file)
        recorder.send_signal(signal.SIGSTOP)
        self.stage("tree", 17, stay=False)
        recorder.send_signal(signal.SIGCONT)
        recorder.send_signal(signal.SIGINT)
        errors = self.finish(recorder)[1]
        *_, instant, _, other = self.file.read_text().splitlines()
        other = json.loads("{" + other)["otherData"]
        lost = other["lost_steps"]
        self.assertGreater(lost, 0)
        self.assertEqual(other["steps"] + lost, 2**18 - 1)
        self.assertEqual(json.loads(instant)["name"], f"{lost} steps were lost")
        self.assertIn(f"{lost} of {2**18 - 1} steps were lost", errors)


if __name__ == "__main__":
    main()
