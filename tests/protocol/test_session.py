"""Everything that docs/protocol.md promises a client that keeps to it."""

import errno
import mmap
import os
import struct
import unittest

from harness import DaemonCase, numbers
from wire import OVERWRITE, READ, SLOT_BITS, WRITE, Refused, Ring, pb


class Socket(DaemonCase):
    def setUp(self):
        self.client = self.session()
        self.scale = self.client.kernel(b"wire.scale")
        self.complain = self.client.kernel(b"wire.complain")

    def test_a_job_changes_a_value_and_notifies(self):
        self.assert_scales(self.client)

    def test_the_welcome_describes_the_daemon(self):
        welcome = self.client.welcome
        self.assertEqual((welcome.version, welcome.max_frame), (1, 32 << 20))
        self.assertEqual(welcome.lockstep, self.scheduler != "pool")
        self.assertEqual(len(self.client.fds), 1)
        self.assertEqual(self.client.call(status=pb.Empty()).status.pid, self.daemon.pid)

    def test_a_frame_may_come_byte_by_byte(self):
        payload = pb.Request(serial=1000, flush=pb.Empty()).SerializeToString()
        for byte in struct.pack("<I", len(payload)) + payload:
            self.client.socket.sendall(bytes([byte]))
        self.assertEqual(self.client.reply(1000).serial, 1000)

    def test_a_value_is_written_over_the_socket(self):
        client, value = self.client, self.client.handle()
        self.assertEqual(client.call(value_new=pb.ValueNew(value=value)).number, 1)
        buffer, view = client.acquire(value, OVERWRITE)
        self.assertEqual(view.offset, 2**64 - 1)
        view = client.call(buffer_resize=pb.BufferResize(buffer=buffer, size=16)).view
        self.assertEqual((view.size, view.rows), (16, 1))
        client.call(buffer_write=pb.BufferWrite(buffer=buffer, offset=8, data=numbers(5)))
        client.release(buffer)
        client.submit(self.scale, numbers(3), (value, WRITE))
        self.assertEqual(client.get(value), numbers(0, 15))

    def test_requests_behind_large_work_come_after_it_also_if_their_process_exits(self):
        last = self.client.handle()
        self.client.call(watch=pb.Watch(name=b"last", seen=2**64 - 1, outcome=last))
        if (child := os.fork()) == 0:
            try:
                other = self.connect()
                other.hello(False, 1)
                value, buffer = other.handle(), other.handle()
                other.send(value_new=pb.ValueNew(value=value, name=b"large", constructed=True,
                                                 size=16 << 20, buffer=buffer))
                other.send(buffer_resize=pb.BufferResize(buffer=buffer, size=32 << 20))
                other.send(buffer_write=pb.BufferWrite(buffer=buffer, offset=31 << 20, data=b"x"))
                other.release(buffer)
                other.send(value_new=pb.ValueNew(value=other.handle(), name=b"last"))
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        self.client.wait(last)
        large = self.client.handle()
        self.client.call(value_open=pb.Named(name=b"large", handle=large))
        for name in b"large", b"last":
            self.client.call(value_unlink=pb.Named(name=name))
        buffer, _ = self.client.acquire(large, READ)
        read = pb.BufferRead(buffer=buffer, offset=31 << 20, size=1)
        self.assertEqual(self.client.call(buffer_read=read).data, b"x")

    def test_a_value_is_filled_through_a_mapping(self):
        client = self.client
        value, buffer = client.handle(), client.handle()
        new = pb.ValueNew(value=value, constructed=True, size=8, buffer=buffer)
        view = client.call(value_new=new).view
        with mmap.mmap(client.fds[0], client.welcome.store_size) as store:
            store[view.offset:view.offset + view.size] = numbers(99)
        client.release(buffer, used=True)
        self.assertEqual(client.get(value), numbers(99))

    def test_the_rows_of_a_tile_are_read_packed(self):
        client = self.client
        whole = client.value(b"abcdefgh")
        parts = [client.handle(), client.handle()]
        client.call(value_partition=pb.Partition(
            whole=whole, parts=parts, rows=2, row_size=4, tile_rows=2, tile_row_size=2))
        self.assertEqual([client.get(part) for part in parts], [b"abef", b"cdgh"])

    def test_an_error_keeps_its_origin(self):
        client, value = self.client, self.client.value(numbers(1))
        first = client.submit(self.complain, b"no luck", (value, WRITE))
        settled = client.wait(client.submit(self.scale, numbers(2), (value, WRITE)))
        origin = client.call(outcome_id=pb.Handle(handle=first)).number
        self.assertEqual(settled.state, pb.ERROR)
        self.assertEqual(settled.error, pb.Error(
            code=-errno.EDOM, message=b"no luck", origin=origin, kernel=b"wire.complain"))

    def test_a_writer_that_fails_marks_the_value(self):
        client, value = self.client, self.client.value(numbers(1))
        buffer, _ = client.acquire(value, WRITE)
        failure = pb.Error(code=-errno.EIO, message=b"the disk went")
        client.call(release=pb.Release(handle=buffer, error=failure))
        with self.assertRaisesRegex(Refused, "the disk went") as caught:
            client.get(value)
        self.assertEqual(caught.exception.code, errno.EIO)

    def test_only_errors_that_nobody_looked_at_are_taken(self):
        client = self.client
        outcomes = [client.submit(self.complain, b"%d" % i) for i in range(5)]
        for outcome in outcomes:
            client.wait(outcome)
        client.call(outcome_state=pb.Handle(handle=outcomes[0]))
        client.call(seen=pb.Handles(handles=[outcomes[1]]))
        client.release(outcomes[2], used=True)
        client.release(outcomes[3])
        self.assertEqual(client.finish().message, b"3")
        self.assertIsNone(client.finish())

    def test_jobs_are_counted(self):
        client, value = self.client, self.client.value(numbers(1))
        for _ in range(20):
            client.submit(self.scale, numbers(2), (value, WRITE))
        copy = client.handle()
        client.call(value_copy=pb.Transfer(source=value, target=copy))
        self.assertIsNone(client.finish())
        self.assertEqual((client.jobs, client.finished), (21, 21))
        self.assertEqual(client.get(copy), numbers(1 << 20))

    def test_another_session_is_told_of_an_external(self):
        client, other = self.client, self.session()
        external, opened = client.handle(), other.handle()
        client.call(external_new=pb.Handle(handle=external))
        identity = client.call(outcome_id=pb.Handle(handle=external)).number
        other.call(outcome_open=pb.Identified(id=identity, handle=opened))
        client.call(complete=pb.Complete(handle=external, result=b"here"))
        self.assertEqual(other.wait(opened).result, b"here")

    def test_a_slot_is_reused_at_once(self):
        client, first = self.client, self.client.value(b"first")
        second = first + (1 << SLOT_BITS)
        client.release(first)
        client.send(value_new=pb.ValueNew(value=second, constructed=True, size=3, data=b"2"))
        self.assertEqual(client.get(second), b"2\0\0")


