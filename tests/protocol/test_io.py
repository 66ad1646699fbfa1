"""Timers, files and transfers, as docs/protocol.md tells them."""

import errno
import os
import struct
import unittest

from harness import DaemonCase
from wire import OVERWRITE, READ, WRITE, Refused, pb

HERE = TO_END = 2**64 - 1


def transfer(offset, size=0, flags=0):
    return struct.pack("=3Q", offset, size, flags)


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
            (transfer(0, 1, 2), (other, OVERWRITE)),
        ]:
            with self.subTest(args=args, accesses=accesses):
                settled = client.wait(client.submit(file, args, *accesses))
                self.assertEqual(settled.error.code, -errno.EINVAL)
        written = client.submit(file, transfer(0), (client.value(b"c"), READ))
        self.assertEqual(self.number(written), 1)


if __name__ == "__main__":
    unittest.main()
