"""Tests that use the package of the build tree, on one daemon for each class of them."""
import faulthandler
import os
import sys
import textwrap
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "cli"))
from harness import BUILD, CLI, DEADLINE, SOURCE, Case, main  # noqa: E402,F401

os.environ["PYTHONPATH"] = str(BUILD / "client/python/site")
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
sys.path.insert(0, os.environ["PYTHONPATH"])
import phalanstery  # noqa: E402

PLUGIN = BUILD / "tests/python/.libs/kernels.so"


class Gate:
    """A task that calls it waits there until the test lets it through."""

    def __init__(self, path):
        self.path = str(path)
        os.mkfifo(path)

    def __call__(self, result=None):
        with open(self.path) as fifo:
            fifo.read()
        return result

    def reached(self):
        """Waits for the task. Closing what this returns lets it go on."""
        return open(self.path, "w")

    def open(self):
        self.reached().close()


class Programs(Case):
    def program(self, text, *words, **options):
        path = self.folder / f"program{len(list(self.folder.iterdir()))}.py"
        path.write_text("import os, sys, phalanstery as phl\n" + textwrap.dedent(text))
        return self.start(sys.executable, path, *words, **options)

    def output_of(self, text, *words, **options):
        output, errors = self.finish(self.program(text, *words, **options))
        self.assertEqual(errors, "")
        return output

    def gate(self, name="gate"):
        return Gate(self.folder / name)

    def stop_daemon(self, daemon):
        daemon.terminate()
        self.assertRegex(self.finish_daemon(daemon)[1],
                         r"\A(phalansteryd: process \d+, a host of .*\n)*\Z")


class Pools(Programs):
    options = ("--workers=2",)

    @classmethod
    def setUpClass(cls):
        cls.service = Programs()
        cls.addClassCleanup(cls.service.doCleanups)
        cls.service.setUp()
        cls.service.start_daemon(*cls.options)
        os.environ["PHALANSTERY_SOCKET"] = str(cls.service.socket)

    def setUp(self):
        super().setUp()
        faulthandler.dump_traceback_later(DEADLINE, exit=True)
        self.env["PHALANSTERY_SOCKET"] = str(self.service.socket)
        self.pool = self.executor()

    def executor(self, *args, **kwargs):
        pool = phalanstery.Executor(*args, **kwargs)
        self.addCleanup(pool.shutdown)
        return pool

    def call(self, function, /, *args, **kwargs):
        return self.pool.submit(function, *args, **kwargs).result()
