#!/usr/bin/env -S python3 -B
"""tests/bench/bench on small sizes, against a serial statement of each workload."""

import functools
import os
import re
import signal
import unittest
from pathlib import Path

import harness


def fold(terms):
    return functools.reduce(lambda total, term: (total * 31 + term) % 2**64, terms, 0)


def stencil(n, grain):
    row = list(range(8))
    for _ in range(n):
        row = [(3 * row[i - 1] + 5 * row[i] + 7 * row[i - 7] + 1) % 2**64 for i in range(8)]
        for _ in range(grain):
            row = [(x * 6364136223846793005 + 1442695040888963407) % 2**64 for x in row]
    return fold(row)


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def checksum(workload, n, grain=0):
    return {
        "independent": lambda: 0,
        "chain": lambda: fold(range(n)),
        "stencil": lambda: stencil(n, grain),
        "fib": lambda: fib(n),
        "roundtrip": lambda: 0,
        "pending": lambda: fold(range(n)),
        "values": lambda: fold(32 * i for i in range(n)),
        "handoff": lambda: fold(32 * i for i in range(n)),
    }[workload]()


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


class Bench(harness.ProgramTest):
    program = "tests/bench/bench"

    def checksum_of(self, *words):
        output = self.output(self.start(*words))
        report = re.fullmatch(r"\d+\.\d ns/job checksum ([0-9a-f]{16})\n", output)
        self.assertTrue(report, output)
        return int(report[1], 16)

    def check(self, *options, clients=1):
        for workload, n, *grain in [("independent", 500, 10), ("chain", 1001), ("stencil", 41, 3),
                                    ("stencil", 6), ("fib", 16), ("roundtrip", 50),
                                    ("pending", 1001), ("values", 50), ("handoff", 20)]:
            with self.subTest(workload=workload, n=n):
                self.assertEqual(self.checksum_of(*options, workload, n, *grain),
                                 checksum(workload, n // clients, *grain))

    def start_endless(self):
        """Returns the process, and the ids of its daemon and its two clients."""
        process = self.start("--clients", 2, "roundtrip", 2**60)
        while len(started := children(process.pid)) < 3:
            self.assertIsNone(process.poll())
        return process, list(map(int, started))

    def folder_of(self, daemon):
        words = Path(f"/proc/{daemon}/cmdline").read_text().split("\0")
        return Path(words[words.index("--socket") + 1]).parent

    def assert_stopped(self, daemon, folder):
        self.assertRaises(ProcessLookupError, os.kill, daemon, 0)
        self.assertFalse(folder.exists())

    def test_rings(self):
        self.check()

    def test_socket(self):
        self.check("--socket-only")

    def test_clients(self):
        self.check("--clients", 3, clients=3)

    def test_clients_over_the_socket(self):
        self.check("--clients", 2, "--socket-only", clients=2)

    def test_fenced(self):
        self.check("--fenced")

    def test_large_value(self):
        self.assertEqual(self.checksum_of("--bytes", 2**24, "handoff", 9), checksum("handoff", 9))

    def test_value_of_the_size_asked_for(self):
        self.assert_fails(self.start("--bytes", 2**50, "handoff", 1), 1, "bytes")

    def test_idle_sessions(self):
        self.assertEqual(self.checksum_of("--idle", 20, "chain", 99), checksum("chain", 99))

    def test_flood(self):
        output = self.output(self.start("--clients", 2, "flood", 20, 100))
        report = re.fullmatch(r"[\d.]+ jobs at the 99th percentile "
                              r"\(median (\d+) us, 99th (\d+) us, "
                              r"longest (\d+) us\) beside \d+ jobs/s of [\d.]+ us\n", output)
        self.assertTrue(report, output)
        median, tail, longest = map(int, report.groups())
        self.assertTrue(median <= tail == longest, output)

    def test_signal_stops_the_daemon(self):
        process, (daemon, *_) = self.start_endless()
        folder = self.folder_of(daemon)
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assert_stopped(daemon, folder)

    def test_dead_client_fails_the_run(self):
        process, (daemon, client, _) = self.start_endless()
        folder = self.folder_of(daemon)
        os.kill(client, signal.SIGKILL)
        self.assertEqual(self.assert_fails(process, 1, "signal 9"), "")
        self.assert_stopped(daemon, folder)

    def test_usage_errors(self):
        self.assert_usage_errors(
            ([], "usage"), (["chain"], "usage"), (["--fast", "chain", 1], "usage"),
            (["sort", 1], "'sort'"), (["chain", 0], "N must"), (["fib", 91], "N must"),
            (["stencil", 1, "x"], "GRAIN must"), (["--clients", 0, "chain", 1], "K must"),
            (["--clients", 4, "chain", 3], "at least 4"), (["--bytes", 7, "handoff", 1], "SIZE"),
            (["--idle", -1, "chain", 1], "SESSIONS"))


class Cholesky(harness.ProgramTest):
    program = "tests/bench/cholesky"

    def test_residual(self):
        for words in [96, 8], [40, 40], ["--fenced", 96, 16]:
            with self.subTest(words=words):
                output = self.output(self.start(*words))
                self.assertRegex(output, r"\A[\d.]+ GFLOP/s residual \S+\n\Z")
                self.assertTrue(0 < float(output.split()[-1]) < 1e-14, output)

    def test_usage_errors(self):
        self.assert_usage_errors(([], "usage"), (["--fenced", 8], "usage"), ([8, 3], "divide"),
                                 ([8, 16], "TILE must"), ([4096, 8], "TILE must"))


unittest.main(verbosity=2)
