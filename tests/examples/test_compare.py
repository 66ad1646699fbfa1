#!/usr/bin/env -S python3 -B
"""tests/bench/compare, on a build tree whose programs are scripts that print chosen figures."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMPARE = Path(__file__).resolve().parent.parent / "bench/compare"


class Compare(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.build = Path(scratch.name)
        (self.build / "tests/bench/peers").mkdir(parents=True)
        self.program("peers/serial", 1)
        self.program("bench", '$([ "$1" = --fenced ] && echo 600 || echo 100)')

    def program(self, name, figure, checksum=7, status=0):
        path = self.build / "tests/bench" / name
        path.write_text(f"#!/bin/sh\necho {figure} ns/job checksum {checksum:016x}\n"
                        f"exit {status}\n")
        path.chmod(0o755)

    def compare(self, *words, status=0):
        """Returns the tables, or the complaint."""
        result = subprocess.run([sys.executable, "-B", COMPARE, *words], cwd=self.build,
                                capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr if status else result.stdout

    def test_medians_and_ratios(self):
        self.program("peers/starpu", 900)
        self.program("peers/tbb", "$(echo >>runs; echo 800 200 150 | cut -d' ' -f$(wc -l <runs))")
        tables = self.compare("--rounds", "3", "--save", "raw.json", "chain")
        self.assertIn("| | trusted | fenced | oneTBB | StarPU | serial | trusted / best |", tables)
        self.assertIn("| `chain 200000` | 100 | 600 | 200 | 900 | 1.0 | 0.50 | 3.00 |", tables)
        self.assertIn("libomp is left out: it needs clang and libomp-dev.", tables)
        raw = json.loads((self.build / "raw.json").read_text())
        self.assertEqual(raw["samples"]["chain"]["chain 200000"]["oneTBB"], [800, 200, 150])
        self.assertEqual(self.compare("--load", "raw.json"), tables)

    def test_shortest_useful_job(self):
        costs = {1000: (2000, 900, 2000), 4000: (8000, 2500, 9000), 16000: (10667, 9000, 17000)}
        samples = {f"stencil 1 {length}": {"serial": [length], "trusted": [ours], "oneTBB": [good],
                                           "StarPU": [poor]}
                   for length, (ours, good, poor) in costs.items()}
        (self.build / "raw.json").write_text(
            json.dumps({"machine": "", "cores": 2, "samples": {"metg": samples}}))
        self.assertIn("| shortest useful job | 8,000 | 1,000 | never | 8.00 |",
                      self.compare("--load", "raw.json"))

    def test_wrong_checksum(self):
        self.program("peers/tbb", 5, checksum=8)
        self.assertRegex(self.compare("fib", status=1), "oneTBB has the checksum 0+8 for fib 27")

    def test_failing_program(self):
        self.program("peers/tbb", 5, status=3)
        self.assertIn("tbb fib 27 ended with status 3", self.compare("fib", status=1))

    def test_bad_input(self):
        self.assertIn("no section 'sort'", self.compare("sort", status=2))
        self.assertIn("no program 'tbb'", self.compare("--only", "tbb", status=2))
        self.assertIn("make bench-programs", self.compare("roundtrip", status=1))
        self.assertIn("no saved figures", self.compare("--load", "tests/bench/bench", status=1))


unittest.main(verbosity=2)
