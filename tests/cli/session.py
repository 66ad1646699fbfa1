"""A test with a daemon, and the commands that set its scene."""
import json
import re
import signal
import time
from pathlib import Path

from harness import BUILD, CLI, DEADLINE, Case

TOOLS = BUILD / "tests/cli/.libs/tools.so"
NO_ID = "00000000000000ff"
HOSTILE = b'"q" \'\\ \n\t\x1b[31m \xc2\x9b \xff \xe2\x80\xae <b>\xc3\xa9%s'
SHOWN = r'''"q" '\ \x0a\x09\x1b[31m \xc2\x9b \xff \xe2\x80\xae <b>é%s'''
DECODED = HOSTILE.decode(errors="replace")


def cells(line):
    return re.split(" {2,}", line.rstrip())


class Session(Case):
    options = ()

    def setUp(self):
        super().setUp()
        self.daemon = self.start_daemon("--workers=2", *self.options)

    def cli(self, *words):
        return self.succeed(CLI, *words)

    def fails(self, code, cause, *words):
        return self.refuse(code, cause, CLI, *words)

    def begin(self, *words, **options):
        return self.start(CLI, *words, **options)

    def put_in_path(self):
        self.env["PATH"] = f"{Path(CLI).parent}:{self.env['PATH']}"

    def ask_failing(self, code, *words):
        return json.loads(self.finish(self.start(CLI, "--json", *words), code)[0])

    def load_tools(self):
        self.cli("plugin", "load", "--trusted", TOOLS)

    def submit(self, *words):
        output = self.cli("submit", *words)
        self.assertRegex(output, r"\A[0-9a-f]{16}\n\Z")
        return output.strip()

    def blocker(self, *words):
        """A job that stays pending until it is canceled."""
        return self.submit("std.sleep", "ms=4000000000", *words)

    def gate(self, *words, kernel="tools.gate"):
        """A job of tools.c that has started, and the function that lets it end."""
        self.gates = getattr(self, "gates", 0) + 1
        key = self.folder / f"key{self.gates}"
        self.addCleanup(key.touch)
        job = self.submit(kernel, f"path={key}", *words)
        self.until(lambda: self.ask("show", job)["progress"])
        return job, key.touch

    def put(self, name, data, *words):
        process = self.start(CLI, "value", "put", *words, "--", name)
        self.assertEqual(self.finish(process, feed=data), ("", ""))

    def get(self, name, *words):
        process = self.start(CLI, "value", "get", *words, "--", name)
        output, errors = process.communicate(timeout=DEADLINE)
        self.assertEqual((process.returncode, errors), (0, b""))
        return output

    def used(self, limit):
        return next(row["used"] for row in self.ask("limits") if row["name"] == limit)

    def rows(self, *words):
        return [cells(line) for line in self.cli(*words).splitlines()]

    def values(self):
        return {value["name"]: value for value in self.ask("value", "list")}

    def until(self, look):
        """For changes of which no event tells. Returns the first answer that is true."""
        deadline = time.monotonic() + DEADLINE
        while not (answer := look()):
            self.assertLess(time.monotonic(), deadline, "nothing came in time")
            time.sleep(0.002)
        return answer

    def await_sleep(self, process):
        """Returns once the command has begun to wait, which is when it catches Ctrl-C."""
        def catches():
            status = Path(f"/proc/{process.pid}/status").read_text()
            return int(re.search(r"SigCgt:\s*(\w+)", status)[1], 16) >> signal.SIGINT - 1 & 1
        self.until(lambda: process.poll() is not None or catches())
        self.assertIsNone(process.poll())
