"""Runs the programs of the build tree, with every socket in a folder of the test's own."""
import contextlib
import json
import os
import re
import select
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["PHL_TEST_BUILDDIR"])
SOURCE = Path(os.environ["PHL_TEST_SRCDIR"])
# Not through libtool's wrapper, which takes many times as long as most commands.
CLI = str(BUILD / "client/cli/.libs/phalanstery")
os.environ["LD_LIBRARY_PATH"] = ":".join(
    filter(None, [str(BUILD / "client/lib/.libs"), os.environ.get("LD_LIBRARY_PATH")]))
DAEMON = str(BUILD / "daemon/phalansteryd")
DEADLINE = 120  # seconds, after which a wait counts as a hang

# What the daemon logs of work that a test has left behind. tests/service checks those lines.
LEFT_BEHIND = re.compile(
    r"^phalansteryd: (dropping what only|nobody saw|process \d+ (went away|never saw)).*\n", re.M)

# A shell starts a background job, as the tests may be, with these ignored. Children inherit that.
for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def of_each_thread(process, look):
    """What `look` finds for each thread's folder in /proc. A helper thread may end meanwhile."""
    found = []
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found.append(look(thread))
    return found


def cores_of(thread):
    return os.sched_getaffinity(int(thread.name))


class Case(unittest.TestCase):
    def setUp(self):
        # Not under $TMPDIR, which may be too long for a socket's path.
        folder = tempfile.TemporaryDirectory(prefix="phalanstery-test-", dir="/tmp")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.socket = self.folder / "socket"
        self.env = dict(os.environ, LC_ALL="C.UTF-8", TMPDIR=folder.name,
                        XDG_RUNTIME_DIR=folder.name, PHALANSTERY_SOCKET=str(self.socket))

    def start(self, *words, **options):
        """Starts a process with unbuffered pipes, which ends with the test at the latest."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(words, env=self.env, bufsize=0, **{**pipes, **options})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, code=0, feed=None):
        """Checks the exit code, and returns the rest of standard output and standard error."""
        output, errors = process.communicate(feed, timeout=DEADLINE)
        self.assertEqual(process.returncode, code, errors)
        return (output or b"").decode(), (errors or b"").decode()

    def succeed(self, *words, **options):
        output, errors = self.finish(self.start(*words, **options))
        self.assertEqual(errors, "")
        return output

    def refuse(self, code, cause, *words):
        """Checks that a program prints no output and fails with an error that matches `cause`."""
        output, errors = self.finish(self.start(*words), code)
        self.assertEqual(output, "")
        self.assertRegex(errors, cause)
        return errors

    def await_readable(self, file):
        self.assertTrue(select.select([file], [], [], DEADLINE)[0], "nothing came in time")

    def read_line(self, file):
        self.await_readable(file)
        return file.readline().decode().rstrip("\r\n")

    def start_daemon(self, *options, launcher=()):
        reader, writer = os.pipe()
        with open(reader, "rb") as ready:
            daemon = self.start(*launcher, DAEMON, "--ready-fd", str(writer), "--config=/dev/null",
                                "--drain=0", *options, pass_fds=[writer])
            os.close(writer)
            self.await_readable(ready)
            self.assertEqual(ready.read(), b"\n")
        self.addCleanup(lambda: daemon.returncode is None and self.stop_daemon(daemon))
        return daemon

    def stop_daemon(self, daemon):
        daemon.terminate()
        self.assertEqual(self.finish_daemon(daemon), ("", ""))

    def finish_daemon(self, daemon):
        output, errors = self.finish(daemon)
        return output, LEFT_BEHIND.sub("", errors)

    def start_scene(self, text="plain", count=0):
        """Returns the ids of the jobs of scene.c by their roles."""
        scene = self.start(BUILD / "tests/cli/scene", BUILD / "tests/cli/.libs/kernels.so", text,
                           str(count), stderr=None)
        self.addCleanup(self.finish, scene)
        self.scene_pid = scene.pid
        roles = dict(line.split() for line in iter(lambda: self.read_line(scene.stdout), ""))
        self.assertIn("gated", roles)
        return roles

    def ask(self, *words):
        return json.loads(self.succeed(CLI, "--json", *words))


def main():
    unittest.main(verbosity=2)
