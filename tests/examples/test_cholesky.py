#!/usr/bin/env -S python3 -B
"""examples/cholesky on awkward sizes, and its check on factors that are wrong."""

import math
import re
import shutil

import harness


class Cholesky(harness.ProgramTest):
    program = "examples/cholesky/cholesky"

    def residual(self, output):
        report = re.fullmatch(r"\d+\.\d+ GFLOP/s residual (\S+)\n", output)
        self.assertTrue(report, output)
        return float(report[1])

    def test_sizes(self):
        for n, tile in [(1, 1), (1, 9), (2, 1), (13, 1), (64, 16), (64, 64), (65, 64), (63, 64),
                        (101, 7), (256, 100), (257, 256), (530, 97), (40, 2**64 - 1)]:
            with self.subTest(n=n, tile=tile):
                self.assertLess(self.residual(self.output(self.start(n, tile))), 1e-14)

    def test_runs_at_once(self):
        for process in [self.start(300, tile) for tile in (20, 33, 64)]:
            self.assertLess(self.residual(self.output(process)), 1e-14)

    def test_wrong_factors_fail(self):
        (self.folder / ".libs").mkdir()
        shutil.copy(harness.BUILD / "tests/examples/.libs/miscalculate.so",
                    self.folder / ".libs/kernels.so")
        self.program = shutil.copy(harness.BUILD / self.program, self.folder)
        finite = self.assert_fails(self.start(1, 1), 1, "the factor is wrong")
        self.assertGreater(self.residual(finite), 1e-10)
        not_a_number = self.assert_fails(self.start(2, 1), 1, "the factor is wrong")
        self.assertTrue(math.isnan(self.residual(not_a_number)))

    def test_matrix_larger_than_the_store(self):
        self.assertEqual(self.assert_fails(self.start(100_000, 1000), 1, "store"), "")

    def test_usage_errors(self):
        self.assert_usage_errors(
            ([], "usage"), ([8], "usage"), ([8, 2, 2], "usage"), ([1000, 3], "at least 4"),
            *(([bad, 2], "N must") for bad in (0, -8, "", "8.5", "1e3", 2**32 + 8)),
            *(([8, bad], "TILE must") for bad in (0, -1, "two", 2**64)))


harness.main("--limit", "store=64M")