class Lockstep(Socket):
    scheduler = "debug"


class Rings(DaemonCase):
    def test_records_run_and_settle_in_their_slots(self):
        client = self.session(rings=True)
        ring, scale, value = client.ring, client.kernel(b"wire.scale"), client.value(numbers(2, 3))
        outcome, buffer = client.handle(), client.handle()
        ring.arm(buffer)
        ring.put(Ring.submit_record(scale, outcome, numbers(10), (value, WRITE)))
        ring.put(Ring.record(Ring.ACQUIRE, struct.pack("=4Q", value, buffer, 0, READ)))
        client.jobs += 1
        client.send(doorbell=pb.Empty())
        self.assertEqual(client.wait(buffer).state, pb.DONE)
        read = pb.BufferRead(buffer=buffer, size=16)
        self.assertEqual(client.call(buffer_read=read).data, numbers(20, 30))

        ring.put(Ring.record(Ring.RELEASE, struct.pack("=2Q", buffer, 0)))
        with self.assertRaises(Refused) as caught:
            client.call(buffer_read=read)
        self.assertEqual(caught.exception.code, errno.ESTALE)
        self.assertIsNone(client.finish())
        self.assertEqual(ring.outcome(outcome), (pb.DONE, 0, numbers(50)))
        self.assertNotIn(outcome, client.settled)
        self.assertEqual((ring.head.value, ring.finished.value), (ring.tail.value, 1))

    def test_the_ring_goes_round(self):
        client = self.session(rings=True)
        ring, scale, value = client.ring, client.kernel(b"wire.scale"), client.value(numbers(1))
        record = Ring.submit_record(scale, 0, numbers(-1) + bytes(7000), (value, WRITE))
        for _ in range(333):
            if ring.room_to_end() < len(record):
                ring.put(Ring.record(Ring.PAD, bytes(ring.room_to_end() - 8)))
            ring.put(record)
            client.jobs += 1
            client.call(doorbell=pb.Empty())
        self.assertGreater(ring.head.value, 2 * Ring.BYTES)
        last = client.submit(scale, numbers(5), (value, WRITE))
        self.assertIsNone(client.finish())
        self.assertEqual(ring.outcome(last), (pb.DONE, 0, numbers(-5)))


if __name__ == "__main__":
    unittest.main(verbosity=2)
