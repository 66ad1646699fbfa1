"""A daemon, and clients that leave jobs where a test wants them."""
import os
import sys
import time

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "cli"))
from harness import BUILD, CLI, DEADLINE, Case, main  # noqa: E402,F401

HOSTILE = b'"q" \\ \x1b[31m \xc2\x9b \xff <b>%s'
SHOWN = r'"q" \ \x1b[31m \xc2\x9b \xff <b>%s'
FOREVER = "ms=3600000"


class Actor:
    """Its methods are the commands of actor.c."""

    def __init__(self, case):
        self.case = case
        self.process = case.start(BUILD / "tests/why/actor", BUILD / "tests/why/.libs/kernels.so",
                                  stderr=None)
        self.pid = self.process.pid

    def __getattr__(self, verb):
        def command(*words):
            self.process.stdin.write(b"\t".join(map(os.fsencode, (verb, *words))) + b"\n")
            answer = self.case.read_line(self.process.stdout)
            self.case.assertRegex(answer, "^[0-9a-f]{16}$")
            return answer
        return command


class Stage(Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.start_daemon("--workers", "2")
        self.actor = Actor(self)

    def ask_until(self, is_it, *words):
        """For the states that no event announces."""
        deadline = time.monotonic() + DEADLINE
        while not is_it(answer := self.ask(*words)):
            self.assertLess(time.monotonic(), deadline, answer)
        return answer

    def lines(self, *words):
        return self.succeed(CLI, *words).splitlines()
