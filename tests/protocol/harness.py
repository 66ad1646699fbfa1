"""A private daemon for each class of tests, and the generated schema on the path."""

import os
import struct
import subprocess
import sys
import tempfile
import unittest

BUILD = os.environ["PHL_TEST_BUILDDIR"]
PLUGIN = f"{BUILD}/tests/protocol/.libs/plugin.so"
sys.path.insert(0, f"{BUILD}/tests/protocol")

import wire  # noqa: E402


def numbers(*values):
    return struct.pack(f"={len(values)}q", *values)


class DaemonCase(unittest.TestCase):
    scheduler = "pool"
    limits = "store=64M"
    options = ()

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="phl-", dir="/tmp")
        cls.addClassCleanup(folder.cleanup)
        cls.path = f"{folder.name}/socket"
        ready, told = os.pipe()
        command = [f"{BUILD}/daemon/phalansteryd", "--socket", cls.path, "--limit", cls.limits,
                   f"--scheduler={cls.scheduler}", "--ready-fd", str(told),
                   "--config=/dev/null", "--drain=0", *cls.options]
        os.environ.pop("NOTIFY_SOCKET", None)
        cls.daemon = subprocess.Popen(command, pass_fds=[told])
        cls.addClassCleanup(cls.stop_daemon)
        os.close(told)
        with open(ready, "rb") as pipe:
            if pipe.read(1) != b"\n":
                raise RuntimeError("the daemon did not start")

    @classmethod
    def stop_daemon(cls):
        cls.daemon.terminate()
        try:
            status = cls.daemon.wait(wire.PATIENCE)
        finally:
            cls.daemon.kill()
        if status != 0:
            raise RuntimeError(f"the daemon exited with {status}")

    def connect(self):
        client = wire.Client(self.path)
        self.addCleanup(client.close)
        return client

    def session(self, rings=False, version=1):
        """A client that has said hello and loaded the plugin."""
        client = self.connect()
        client.hello(rings, version)
        client.load(PLUGIN)
        return client

    def assert_scales(self, client):
        """The main job: make a value, have a kernel change it, be told, and read it back."""
        value = client.value(numbers(1, 2, 3))
        outcome = client.submit(client.kernel(b"wire.scale"), numbers(7), (value, wire.WRITE))
        settled = client.wait(outcome)
        self.assertEqual((settled.state, settled.result), (wire.pb.DONE, numbers(42)))
        self.assertEqual(client.get(value), numbers(7, 14, 21))
