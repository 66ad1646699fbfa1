"""Seeded random requests and damaged records. Give a number of seeds in $SEEDS to run more."""

import contextlib
import os
import random
import struct
import unittest

from harness import DaemonCase, numbers
from wire import WRITE, Ended, Refused, Ring, pb

SEEDS = range(int(os.environ.get("SEEDS", 20)))
REQUESTS = [field for field in pb.Request.DESCRIPTOR.oneofs_by_name["body"].fields
            if field.name != "hello"]
TEXTS = b"", b"a", b"wire.complain", b"\0", b"\xff\x1b", b"x" * 33, b"x" * 256
NUMBERS = 0, 1, 2, 3, 4, 8, 17, 35, 2**31 - 1
LARGE_NUMBERS = 2**32, 2**63, 2**64 - 1
NEW_HANDLES = {"outcome", "alias", "parts", "target", "external_new.handle", "value_new.value",
               "value_open.handle", "kernel_find.handle", "acquire.buffer", "value_new.buffer"}


class Babbler:
    """Fills in requests, mostly with handles that a request of the session has made."""

    def __init__(self, client, seed):
        self.client, self.dice = client, random.Random(seed)
        self.handles = {"kernel": [client.kernel(b"wire.complain")],
                        "value": [client.value(bytes(64)) for _ in range(3)],
                        "buffer": [], "outcome": []}
        self.made = []

    def handle(self, name):
        if self.dice.random() < 0.05:
            return self.dice.choice(NUMBERS + LARGE_NUMBERS)
        if {name, name.split(".")[1]} & NEW_HANDLES and name != "value_assign.target":
            self.made.append((self.kind(name), self.client.handle()))
            return self.made[-1][1]
        return self.dice.choice(self.handles[self.kind(name)][-6:] or [0])

    def kind(self, name):
        if name == "release.handle":
            return self.dice.choice(["value", "buffer", "buffer", "outcome"])
        if name in ("submit.kernel", "kernel_find.handle"):
            return "kernel"
        if name.endswith(".buffer"):
            return "buffer"
        if name.endswith(".value") or name.startswith("value_") and not name.endswith(".outcome"):
            return "value"
        return "outcome"

    def item(self, request, field):
        if field.type == field.TYPE_MESSAGE:
            return self.message(request, field.message_type)
        if field.type == field.TYPE_FIXED64:
            return self.handle(f"{request}.{field.name}")
        choices = {field.TYPE_BYTES: TEXTS, field.TYPE_BOOL: (False, True),
                   field.TYPE_UINT64: NUMBERS + LARGE_NUMBERS, field.TYPE_SINT32: (-2**31, -1, 1)}
        return self.dice.choice(choices.get(field.type, NUMBERS))

    def message(self, request, kind):
        body = {}
        for field in kind.fields:
            if field.label == field.LABEL_REPEATED:
                count = self.dice.randrange(3)
                body[field.name] = [self.item(request, field) for _ in range(count)]
            elif self.dice.random() < (0.9 if field.type == field.TYPE_FIXED64 else 0.6):
                body[field.name] = self.item(request, field)
        return body

    def speak(self):
        request, self.made = self.dice.choice(REQUESTS), []
        self.client.call(**{request.name: self.message(request.name, request.message_type)})
        for kind, handle in self.made:
            self.handles[kind].append(handle)


class Noise(DaemonCase):
    def setUp(self):
        self.bystander = self.session()

    def test_any_request_is_answered_and_the_session_goes_on(self):
        for seed in SEEDS:
            with self.subTest(seed=seed), contextlib.closing(self.session()) as client:
                babbler = Babbler(client, seed)
                for _ in range(300):
                    try:
                        babbler.speak()
                    except Refused as refusal:
                        self.assertNotIsInstance(refusal, Ended)
                        self.assertNotEqual(str(refusal), "")
                client.call(resume=pb.Empty())  # a pause holds the bystander's jobs too
                self.assert_scales(self.bystander)

    def test_a_damaged_record_ends_its_own_session_at_most(self):
        for seed in SEEDS:
            with self.subTest(seed=seed), contextlib.closing(self.session(rings=True)) as client:
                dice = random.Random(seed)
                kernel, value = client.kernel(b"wire.complain"), client.value(numbers(1))
                with contextlib.suppress(Ended):
                    for _ in range(100):
                        buffer = client.handle()
                        record = bytearray(dice.choice([
                            Ring.submit_record(kernel, buffer, b"text", (value, WRITE)),
                            Ring.record(Ring.ACQUIRE, struct.pack("=4Q", value, buffer, 0, WRITE)),
                            Ring.record(Ring.RELEASE, struct.pack("=2Q", buffer - 2, 1))]))
                        record[dice.randrange(len(record))] ^= 1 << dice.randrange(8)
                        client.ring.put(record)
                        # A worker may end the session first, and then its reason is there to read.
                        with contextlib.suppress(BrokenPipeError):
                            client.send(buffer, doorbell=pb.Empty())
                        client.reply(buffer)
                self.assert_scales(self.bystander)


if __name__ == "__main__":
    unittest.main(verbosity=2)
