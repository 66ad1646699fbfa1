"""Timers, files and transfers, as docs/protocol.md tells them."""

import contextlib
import errno
import os
import signal
import socket
import struct
import unittest

from harness import DaemonCase
from wire import OVERWRITE, READ, WRITE, Ended, Refused, pb

HERE = TO_END = 2**64 - 1
SYNC, FLUSH = 2, 4


def transfer(offset, size=0, flags=0):
    return struct.pack("=3Q", offset, size, flags)


class Strays(DaemonCase):
    """Descriptors that no request keeps. The daemon gets the last copy of one whose close hangs."""

    def lingering(self):
        """Its last close waits for an hour, or until the peer is closed."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            near = socket.create_connection(listener.getsockname())
            self.peer = listener.accept()[0]
        self.addCleanup(self.peer.close)
        with contextlib.suppress(BlockingIOError):
            while True:
                near.send(bytes(1 << 16), socket.MSG_DONTWAIT)
        near.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
        return near

    @contextlib.contextmanager
    def last_copy(self):
        near = self.lingering()
        self.daemon.send_signal(signal.SIGSTOP)
        os.waitpid(self.daemon.pid, os.WUNTRACED)
        try:
            yield near.fileno()
        except BaseException:
            self.peer.close()
            raise
        finally:
            near.close()
            self.daemon.send_signal(signal.SIGCONT)

    def assert_serves_and_then_closes(self):
        client = self.session()
        self.assert_scales(client)
        inlet, outlet = os.pipe()
        client.call(fds=[outlet], flush=pb.Empty())
        os.close(outlet)
        self.peer.close()
        with open(inlet, "rb") as pipe:
            self.assertEqual(pipe.read(), b"")

    def test_on_a_request_that_takes_none(self):
        for others in 0, 4, 20:
            client = self.session()
            with self.last_copy() as fd:
                client.send(1000, fds=[2] * others + [fd], flush=pb.Empty())
            client.reply(1000)
            self.assert_serves_and_then_closes()

    def test_as_a_plugin(self):
        client = self.session()
        with self.last_copy() as fd:
            client.send(1000, fds=[fd], plugin_load=pb.PluginLoad())
        self.assertRaises(Refused, client.reply, 1000)
        self.assert_serves_and_then_closes()

    def test_left_when_the_session_ends(self):
        for read_ahead in 0, 32_000:
            client = self.session()
            with self.last_copy() as fd:
                client.socket.sendall(b"\xff" * (4 + read_ahead))
                client.send(fds=[fd], flush=pb.Empty())
            self.assertRaises(Ended, client.receive)
            self.assertRaises(EOFError, client.receive)
            self.assert_serves_and_then_closes()

    def test_too_many_behind_a_close_that_hangs_end_the_session(self):
        client, bystander = self.session(), self.session()
        with self.last_copy() as fd:
            client.send(fds=[fd], flush=pb.Empty())
        inlet, outlet = os.pipe()
        client.call(fds=[2] * 200, flush=pb.Empty())
        client.send(fds=[2] * 200 + [outlet], flush=pb.Empty())
        os.close(outlet)
        self.assertRaisesRegex(Ended, "waiting to be closed", client.receive)
        self.assertRaisesRegex(Ended, "waiting to be closed", self.connect().receive)
        self.assert_scales(bystander)
        self.peer.close()
        with open(inlet, "rb") as pipe:
            self.assertEqual(pipe.read(), b"")
        self.assert_scales(self.session())


class Files(DaemonCase):
    def setUp(self):
        self.client = self.session()

    def give(self, fd):
        file = self.client.handle()
        self.client.call(fds=[fd], file_from=pb.Handle(handle=file))
        os.close(fd)
        return file

    def number(self, outcome):
        settled = self.client.wait(outcome)
        self.assertEqual(settled.state, pb.DONE, settled.error)
        return struct.unpack("=Q", settled.result)[0]

    def test_bytes_cross_a_pipe(self):
        client = self.client
        inlet, outlet = map(self.give, os.pipe())
        value, readable, timer = client.value(b""), client.handle(), client.handle()
        client.call(ready=pb.Ready(file=inlet, events=1, outcome=readable))
        client.call(timer=pb.Timer(delay=1000, outcome=timer))
        self.assertEqual(client.wait(timer).state, pb.DONE)
        self.assertNotIn(readable, client.settled)

        written = client.submit(outlet, transfer(HERE), (client.value(b"text"), READ))
        client.release(outlet)
        self.assertEqual((self.number(written), self.number(readable)), (4, 1))
        client.submit(inlet, transfer(HERE, TO_END), (value, OVERWRITE))
        self.assertEqual(client.get(value), b"text")
        self.assertIsNone(client.finish())

    def test_a_file_takes_only_so_many_waits(self):
        client = self.client
        inlet, outlet = os.pipe()
        file = self.give(inlet)
        waits = [pb.Ready(file=file, events=1, outcome=client.handle()) for _ in range(50_001)]
        payloads = (pb.Request(ready=wait).SerializeToString() for wait in waits[:-2])
        client.socket.sendall(b"".join(struct.pack("<I", len(p)) + p for p in payloads))
        client.call(ready=waits[-2])
        with self.assertRaisesRegex(Refused, "50000 pending waits"):
            client.call(ready=waits[-1])
        client.call(release=pb.Release(handle=waits[0].outcome))
        client.call(ready=waits[-1])
        client.close()
        os.close(outlet)

    def test_descriptors_may_be_sent_without_waiting(self):
        client = self.client
        values = [client.value(b"") for _ in range(20)]
        for number, value in enumerate(values):
            fd, file = os.memfd_create("data"), client.handle()
            os.write(fd, b"%d" % number)
            client.send(fds=[fd], file_from=pb.Handle(handle=file))
            os.close(fd)
            client.submit(file, transfer(0, TO_END), (value, OVERWRITE))
        self.assertEqual([int(client.get(value)) for value in values], list(range(20)))

    def test_a_request_without_its_descriptor_is_refused(self):
        with self.assertRaises(Refused) as caught:
            self.client.call(file_from=pb.Handle(handle=self.client.handle()))
        self.assertEqual(caught.exception.code, errno.EBADF)

    def test_sync_and_flush_follow_the_writes(self):
        self.client = client = self.session(version=3)
        file = self.give(os.memfd_create("data"))
        written = client.submit(file, transfer(0), (client.value(b"text"), READ))
        for flag in SYNC, FLUSH:
            settled = client.wait(client.submit(file, transfer(0, 0, flag)))
            self.assertEqual((settled.state, settled.result), (pb.DONE, b""))
            self.assertIn(written, client.settled)

    def test_malformed_transfers_fail_as_jobs(self):
        client, file = self.client, self.give(os.memfd_create("data"))
        one, other = client.value(b"a"), client.value(b"b")
        for args, *accesses in [
            (transfer(0),),
            (transfer(0), (one, WRITE)),
            (transfer(0), (one, READ), (other, READ)),
            (transfer(0)[:-1], (one, READ)),
            (transfer(0, 1), (one, READ)),
            (transfer(2**63), (one, READ)),
            (transfer(0, 1, 8), (other, OVERWRITE)),
            (transfer(0, 0, SYNC), (one, READ)),
            (transfer(1, 0, SYNC),),
            (transfer(0, 1, FLUSH),),
            (transfer(0, 0, SYNC | FLUSH),),
        ]:
            with self.subTest(args=args, accesses=accesses):
                settled = client.wait(client.submit(file, args, *accesses))
                self.assertEqual(settled.error.code, -errno.EINVAL)
        written = client.submit(file, transfer(0), (client.value(b"c"), READ))
        self.assertEqual(self.number(written), 1)


if __name__ == "__main__":
    unittest.main()
