"""A client of phalansteryd that knows only proto/ and docs/protocol.md."""

import ctypes
import itertools
import mmap
import os
import socket
import struct

import phalanstery_pb2 as pb

READ, WRITE, OVERWRITE = 1, 2, 3
TRUSTED = 1
SLOT_BITS = 24
PATIENCE = 60  # seconds after which a daemon that says nothing counts as hung


class Refused(Exception):
    """A Reply with an error. `code` is the positive errno."""

    def __init__(self, error):
        super().__init__(error.message.decode(errors="backslashreplace"))
        self.code = -error.code


class Ended(Refused):
    """A fatal event."""


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(path)
        self.input = bytearray()
        self.fds = []
        self.counter = itertools.count(1)
        self.replies = {}
        self.settled = {}
        self.jobs = self.finished = self.progress = 0
        self.welcome = self.ring = None

    def close(self):
        self.socket.close()
        while self.fds:
            os.close(self.fds.pop())

    def hello(self, rings=False, version=1):
        self.welcome = self.call(hello=pb.Hello(version=version, rings=rings)).welcome
        if rings:
            self.ring = Ring(self.fds[1])

    def handle(self):
        """A handle in a slot that was never used."""
        return next(self.counter)

    def send_frame(self, payload, fds=()):
        frame = struct.pack("<I", len(payload)) + payload
        sent = socket.send_fds(self.socket, [frame], fds) if fds else 0
        if sent < len(frame):
            self.socket.sendall(frame[sent:])

    def send(self, serial=0, fds=(), **body):
        position = self.ring.tail.value if self.ring else 0
        request = pb.Request(serial=serial, ring_position=position, **body)
        self.send_frame(request.SerializeToString(), fds)
        if "submit" in body:
            self.jobs += 1

    def read(self, size):
        while len(self.input) < size:
            try:
                data, fds, _, _ = socket.recv_fds(self.socket, 1 << 16, 2)
            except ConnectionResetError:
                raise EOFError from None
            if not data:
                raise EOFError
            self.input += data
            self.fds += fds
        data = bytes(self.input[:size])
        del self.input[:size]
        return data

    def receive(self):
        """Waits for one event and takes note of it."""
        (size,) = struct.unpack("<I", self.read(4))
        event = pb.Event.FromString(self.read(size))
        kind = event.WhichOneof("body")
        if kind == "fatal":
            raise Ended(event.fatal)
        if kind == "reply":
            self.replies[event.reply.serial] = event.reply
            self.jobs += event.reply.new_jobs
            self.finished = max(self.finished, event.reply.finished)
        elif kind == "progress":
            self.progress += 1
            self.finished = max(self.finished, event.progress.finished)
        elif kind == "settled":
            self.settled[event.settled.handle] = event.settled

    def reply(self, serial):
        while serial not in self.replies:
            self.receive()
        reply = self.replies.pop(serial)
        if reply.HasField("error"):
            raise Refused(reply.error)
        return reply

    def call(self, **body):
        serial = next(self.counter)
        self.send(serial, **body)
        return self.reply(serial)

    def let_run(self):
        if self.welcome.lockstep:
            self.call(flush=pb.Empty())

    def wait(self, handle):
        self.let_run()
        while handle not in self.settled:
            self.receive()
        return self.settled[handle]

    def finish(self):
        """Waits for all jobs, and returns the first error that nobody looked at, or None."""
        self.let_run()
        while self.finished < self.jobs:
            before = self.progress
            self.send(**{"await": pb.Await(finished=self.jobs)})
            while self.progress == before:
                self.receive()
        reply = self.call(take_error=pb.Empty())
        return reply.unseen if reply.HasField("unseen") else None

    def load(self, path):
        with open(path, "rb") as file:
            load = pb.PluginLoad(path=os.fsencode(path), flags=TRUSTED)
            self.call(fds=[file.fileno()], plugin_load=load)

    def kernel(self, name):
        kernel = self.handle()
        self.call(kernel_find=pb.Named(name=name, handle=kernel))
        return kernel

    def value(self, data):
        value = self.handle()
        self.call(value_new=pb.ValueNew(value=value, constructed=True, size=len(data), data=data))
        return value

    def submit(self, kernel, args, *accesses):
        outcome = self.handle()
        accesses = [pb.Access(value=value, mode=mode) for value, mode in accesses]
        self.send(submit=pb.Submit(kernel=kernel, outcome=outcome, args=args, accesses=accesses))
        return outcome

    def acquire(self, value, mode):
        """Waits for its turn, and returns the buffer and its view. For a session without rings."""
        buffer = self.handle()
        self.send(acquire=pb.Acquire(value=value, mode=mode, buffer=buffer))
        settled = self.wait(buffer)
        if settled.state != pb.DONE:
            self.release(buffer)
            raise Refused(settled.error)
        offset, size, rows, stride = struct.unpack("<4Q", settled.result)
        return buffer, pb.View(offset=offset, size=size, rows=rows, stride=stride)

    def release(self, handle, used=False):
        self.send(release=pb.Release(handle=handle, used=used))

    def get(self, value):
        buffer, view = self.acquire(value, READ)
        data = self.call(buffer_read=pb.BufferRead(buffer=buffer, size=view.size)).data
        self.release(buffer)
        return data


