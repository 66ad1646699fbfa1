#!/usr/bin/env -S python3 -B
"""tests/bench/compare, on a build tree whose programs are scripts that print chosen figures."""

import json
import re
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

    def program(self, name, figure, checksum=7, status=0, digest=None):
        path = self.build / "tests/bench" / name
        first_line = "" if digest is None else f"echo digest {digest:016x}\n"
        path.write_text(f"#!/bin/sh\n{first_line}echo {figure} ns/job checksum {checksum:016x}\n"
                        f"exit {status}\n")
        path.chmod(0o755)

    def in_turn(self, *figures):
        """For a program that prints the next of these each time."""
        return f"$(echo >>runs; echo {' '.join(map(str, figures))} | cut -d' ' -f$(wc -l <runs))"

    def compare(self, *words, status=0):
        """Returns the tables, or the complaint."""
        result = subprocess.run([sys.executable, "-B", COMPARE, *words], cwd=self.build,
                                capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr if status else result.stdout

    def test_medians_and_ratios(self):
        self.program("peers/starpu", 900)
        self.program("peers/tbb", self.in_turn(800, 200, 150))
        tables = self.compare("--runs", "1", "--rounds", "3", "--save", "raw.json", "chain")
        self.assertIn("| | fenced | trusted | oneTBB | StarPU | serial | fenced / best | "
                      "trusted / best |", tables)
        self.assertIn("| `chain 200000` | 600 | 100 | 200 | 900 | 1.0 | 3.00 | 0.50 |", tables)
        self.assertIn("libomp is left out: it needs clang and libomp-dev.", tables)
        raw = json.loads((self.build / "raw.json").read_text())
        self.assertEqual(raw["runs"][0]["chain"]["chain 200000"]["oneTBB"], [800, 200, 150])
        self.assertEqual(self.compare("--load", "raw.json"), tables)

    def test_one_slow_run(self):
        self.program("peers/tbb", self.in_turn(384, 160, 150))
        tables = self.compare("--rounds", "1", "chain")
        self.assertIn("| 600 | 100 | 160 | 1.0 | 3.75 | 1.56 to 4.00 | 0.62 |", tables)
        self.assertIn("| oneTBB in `chain 200000` | 150 | 160 | 384 |", tables)
        self.assertNotIn("fenced in", tables)

    def test_ratio_is_taken_within_a_run(self):
        runs = [{"chain": {"chain 1": {"fenced": [ours], "oneTBB": [theirs]}}}
                for ours, theirs in ((100, 100), (200, 400), (400, 400))]
        (self.build / "raw.json").write_text(json.dumps({"machine": "", "cores": 2, "runs": runs}))
        self.assertIn("| `chain 1` | 200 | 400 | 1.00 | 0.50 to 1.00 |",
                      self.compare("--load", "raw.json"))

    def test_each_section_has_its_base(self):
        for name, figure in ("tbb", 300), ("gomp", 200), ("socket", 6000):
            self.program(f"peers/{name}", figure)
        tables = self.compare("--runs", "1", "--rounds", "1", "graph", "after", "alternate",
                              "queens", "tree", "sort", "temporaries", "first-map")
        for case, ratios in [("graph 5000 0", "3.00 | 0.50"), ("after 200000", "3.00 | 0.50"),
                             ("--accesses 17 graph 2000 1600", "3.00 | 0.50"),
                             ("alternate-chain 50000", "3.00 | 0.50"),
                             ("queens 12", "3.00 | 0.50 | 2.00 | 0.33"),
                             ("tree 500000", "3.00 | 0.50 | 2.00 | 0.33"),
                             ("sort 4096 1024", "2.00 | 0.33 | 2.00 | 0.33"),
                             ("temporaries 50000", "0.10 | 0.017"),
                             ("first-map 100000000", "2.00 | 0.33")]:
            with self.subTest(case=case):
                self.assertRegex(tables, rf"(?m)^\| `{case}` .* {re.escape(ratios)} \|$")

    def test_cxx_is_compared_with_c_and_with_onetbb(self):
        self.program("typed", 660)
        self.program("peers/tbb", 300)
        tables = self.compare("--runs", "1", "--rounds", "1", "cxx")
        self.assertIn("| `queens 12` | 660 | 600 | 300 | 1.10 | 2.20 |", tables)
        self.assertIn("| `quicksort 10000000 1024` | 660 |  | 300 |  | 2.20 |", tables)

    def test_shortest_useful_job(self):
        costs = {1000: (2000, 900, 2000), 4000: (8000, 2500, 9000), 16000: (10667, 9000, 17000)}
        samples = {f"stencil 1 {length}": {"serial": [length], "trusted": [ours], "oneTBB": [good],
                                           "StarPU": [poor]}
                   for length, (ours, good, poor) in costs.items()}
        (self.build / "raw.json").write_text(
            json.dumps({"machine": "", "cores": 2, "runs": [{"metg": samples}]}))
        self.assertIn("| shortest useful job | 8,000 | 1,000 | never | 8.00 |",
                      self.compare("--load", "raw.json"))

    def test_neighbours(self):
        self.program("bench", 1)
        (self.build / "tests/bench/bench").write_text("""#!/bin/sh
            case $* in
            *latency*) printf 'median 20 us, 99th 300 us, longest 900 us of 700 jobs' ;;
            *) printf 'share 25.0%%' ;;
            esac
            printf '; victim 20.0%% and neighbour 60.0%% of 2 cores'
            case $* in *stopped) echo '; starved' ;; esac""")
        tables = self.compare("--runs", "1", "--save", "raw.json", "neighbours")
        for row in ("`tree` | 20.0 / 300", "`stopped` | starved",
                    "`loop` beside `--clients 8 loop` | 25% of 80%",
                    "`flood-10us` beside `stopped` | starved"):
            self.assertIn(f"| {row} |", tables)
        self.assertEqual(self.compare("--load", "raw.json"), tables)

    def test_wrong_checksum(self):
        self.program("peers/tbb", 5, checksum=8)
        self.assertRegex(self.compare("fib", status=1), "oneTBB has the checksum 0+8 for fib 27")

    def test_wrong_or_missing_digest(self):
        self.program("peers/serial", 1, checksum=0, digest=5)
        self.program("bench", 100, checksum=0, digest=5)
        words = "--runs", "1", "--rounds", "1", "independent"
        self.assertIn("`independent 400000`", self.compare(*words))
        self.program("peers/tbb", 5, checksum=0, digest=6)
        self.assertRegex(self.compare(*words, status=1), "oneTBB has the digest 0+6 .* has 0+5")
        self.program("bench", 100, checksum=0)
        self.assertIn("fenced has the digest (none)", self.compare(*words, status=1))

    def test_failing_program(self):
        self.program("peers/tbb", 5, status=3)
        self.assertIn("tbb fib 27 ended with status 3", self.compare("fib", status=1))

    def test_bad_input(self):
        self.assertIn("no section 'heap'", self.compare("heap", status=2))
        self.assertIn("--runs must", self.compare("--runs", "0", status=2))
        self.assertIn("no program 'tbb'", self.compare("--only", "tbb", status=2))
        self.assertIn("make bench-programs", self.compare("roundtrip", status=1))
        self.assertIn("no saved figures", self.compare("--load", "tests/bench/bench", status=1))


unittest.main(verbosity=2)
