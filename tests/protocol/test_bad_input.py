"""Each mistake gets an error that names its cause, while a second client carries on."""

import contextlib
import errno
import struct
import unittest

from harness import DaemonCase, numbers
from wire import READ, SLOT_BITS, WRITE, Ended, Refused, Ring, pb


class BadInput(DaemonCase):
    def setUp(self):
        self.bystander = self.session()
        self.kept = self.bystander.value(b"kept")

    def tearDown(self):
        self.assertEqual(self.bystander.get(self.kept), b"kept")
        self.assert_scales(self.bystander)

    @contextlib.contextmanager
    def refused(self, code, cause):
        with self.assertRaisesRegex(Refused, cause) as caught:
            yield
        self.assertNotIsInstance(caught.exception, Ended)
        self.assertEqual(errno.errorcode[caught.exception.code], errno.errorcode[code])

    def assert_ended(self, client, cause):
        with self.assertRaisesRegex(Ended, cause) as caught:
            client.receive()
        self.assertIn(caught.exception.code, errno.errorcode)
        self.assertRaises(EOFError, client.receive)


class Frames(BadInput):
    def test_bytes_that_are_no_request(self):
        for payload in b"\xff" * 16, b"\x08", b"\x4a\x7f\x00":
            with self.subTest(payload=payload):
                client = self.session()
                client.send_frame(payload)
                self.assert_ended(client, "frame")

    def test_a_length_past_the_limit_is_refused_before_its_bytes_come(self):
        for excess in 1, 2**32 - 1 - (32 << 20):
            with self.subTest(excess=excess):
                client = self.session()
                client.socket.sendall(struct.pack("<I", client.welcome.max_frame + excess))
                self.assert_ended(client, "frame")

    def test_half_a_frame_holds_nobody_up(self):
        self.session().socket.sendall(struct.pack("<I", 100) + b"\x08")
        self.assert_scales(self.session())

    def test_no_hello(self):
        client = self.connect()
        client.send(1, status=pb.Empty())
        self.assert_ended(client, "(?i)hello")

    def test_a_newer_client_is_told_the_version_to_speak(self):
        client = self.connect()
        self.assertEqual(client.call(hello=pb.Hello(version=1000)).welcome.version, 3)
        self.assertEqual(client.call(status=pb.Empty()).status.pid, self.daemon.pid)

    def test_no_version(self):
        with self.refused(errno.EPROTONOSUPPORT, "version"):
            self.connect().call(hello=pb.Hello())

    def test_an_unknown_request(self):
        client = self.session()
        empty_field_1000 = b"\xc2\x3e\x00"
        client.send_frame(pb.Request(serial=1000).SerializeToString() + empty_field_1000)
        with self.refused(errno.ENOSYS, "request"):
            client.reply(1000)
        self.assert_scales(client)

    def test_a_plugin_without_its_descriptor(self):
        client = self.session()
        with self.refused(errno.EBADF, "descriptor"):
            client.call(plugin_load=pb.PluginLoad(path=b"absent.so", flags=1))
        self.assert_scales(client)


