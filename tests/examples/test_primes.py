#!/usr/bin/env -S python3 -B
"""examples/parallel/primes against a sieve, and its loops from the command line."""

import math
import struct
import subprocess

import harness


def sieve(limit):
    struck = {n * k for n in range(2, math.isqrt(limit) + 1) for k in range(n, limit // n + 1)}
    return [n for n in range(2, limit + 1) if n not in struck]


def command(*words, given=None):
    return subprocess.run([harness.CLI, *words], input=given, stdout=subprocess.PIPE,
                          check=True).stdout


class Primes(harness.ProgramTest):
    program = "examples/parallel/primes"

    def test_counts_and_sums(self):
        for limit in 0, 1, 2, 49, 50_000:
            with self.subTest(limit=limit):
                count, total = self.output(self.start(limit)).split()
                primes = sieve(limit)
                self.assertEqual(int(count), len(primes))
                self.assertAlmostEqual(float(total), math.fsum(1 / p for p in primes), places=13)

    def test_a_loop_runs_from_the_command_line(self):
        command("plugin", "load", harness.BUILD / "examples/parallel/.libs/kernels.so")
        self.addCleanup(command, "plugin", "unload", "primes")
        command("value", "put", "numbers", given=struct.pack("5I", 9, 7, 1, 13, 2))
        command("run", "primes.is_prime", "--read", "numbers", "--overwrite", "primes")
        self.assertEqual(command("value", "get", "primes"), struct.pack("3I", 7, 13, 2))
        self.assertNotIn(b"helper", command("kernels"))

    def test_usage_errors(self):
        self.assert_usage_errors(([], "usage"), (["x"], "LIMIT"), ([2**31], "LIMIT"))


harness.main()
