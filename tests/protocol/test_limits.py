"""The daemon holds a client to its limits without the library's help."""

import errno
import struct
import unittest

from harness import DaemonCase
from wire import READ, Ended, Refused, Ring, pb

MIB = 1 << 20


class Limits(DaemonCase):
    limits = "store=64M,memory=128M,args=4K,accesses=1K,after=1K,members=2,parts=2,handles=1K"

    def test_a_job_past_one_is_refused_and_names_it(self):
        client = self.session()
        kernel, value = client.kernel(b"wire.complain"), client.value(b"x")
        client.call(external_new=pb.Handle(handle=(gate := client.handle())))
        jobs = {
            "args": dict(args=bytes(4097)),
            "accesses": dict(accesses=[pb.Access(value=value, mode=READ)] * 1025),
            "after": dict(after=[gate] * 1025),
        }
        for name, fields in jobs.items():
            with self.subTest(name):
                outcome = client.handle()
                client.send(submit=pb.Submit(kernel=kernel, outcome=outcome, **fields))
                error = client.wait(outcome).error
                self.assertEqual(error.code, -errno.E2BIG)
                self.assertIn(f'limit "{name}"', error.message.decode())

    def test_so_is_a_job_in_the_ring(self):
        client = self.session(rings=True)
        kernel, outcome = client.kernel(b"wire.complain"), client.handle()
        client.ring.put(Ring.submit_record(kernel, outcome, bytes(4097)))
        error = client.call(outcome_state=pb.Handle(handle=outcome)).outcome.error
        self.assertEqual(error.code, -errno.E2BIG)
        self.assertIn(b'limit "args"', error.message)

    def test_a_request_past_one_fails_and_names_it(self):
        client = self.session()
        requests = {
            "members": dict(combine=pb.Combine(rule=pb.Combine.ALL, members=[1, 2, 3])),
            "parts": dict(value_partition=pb.Partition(whole=client.value(b"abc"),
                                                       parts=[7, 8, 9])),
            "handles": dict(external_new=pb.Handle(handle=1024)),
        }
        for name, body in requests.items():
            with self.subTest(name), self.assertRaisesRegex(Refused, f'limit "{name}"'):
                client.call(**body)
        self.assert_scales(client)


class Backlogs(DaemonCase):
    limits = "store=64M,memory=1M"

    def setUp(self):
        self.bystander = self.session()

    def tearDown(self):
        self.assertLess(self.memory_used(), MIB)
        self.assert_scales(self.bystander)

    def memory_used(self):
        limits = self.bystander.call(limits=pb.Empty()).limits
        return next(limit.used for limit in limits if limit.name == b"memory")

    def deaf_client(self, rings=False):
        """Returns a function that asks for a mebibyte, which the client never reads."""
        client = self.session(rings)
        buffer = client.handle()
        client.call(acquire=pb.Acquire(value=client.value(bytes(MIB)), mode=READ, buffer=buffer))
        return lambda: client.send(1, buffer_read=pb.BufferRead(buffer=buffer, size=MIB))

    def assert_all_are_ended(self, clients):
        """Each waits for the daemon between requests, to see the end as soon as it comes."""
        for _ in range(100):
            for ask in list(clients):
                try:
                    ask()
                except ConnectionError:
                    clients.remove(ask)
            self.assertLess(self.memory_used(), 200 * MIB)
        self.assertEqual(clients, [])

    def test_a_client_that_never_reads_is_ended(self):
        for rings in False, True:
            with self.subTest(rings=rings):
                self.assert_all_are_ended([self.deaf_client(rings)])

    def test_many_of_them_share_one_bound(self):
        self.assert_all_are_ended([self.deaf_client() for _ in range(6)])

    def test_unfinished_frames_share_it_too(self):
        clients = [self.session() for _ in range(4)]
        with self.assertRaises(ConnectionError):
            for client in clients:
                client.socket.sendall(struct.pack("<I", 32 * MIB) + bytes(24 * MIB))
        with self.assertRaisesRegex(Ended, 'limit "memory"'):
            client.receive()
        for client in clients:
            client.close()
        while self.bystander.call(status=pb.Empty()).status.sessions > 1:
            pass


if __name__ == "__main__":
    unittest.main(verbosity=2)
