"""A client's launcher may be anything. The test plays one, and its monitors."""
import errno
import os
import random
import socket
import struct
import unittest

from harness import DaemonCase
from wire import PATIENCE, Refused, pb

FAILED, STARTED, ENDED = 1, 2, 3
READY = 1


def frame(payload):
    return struct.pack("<I", len(payload)) + payload


def report(kind, rest=b""):
    """A MonitorReport."""
    return frame(bytes([1 << 3, kind]) + rest)


class LauncherCase(DaemonCase):
    def load(self, launcher, **fields):
        client = self.session(version=2)
        client.send(1000, fds=[launcher.fileno()],
                    plugin_load=pb.PluginLoad(path=b"/own.so", has_launcher=True, **fields))
        return client

    def begin(self):
        """A load, and the descriptors of its first host: the monitor's and the host's."""
        near, far = socket.socketpair()
        with near, far:
            near.settimeout(PATIENCE)
            client = self.load(far)
            _, fds, _, _ = socket.recv_fds(near, 4096, 2)
        return client, [self.enterContext(open(fd, "wb", buffering=0)) for fd in fds]

    def assert_refused(self, client, code, words):
        with self.assertRaisesRegex(Refused, words) as caught:
            client.reply(1000)
        self.assertEqual(caught.exception.code, code)
        self.assert_scales(client)


class Launchers(LauncherCase):
    def test_what_is_no_socket_of_the_user(self):
        with open(os.devnull) as file:
            self.assert_refused(self.load(file), errno.EPERM, "not a process of the user")
        with socket.socket(socket.AF_UNIX) as unconnected:
            self.assert_refused(self.load(unconnected), errno.EPERM, "not a process of the user")

    def test_it_is_neither_trusted_nor_kept(self):
        near, far = socket.socketpair()
        with near, far:
            for flags in 1, 2:
                self.assert_refused(self.load(far, flags=flags), errno.EINVAL, "neither")

    def test_one_that_has_gone(self):
        near, far = socket.socketpair()
        near.close()
        with far:
            self.assert_refused(self.load(far), errno.EOWNERDEAD, "launcher has ended")

    def test_a_monitor_that_says_nothing_or_too_much(self):
        for words in (b"", report(STARTED) * 1000, report(FAILED), report(99), b"\xff" * 4,
                      frame(random.Random(1).randbytes(500)), report(ENDED)[:-1]):
            client, files = self.begin()
            files[0].write(words)
            self.assert_scales(self.session())
            for file in files:
                file.close()
            self.assert_refused(client, errno.EOWNERDEAD, "lost with its monitor")

    def test_a_monitor_that_lies_of_an_end(self):
        client, (monitor, host) = self.begin()
        monitor.write(report(ENDED, bytes([5 << 3 | 2, 4]) + b"%s\0x"))
        self.assert_refused(client, errno.EOWNERDEAD, "its host %s$")
        self.assertRaises(BrokenPipeError, host.write, b"still here")

    def test_a_host_whose_few_bytes_stand_for_many_kernels(self):
        client, (_, host) = self.begin()
        manifest = bytes([1 << 3 | 2, 1]) + b"a" + bytes([2 << 3 | 2, 0]) * 62
        host.write(frame(bytes([1 << 3, READY, 6 << 3 | 2, len(manifest)]) + manifest))
        self.assert_refused(client, errno.EINVAL, "malformed")


class Silence(LauncherCase):
    options = ("--start-timeout=1",)

    def test_a_host_that_talks_nonsense_beside_a_monitor_that_will_not_kill(self):
        client, (_, host) = self.begin()
        host.write(b"\xff" * 8)
        self.assert_scales(self.session())
        client.close()
        observer = self.session()
        while observer.call(status=pb.Empty()).status.hosts > 0:
            self.assert_scales(observer)


if __name__ == "__main__":
    unittest.main()
