#!/usr/bin/env -S python3 -B
"""examples/pipeline, with its stages killed and restarted."""

import itertools
import re
import signal

import harness

STAGES = "produce", "filter", "show"
FRAME = 640 * 480
STORE = 8 * 1024 * 1024


def picture(number):
    """Every tenth pixel of a row of stripes, as the mean of the 64 that start there."""
    row = [(x + 7 * number) // 80 % 2 * 255 for x in range(640)] * 2
    return "".join(" .:-=+#@"[sum(row[x:x + 64]) // 64 // 32] for x in range(0, 640, 10))


class Pipeline(harness.ProgramTest):
    program = "examples/pipeline/pipeline"

    def setUp(self):
        super().setUp()
        self.running = {}
        self.shown = 0

    def launch(self, *stages):
        """Starts each stage only when the one before has connected."""
        for stage in stages:
            self.await_sessions()
            self.running[stage] = self.start(stage)
        self.await_sessions()

    def await_sessions(self):
        while harness.status()["sessions"] != len(self.running) + 1:
            self.assert_all_alive()

    def assert_all_alive(self):
        for stage, process in self.running.items():
            if process.poll() is not None:
                self.fail(f"{stage} ended with {process.returncode}: {process.stderr.read()}")

    def kill(self, *stages):
        for stage in stages:
            process = self.running.pop(stage)
            process.kill()
            self.assertEqual((process.wait(), process.stderr.read()), (-signal.SIGKILL, b""))

    def next_number(self, show):
        line = show.stdout.readline().decode()
        frame = re.fullmatch(r" *(\d+) \|(.*)\|\n", line)
        self.assertTrue(frame, line or show.stderr.read())
        self.assertEqual(frame[2], picture(int(frame[1])))
        return int(frame[1])

    def await_frames(self, count=4):
        """Reads up to a frame that lies `count` beyond the one that is published now."""
        probe = self.start("show")
        newest = self.next_number(probe)
        probe.kill()
        while self.shown < newest + count:
            number = self.next_number(self.running["show"])
            self.assertGreaterEqual(number, self.shown)
            self.shown = number
        self.assert_all_alive()

    def test_any_start_order(self):
        # This runs first, so its first order, which is backwards, finds neither name bound.
        for order in itertools.permutations(reversed(STAGES)):
            with self.subTest(order=order):
                self.launch(*order)
                self.await_frames()
                self.kill(*order)

    def test_each_stage_is_killed_and_restarted(self):
        self.launch(*STAGES)
        self.await_frames()
        for stage in STAGES * 2:
            self.kill(stage)
            self.launch(stage)
            self.await_frames()

    def test_frames_do_not_pile_up(self):
        self.launch(*STAGES)
        self.await_frames()
        self.running["show"].send_signal(signal.SIGSTOP)
        stalled = self.running.pop("show")
        self.running["show"] = self.start("show")
        self.await_frames(STORE // FRAME)
        stalled.kill()
        self.kill(*STAGES)
        while harness.status_when_alone()["values"] > 2:  # one for each name
            pass

    def test_usage_errors(self):
        self.assert_usage_errors(([], "usage"), (["play"], "usage"), (["show", "show"], "usage"))


harness.main("--limit", f"store={STORE}")
