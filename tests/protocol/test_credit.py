"""The records that cost credit, from clients that keep to docs/protocol.md and ones that cheat."""

import errno
import struct
import unittest

from harness import DaemonCase, numbers
from wire import WRITE, Ended, Refused, Ring, pb

STORE = 64 << 20


def words(kind, *values):
    return Ring.record(kind, struct.pack(f"={len(values)}Q", *values))


class Credit(DaemonCase):
    def with_credit(self):
        client = self.session(rings=True, version=2)
        self.assertEqual(client.ring.credit_left(), (0, 0))
        client.call(value_new=pb.ValueNew(value=client.handle()))
        self.assertNotIn(0, client.ring.credit_left())
        return client

    def used(self, client):
        return client.call(status=pb.Empty()).status.store_bytes

    def assert_ends(self, client, record, cause):
        client.ring.put(record)
        with self.assertRaisesRegex(Ended, cause):
            client.call(flush=pb.Empty())

    def tearDown(self):
        """The credit of sessions that have ended is back: the whole store can be had."""
        self.doCleanups()
        client = self.session()
        while client.call(status=pb.Empty()).status.sessions > 1:
            continue
        client.call(value_new=pb.ValueNew(value=client.handle(), constructed=True, size=STORE))
        self.assertEqual(self.used(client), STORE)

    def test_each_record_acts_like_its_request(self):
        client = self.with_credit()
        ring, scale = client.ring, client.kernel(b"wire.scale")
        value, alias, copy, copied, external, either, job = (client.handle() for _ in range(7))
        self.assertLess(job, ring.handle_slots.value)
        ring.spend(128, 5)
        ring.put(Ring.value_record(value, 24, numbers(2, 3), b"a type"))
        ring.put(words(Ring.ALIAS, value, alias, 8, 16, 1))
        ring.put(Ring.submit_record(scale, job, numbers(10), (alias, WRITE)))
        ring.put(words(Ring.COPY, value, copy, copied))
        ring.put(words(Ring.EXTERNAL, external))
        ring.put(Ring.combine_record(either, pb.Combine.ANY, external, copied))
        ring.arm(either)
        client.jobs += 2
        self.assertIsNone(client.finish())
        self.assertEqual(client.wait(either).result, numbers(1))
        self.assertEqual(ring.outcome(job), (pb.DONE, 0, numbers(30)))
        last = client.submit(scale, numbers(1), (copy, WRITE))
        self.assertIsNone(client.finish())
        self.assertEqual(ring.outcome(last), (pb.DONE, 0, numbers(32)))

    def test_credit_is_topped_up_as_records_are_admitted(self):
        client = self.with_credit()
        ring, value = client.ring, client.handle()
        for _ in range(2 * ring.credit_left()[0] // 4096):
            self.assertGreaterEqual(ring.credit_left()[0], 4096)
            ring.spend(4096)
            ring.put(Ring.value_record(value, 4000))
            client.call(release=pb.Release(handle=value))

    def test_what_was_spent_outlasts_a_revocation(self):
        client, other = self.with_credit(), self.session()
        client.ring.spend(128)
        whole = pb.ValueNew(value=other.handle(), constructed=True, size=STORE)
        with self.assertRaises(Refused) as caught:
            other.call(value_new=whole)
        self.assertEqual(caught.exception.code, errno.ENOSPC)
        self.assertEqual(client.ring.credit_left(), (0, 0))
        client.ring.put(Ring.value_record(client.handle(), 1, b"x"))
        self.assertEqual(self.used(client), 128)

    def test_idle_sessions_do_not_keep_all_credit(self):
        watcher = self.session()  # Pages that an earlier test has freed back no credit.
        while watcher.call(status=pb.Empty()).status.users[0].store_resident > STORE // 2:
            pass
        first = self.with_credit().ring.credit_left()
        for _ in range(STORE // first[0] + 1):
            self.assertEqual(self.with_credit().ring.credit_left()[0], first[0])

    def test_a_mistake_is_refused_and_the_session_goes_on(self):
        client = self.with_credit()
        value, free = client.value(b"x"), client.handle()
        for code, record in [(errno.EEXIST, Ring.value_record(value, 0)),
                             (errno.ESTALE, words(Ring.ALIAS, free, free, 0, 1, 0)),
                             (errno.ESTALE, words(Ring.COPY, free, free, 0)),
                             (errno.EINVAL, words(Ring.EXTERNAL, 0)),
                             (errno.EINVAL, Ring.combine_record(free, 4)),
                             (errno.ESTALE, Ring.combine_record(free, pb.Combine.ALL, value))]:
            client.ring.spend()
            client.ring.put(record)
            client.call(flush=pb.Empty())
            self.assertEqual(client.replies.pop(0).error.code, -code)

    def test_the_first_version_has_no_credit(self):
        client = self.session(rings=True)
        client.value(b"x")
        self.assertEqual(client.ring.credit_left(), (0, 0))
        self.assert_ends(client, Ring.value_record(client.handle(), 1), "credit")

    def test_credit_that_a_client_writes_itself_buys_nothing(self):
        client = self.session(rings=True, version=2)
        client.ring.credit.value = 2**64 - 1
        self.assert_ends(client, words(Ring.EXTERNAL, client.handle()), "credit")

    def test_nor_is_it_refunded(self):
        client, other = self.with_credit(), self.session()
        client.ring.credit.value = 2**64 - 1
        other.call(value_new=pb.ValueNew(value=other.handle(), constructed=True, size=STORE))
        with self.assertRaisesRegex(Refused, "full"):
            other.value(b"x")

    def test_malformed_records(self):
        overfull = bytearray(Ring.value_record(9, 100, b"12345678"))
        struct.pack_into("=H", overfull, 20, 100)  # the size of the data
        records = {
            "a short value": words(Ring.VALUE, 9),
            "more data than fits": overfull,
            "more data than the value has": Ring.value_record(9, 1, b"12"),
            "a value that is too large": Ring.value_record(9, 4097),
            "a size without contents": Ring.value_record(9, 1, constructed=0),
            "an unknown flag": Ring.value_record(9, 0, constructed=2),
            "a tag that is too long": Ring.value_record(9, 0, tag=b"x" * 256),
            "a zero in the tag": Ring.value_record(9, 0, tag=b"a\0b"),
            "a short alias": words(Ring.ALIAS, 1, 9, 0, 0),
            "a short copy": words(Ring.COPY, 1, 9),
            "a short external": words(Ring.EXTERNAL),
            "a short combine": words(Ring.COMBINE, 9),
            "fewer members than it says": words(Ring.COMBINE, 9, 2 << 32 | 1, 1),
            "too many members": Ring.combine_record(9, pb.Combine.ALL, *[1] * 257),
        }
        for name, record in records.items():
            with self.subTest(name):
                self.assert_ends(self.with_credit(), record, "malformed")


if __name__ == "__main__":
    unittest.main(verbosity=2)