class Handles(BadInput):
    def setUp(self):
        super().setUp()
        self.client = self.session()
        self.value = self.client.value(numbers(1))

    def tearDown(self):
        self.assertEqual(self.client.get(self.value), numbers(1))
        super().tearDown()

    def test_stale(self):
        released = self.client.value(b"gone")
        self.client.release(released)
        never_made = self.client.handle()
        other_generation = self.value + (1 << SLOT_BITS)
        for handle in released, never_made, other_generation, 2**64 - 1:
            with self.subTest(handle=handle), self.refused(errno.ESTALE, "handle"):
                self.client.call(release=pb.Release(handle=handle))

    def test_of_another_kind(self):
        with self.refused(errno.ESTALE, "handle"):
            self.client.call(cancel=pb.Cancel(handle=self.value))

    def test_a_failure_without_a_serial_is_still_told(self):
        self.client.release(self.client.handle())
        with self.refused(errno.ESTALE, "handle"):
            self.client.reply(0)

    def test_a_job_with_a_stale_handle_fails_and_counts(self):
        client = self.client
        outcome = client.submit(client.kernel(b"wire.scale"), numbers(2), (client.handle(), WRITE))
        settled = client.wait(outcome)
        self.assertEqual((settled.state, settled.error.code), (pb.ERROR, -errno.ESTALE))
        self.assertEqual(client.finish(), settled.error)

    def test_a_job_cannot_start_after_itself(self):
        client = self.client
        outcome = client.handle()
        client.send(submit=pb.Submit(kernel=client.kernel(b"wire.complain"), outcome=outcome,
                                     after=[outcome]))
        self.assertEqual(client.wait(outcome).error.code, -errno.ESTALE)

    def test_an_acquire_of_a_stale_handle_settles(self):
        with self.refused(errno.ESTALE, "handle"):
            self.client.acquire(self.client.handle(), READ)

    def test_a_new_handle_that_cannot_be(self):
        clash = self.value + (1 << SLOT_BITS)
        codes = {self.value: errno.EEXIST, clash: errno.EEXIST, 0: errno.EINVAL,
                 self.client.welcome.max_handles: errno.E2BIG}
        for handle, code in codes.items():
            with self.subTest(handle=handle), self.refused(code, "handle"):
                self.client.call(value_new=pb.ValueNew(value=handle))

    def test_a_job_whose_outcome_cannot_be_is_refused_and_counts(self):
        client = self.client
        submit = pb.Submit(kernel=client.kernel(b"wire.complain"), outcome=self.value)
        with self.refused(errno.EEXIST, "handle"):
            client.call(submit=submit)
        self.assertEqual(client.finish().code, -errno.EEXIST)

    def test_a_request_that_fails_makes_no_handle(self):
        target = self.client.handle()
        with self.refused(errno.EEXIST, "handle"):
            self.client.call(value_copy=pb.Transfer(source=self.value, target=target,
                                                    outcome=target))
        self.assertEqual(self.client.call(value_new=pb.ValueNew(value=target)).number, 1)


class Rings(BadInput):
    def assert_ring_ends(self, client, cause):
        client.send(doorbell=pb.Empty())
        self.assert_ended(client, cause)

    def test_malformed_records(self):
        def claims(size, kind, length):
            return struct.pack("=II", size, kind).ljust(length, b"\0")

        overfull = bytearray(Ring.submit_record(1, 0, b"12345678"))
        struct.pack_into("=H", overfull, 38, 1000)  # the number of accesses
        records = {
            "zeros": bytes(8),
            "less than a header": bytes(3),
            "an unknown type": claims(8, 99, 8),
            "a size that is no multiple of 8": claims(28, Ring.RELEASE, 32),
            "a size past the tail": claims(64, Ring.SUBMIT, 48),
            "a size past the limit": claims(Ring.RECORD_MAX + 8, Ring.SUBMIT, Ring.RECORD_MAX + 8),
            "a short submit": claims(40, Ring.SUBMIT, 40),
            "a short release": claims(16, Ring.RELEASE, 16),
            "a short acquire": claims(32, Ring.ACQUIRE, 32),
            "more accesses than fit": overfull,
        }
        for name, record in records.items():
            with self.subTest(name):
                client = self.session(rings=True)
                client.ring.put(record)
                self.assert_ring_ends(client, "record")

    def test_an_impossible_tail(self):
        for tail in Ring.BYTES + 8, 2**64 - 8:
            with self.subTest(tail=tail):
                client = self.session(rings=True)
                client.ring.tail.value = tail
                self.assert_ring_ends(client, "tail")

    def test_a_request_that_follows_a_record_which_was_never_written(self):
        client = self.session(rings=True)
        client.send_frame(pb.Request(ring_position=8, flush=pb.Empty()).SerializeToString())
        self.assert_ended(client, "position 8")


if __name__ == "__main__":
    unittest.main(verbosity=2)