class Ring:
    """A session's shared memory. Python has no fences, so a request must follow each store."""

    PAD, SUBMIT, RELEASE, ACQUIRE, VALUE, ALIAS, COPY, COMBINE, EXTERNAL = range(1, 10)
    START, BYTES, RECORD_MAX = 4096, 1 << 20, 8192

    def __init__(self, fd):
        self.memory = mmap.mmap(fd, 0)
        self.tail = ctypes.c_uint64.from_buffer(self.memory, 0)
        self.head = ctypes.c_uint64.from_buffer(self.memory, 128)
        self.finished = ctypes.c_uint64.from_buffer(self.memory, 384)
        self.credit = ctypes.c_uint64.from_buffer(self.memory, 512)
        self.handle_slots = ctypes.c_uint64.from_buffer(self.memory, 520)

    def room_to_end(self):
        return self.BYTES - self.tail.value % self.BYTES

    def put(self, data):
        start = self.START + self.tail.value % self.BYTES
        self.memory[start:start + len(data)] = data
        self.tail.value += len(data)

    @staticmethod
    def record(kind, body):
        body += bytes(-len(body) % 8)
        return struct.pack("=II", 8 + len(body), kind) + body

    @classmethod
    def submit_record(cls, kernel, outcome, args, *accesses):
        body = struct.pack("=3QIh5H", kernel, outcome, 0, 0, 0, len(accesses), 0, len(args), 0, 0)
        body += b"".join(struct.pack("=QII", value, mode, 0) for value, mode in accesses)
        return cls.record(cls.SUBMIT, body + args)

    @classmethod
    def value_record(cls, value, size, data=b"", tag=b"", constructed=1):
        body = struct.pack("=Q4H", value, constructed, size, len(data), len(tag))
        return cls.record(cls.VALUE, body + data + tag)

    @classmethod
    def combine_record(cls, outcome, rule, *members):
        body = struct.pack(f"=QII{len(members)}Q", outcome, rule, len(members), *members)
        return cls.record(cls.COMBINE, body)

    def credit_left(self):
        """The bytes and the units."""
        return self.credit.value % 2**32, self.credit.value >> 32

    def spend(self, size=0, units=1):
        """This is not atomic, so the daemon must have admitted all that the ring holds."""
        self.credit.value -= units << 32 | size

    def slot(self, handle):
        return self.START + self.BYTES + 64 * (handle % (1 << SLOT_BITS))

    def arm(self, handle):
        ctypes.c_uint64.from_buffer(self.memory, self.slot(handle) + 8).value = handle

    def outcome(self, handle):
        """The state, the error's code and the result."""
        fields = struct.unpack_from("=QQIIi4x32s", self.memory, self.slot(handle))
        shown, _, state, size, code, result = fields
        return (state, code, result[:size]) if shown == handle else (pb.PENDING, 0, b"")
