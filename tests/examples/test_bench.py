#!/usr/bin/env -S python3 -B
"""tests/bench/bench on small sizes, against a serial statement of each workload."""

import functools
import itertools
import os
import re
import signal
import unittest
from pathlib import Path

import harness


def fold(terms):
    return functools.reduce(lambda total, term: (total * 31 + term) % 2**64, terms, 0)


def scramble(number):
    number = (number + 1) * 0x9e3779b97f4a7c15 % 2**64
    number = (number ^ number >> 32) * 0x9e3779b97f4a7c15 % 2**64
    return number ^ number >> 32


def churn(x, grain):
    for _ in range(grain):
        x = (x * 6364136223846793005 + 1442695040888963407) % 2**64
    return x


def tally(n, grain=0):
    return sum(scramble(churn(i, grain)) for i in range(n)) % 2**64


def stencil(n, grain):
    row = list(range(8))
    for _ in range(n):
        row = [churn((3 * row[i - 1] + 5 * row[i] + 7 * row[i - 7] + 1) % 2**64, grain)
               for i in range(8)]
    return fold(row)


def graph(n, grain, accesses):
    rows = [list(range(16)), list(range(16, 32))]
    counts = itertools.cycle([accesses] if accesses else range(1, 18))
    for step in range(n):
        written, read = rows[step % 2], rows[1 - step % 2]
        for i in range(16):
            inputs = (read[i:] + read[:i])[:next(counts) - 1]
            written[i] = churn(scramble(fold([written[i], *inputs]) + 16 * step + i), grain)
    return fold(rows[0] + rows[1])


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def queens(n):
    return sum(len({column + row for row, column in enumerate(columns)}) == n
               == len({column - row for row, column in enumerate(columns)})
               for columns in itertools.permutations(range(n)))


def tree(n, grain):
    nodes = [(n, 0)]
    for size, seed in nodes:
        left = size - 1
        for child in range(1, 17):
            if left:
                child_seed = scramble(seed + child)
                share = 1 + child_seed % left if child < 16 else left
                nodes.append((share, child_seed))
                left -= share
    assert len(nodes) == n
    return sum(churn(seed, grain) for _, seed in nodes) % 2**64


def sums(workload, n, grain=0, accesses=None):
    """The checksum, and the digest of a workload that has one."""
    return {
        "independent": lambda: (0, tally(n, grain)),
        "alternate-independent": lambda: (0, tally(n, grain)),
        "chain": lambda: (fold(range(n)), None),
        "alternate-chain": lambda: (fold(range(n)), None),
        "after": lambda: (fold(range(n)), None),
        "stencil": lambda: (stencil(n, grain), None),
        "graph": lambda: (graph(n, grain, accesses), None),
        "fib": lambda: (fib(n), None),
        "queens": lambda: (queens(n), None),
        "tree": lambda: (tree(n, grain), None),
        "sort": lambda: (fold(sorted(scramble(i) % 2**32 for i in range(n * (grain or 1024)))),
                         None),
        "first-map": lambda: (0, fold(3 * (i % 1021) for i in range(n))),
        "roundtrip": lambda: (0, tally(n)),
        "pending": lambda: (fold(range(n)), None),
        "values": lambda: (fold(32 * i for i in range(n)), None),
        "temporaries": lambda: (0, tally(n)),
        "handoff": lambda: (fold(32 * i for i in range(n)), None),
    }[workload]()


BASIC = [("independent", 500, 10), ("chain", 1001), ("stencil", 41, 3), ("stencil", 6), ("fib", 16),
         ("roundtrip", 50), ("pending", 1001), ("values", 50), ("handoff", 20)]
FURTHER = [("alternate-independent", 301, 2), ("alternate-chain", 101), ("after", 301),
           ("graph", 35, 3), ("queens", 6), ("tree", 400, 2), ("sort", 13, 50), ("sort", 1),
           ("first-map", 30000), ("temporaries", 100)]


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


