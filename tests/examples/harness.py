"""Runs the build tree's programs as a user would, beside a private daemon."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("PHL_TEST_BUILDDIR", ".")).resolve()
CLI = BUILD / "client/cli/phalanstery"
DEADLINE = 120  # seconds; only a test that hangs gets there
# What the daemon logs when a program gives up, or a benchmark ends its neighbours.
LEFT_BEHIND = re.compile(
    r"^phalansteryd: (process \d+ (went away|never saw)|dropping what only).*\n", re.M)


def status():
    return json.loads(subprocess.check_output([CLI, "status", "--json"]))


def status_when_alone():
    """The daemon's counters once it has noticed that every other client is gone."""
    while True:
        now = status()
        if now["sessions"] == 1 and now["jobs_unfinished"] == 0:
            return now


def hung(number, frame):
    raise TimeoutError(f"the test hangs: {DEADLINE} seconds have passed")


class ProgramTest(unittest.TestCase):
    """Starts `program` from a scratch folder, so that it cannot rely on its working directory."""

    program = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        signal.signal(signal.SIGALRM, hung)
        signal.setitimer(signal.ITIMER_REAL, DEADLINE, DEADLINE)

    def start(self, *words, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [BUILD / self.program, *map(str, words)]
        process = subprocess.Popen(command, cwd=self.folder, **{**pipes, **options})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def output(self, process, text=None):
        """What a process prints, which must succeed without a complaint."""
        output, errors = process.communicate(text)
        self.assertEqual((process.returncode, LEFT_BEHIND.sub("", errors.decode())), (0, ""))
        return output.decode()

    def assert_fails(self, process, code, cause):
        """Returns what the process printed all the same."""
        output, errors = process.communicate()
        self.assertIn(cause, errors.decode())
        self.assertRegex(errors.decode(), rf"\A({Path(self.program).name}: .*\n)+\Z")
        self.assertEqual(process.returncode, code)
        return output.decode()

    def assert_usage_errors(self, *cases):
        """Each case is a list of arguments, and a word that the complaint must have."""
        for words, cause in cases:
            with self.subTest(words=words):
                self.assertEqual(self.assert_fails(self.start(*words), 2, cause), "")


def main(*daemon_options):
    """Runs the script's tests over each transport, with a daemon that must stay silent."""
    if sys.argv[1:2] == ["--with-daemon"]:
        runner = unittest.TextTestRunner(stream=sys.stdout, verbosity=2)
        unittest.main(argv=[sys.argv[0], *sys.argv[2:]], testRunner=runner)
    script = [sys.executable, "-B", sys.argv[0], "--with-daemon", *sys.argv[1:]]
    default = {name: value for name, value in os.environ.items() if name != "PHALANSTERY_TRANSPORT"}
    for environment in default, {**default, "PHALANSTERY_TRANSPORT": "socket"}:
        print("transport:", environment.get("PHALANSTERY_TRANSPORT", "rings"), flush=True)
        result = subprocess.run([CLI, "with-daemon", *daemon_options, "--", *script],
                                env=environment, stderr=subprocess.PIPE, text=True)
        if result.returncode or LEFT_BEHIND.sub("", result.stderr):
            sys.exit(f"exit status {result.returncode}\n{result.stderr}")
