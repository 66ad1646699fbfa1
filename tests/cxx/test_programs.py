#!/usr/bin/env -S python3 -B
"""Compiles C++ programs as a user would, each with one command, and runs them."""

import math
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("PHL_TEST_BUILDDIR", ".")).resolve()
SOURCE = Path(__file__).resolve().parents[2]
EXAMPLES = SOURCE / "examples/cxx"
CLI = BUILD / "client/cli/phalanstery"
LIBRARIES = [BUILD / "client/lib/.libs", BUILD / "daemon/.libs"]
COMPILERS = [name for name in ("g++", "clang++") if shutil.which(name)]
DEADLINE = 300  # seconds; only a test that hangs gets there
STRICT = ["-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def flags_of(*packages):
    return subprocess.check_output(["pkg-config", "--cflags", "--libs", *packages],
                                   text=True).split()


def length_of(path):
    """The lines and the tokens of the code."""
    code = re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.S)
    return len(re.findall(r"(?m)^.*\S", code)), len(re.findall(r"\w+|\S", code))


class Programs(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        for name, folder in zip(("phalanstery", "phalanstery-host"), LIBRARIES):
            (self.folder / f"{name}.pc").write_text(
                f"Name: {name}\nDescription:\nVersion: 0\nCflags: -I{SOURCE}/include\n"
                f"Libs: -L{folder} -Wl,-rpath,{folder} -l{name}\n")
        self.ours = flags_of(*(str(path) for path in self.folder.glob("*.pc")))

    def call(self, *words, status=0):
        """Returns all that it prints, but for the daemon's log."""
        result = subprocess.run(
            words, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            timeout=DEADLINE, env={**os.environ, "PKG_CONFIG_PATH": self.folder, "LC_ALL": "C",
                                   "PATH": f"{CLI.parent}:{os.environ['PATH']}"})
        self.assertEqual(result.returncode, status, result.stdout)
        return re.sub(r"(?m)^phalansteryd: .*\n", "", result.stdout)

    def shell(self, commands, status=0):
        return self.call(CLI, "with-daemon", "--", "bash", "-ec", commands, status=status)

    def run_example(self, compiler, name, *flags):
        self.call(compiler, *STRICT, "-O1", EXAMPLES / f"{name}.cc", "-o", name, *self.ours, *flags)
        return self.shell(f"./{name}")

    def test_the_manual(self):
        blocks = re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", (SOURCE / "docs/cxx.md").read_text())
        (self.folder / "sums.cc").write_text(dict(blocks)["cpp"])
        lines = "".join(text for kind, text in blocks if kind == "console").splitlines(True)
        commands = "".join(line[2:] for line in lines if line.startswith("$ "))
        expected = "".join(line for line in lines if not line.startswith("$ "))
        self.assertEqual(self.shell(commands), expected)

        # Two versions in one daemon share no list of kernels.
        output = self.shell("""
            ./sums
            phalanstery plugin load --trusted sums.so >/dev/null
            phalanstery plugin load --trusted sums.so >/dev/null
            phalanstery run sums.sum --read shares --as float
            phalanstery kernels sums.scale""")
        self.assertRegex(output, r"100 0.4\n1\n.*\nsums.scale +factor=float64 +write x \(float64\)")
        self.assertRegex(self.call("env", "PHALANSTERY_SOCKET=none", "./sums", status=1),
                         "^sums: no daemon listens at none")

    def test_quicksort(self):
        # The twin finds the same median.
        self.assertEqual(self.run_example("g++", "quicksort"), "1 1072991098\n")

    def test_queens(self):
        self.assertEqual(self.run_example(COMPILERS[-1], "queens"), "14200\n")

    def test_cholesky(self):
        output = self.run_example("g++", "cholesky", *flags_of("lapacke", "openblas"))
        # The last pivot is the ratio of two determinants, of 1023 I + J.
        self.assertAlmostEqual(float(output), math.sqrt(1023 * 2047 / 2046), places=3)

    def test_the_examples_are_about_as_long_as_their_twins(self):
        twins = sorted(EXAMPLES.glob("twins/*.cc"))
        self.assertEqual(len(twins), 3)
        for twin in twins:
            example = EXAMPLES / f"{twin.name.split('_')[0]}.cc"
            for ours, theirs in zip(length_of(example), length_of(twin)):
                self.assertLessEqual(ours, 1.5 * theirs, example.name)

    def test_each_mistake_has_one_clear_error(self):
        mistakes = [text.strip().split("\n") for text in
                    Path(__file__).with_name("mistakes.txt").read_text().split("\n\n")[1:]]
        (self.folder / "mistakes.cc").write_text(
            "#include <phalanstery/phalanstery.hpp>\nvoid scale(std::span<double>, double);\n" +
            "".join(f"void mistake{i}(phl::pool &pool, phl::value<double[]> x) {{ {code} }}\n"
                    for i, (code, _) in enumerate(mistakes)))
        for compiler in COMPILERS:
            with self.subTest(compiler):
                limit = ["-ferror-limit=0"] if compiler == "clang++" else []
                output = self.call(compiler, "-std=c++20", "-fsyntax-only", *limit, "mistakes.cc",
                                   f"-I{SOURCE}/include", status=1)
                errors = re.findall(r"(?m)^\S+ error: (.*)", output)
                self.assertEqual([text for text in errors if "phl: " not in text], [])
                for code, words in mistakes:
                    found = [text for text in errors if words in text]
                    self.assertTrue(found, code)
                    errors.remove(found[0])
                self.assertEqual(errors, [])

    @unittest.skipUnless("clang++" in COMPILERS, "it needs clang")
    def test_the_tests_pass_with_clang(self):
        self.call("clang++", *STRICT, "-O2" if "THOROUGH" in os.environ else "-O0", f"-I{SOURCE}",
                  *SOURCE.glob("tests/cxx/*.cc"), BUILD / "tests/system/.libs/libdaemon.a",
                  "-o", "typed", *self.ours, *flags_of("cmocka"))
        self.assertIn("PASSED", self.call("env", f"PHL_TEST_BUILDDIR={BUILD}", "./typed"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