class Bench(harness.ProgramTest):
    program = "tests/bench/bench"

    def sums_of(self, *words):
        output = self.output(self.start(*words))
        report = re.fullmatch(r"(?:digest ([0-9a-f]{16})\n)?"
                              r"\d+\.\d ns/job checksum ([0-9a-f]{16})\n", output)
        self.assertTrue(report, output)
        return int(report[2], 16), report[1] and int(report[1], 16)

    def check(self, cases, *options, clients=1):
        for workload, n, *grain in cases:
            with self.subTest(workload=workload, n=n):
                self.assertEqual(self.sums_of(*options, workload, n, *grain),
                                 sums(workload, n // clients, *grain))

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
        self.check(BASIC + FURTHER)

    def test_socket(self):
        self.check(BASIC, "--socket-only")

    def test_clients(self):
        self.check(BASIC, "--clients", 3, clients=3)

    def test_clients_over_the_socket(self):
        self.check(BASIC, "--clients", 2, "--socket-only", clients=2)

    def test_fenced(self):
        self.check(BASIC + FURTHER, "--fenced")

    def test_fenced_clients_have_their_own_tallies(self):
        self.check([("alternate-independent", 300)], "--fenced", "--clients", 2, clients=2)

    def test_number_of_accesses(self):
        for count in 1, 2, 17:
            with self.subTest(count=count):
                self.assertEqual(self.sums_of("--fenced", "--accesses", count, "graph", 9),
                                 sums("graph", 9, accesses=count))

    def test_more_outcomes_than_the_graph_keeps(self):
        self.assertEqual(self.sums_of("--accesses", 1, "graph", 1030),
                         sums("graph", 1030, accesses=1))

    def test_large_value(self):
        self.assertEqual(self.sums_of("--bytes", 2**24, "handoff", 9), sums("handoff", 9))

    def test_value_of_the_size_asked_for(self):
        self.assert_fails(self.start("--bytes", 2**50, "handoff", 1), 1, "bytes")

    def test_idle_sessions(self):
        self.assertEqual(self.sums_of("--idle", 20, "chain", 99), sums("chain", 99))

    def beside(self, *words):
        """The figures that are the victim's own, both sides' work, and whether it starved."""
        output = self.output(self.start("beside", "--ms", 20, *words))
        report = re.fullmatch(r"(.*); victim ([\d.]+)% and neighbour ([\d.]+)% of \d+ cores"
                              r"(; starved)?\n", output)
        self.assertTrue(report, output)
        return report[1], float(report[2]), float(report[3]), bool(report[4])

    def test_latency_beside_each_neighbour(self):
        """The program fails unless a job of the neighbour has begun."""
        for neighbour in ("none flood-10us endless chain stencil tree loop yielding blocking "
                          "high-priority sleeping stopped").split():
            with self.subTest(neighbour=neighbour):
                figures, _, theirs, _ = self.beside("--user", "same", "latency", neighbour)
                report = re.fullmatch(r"median (\d+) us, 99th (\d+) us, longest (\d+) us of "
                                      r"[1-9]\d* jobs", figures)
                self.assertTrue(report, figures)
                median, tail, longest = map(int, report.groups())
                self.assertTrue(median <= tail <= longest, figures)
                if neighbour in ("none", "sleeping"):
                    self.assertEqual(theirs, 0)

    def test_share_beside_several_processes(self):
        """For root, they are another user's."""
        for plugin in "kept", "trusted":
            with self.subTest(plugin=plugin):
                figures, ours, theirs, _ = self.beside("--plugin", plugin, "--clients", 2,
                                                       "stencil", "flood-1ms")
                share = float(re.fullmatch(r"share ([\d.]+)%", figures)[1]) / 100
                self.assertAlmostEqual(share * (ours + theirs), ours, delta=0.5)

    def test_starved_victim(self):
        """Trusted steps keep their workers."""
        shared = "--user", "same", "--plugin", "trusted"
        self.assertEqual(self.beside(*shared, "loop", "sleeping")[::3], ("share 0.0%", True))
        figures, *_, has_starved = self.beside(*shared, "latency", "sleeping")
        self.assertTrue(has_starved and figures.endswith(" of 1 jobs"), figures)

    def test_signal_stops_the_daemon(self):
        process, (daemon, *_) = self.start_endless()
        folder = self.folder_of(daemon)
        # TSan puts off a signal that comes just ahead of wait() until that returns.
        while ") S " not in Path(f"/proc/{process.pid}/stat").read_text():
            self.assertIsNone(process.poll())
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
            (["heap", 1], "'heap'"), (["chain", 0], "N must"), (["fib", 91], "N must"),
            (["stencil", 1, "x"], "GRAIN must"), (["--clients", 0, "chain", 1], "K must"),
            (["--clients", 4, "chain", 3], "at least 4"), (["--bytes", 7, "handoff", 1], "SIZE"),
            (["--idle", -1, "chain", 1], "SESSIONS"), (["queens", 17], "N must"),
            (["--accesses", 18, "graph", 1], "COUNT must"), (["sort", 0], "at least 1"),
            (["beside", "latency"], "arguments"), (["beside", "none", "none"], "'none'"),
            (["beside", "sleeping", "none"], "must have work"),
            (["beside", "--user", "root", "latency", "none"], "'root'"),
            (["beside", "--plugin", "trusted", "latency", "stopped"], "no host"))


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
