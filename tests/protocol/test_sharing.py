"""Requests that are sent ahead are served in order, and hold up no other session."""

import os
import signal
import struct
import unittest

from harness import DaemonCase, numbers
from wire import WRITE, pb


def frames(*requests):
    payloads = (request.SerializeToString() for request in requests)
    return b"".join(struct.pack("<I", len(payload)) + payload for payload in payloads)


class Sharing(DaemonCase):
    def greeted(self):
        client = self.connect()
        client.hello()
        return client

    def test_a_request_overtakes_the_backlogs_of_other_sessions(self):
        flooders, asker = [self.greeted() for _ in range(4)], self.greeted()
        before = asker.call(status=pb.Empty()).status.values
        # One read takes all of it, and its last request is the only one that makes a value.
        backlog = frames(*[pb.Request(workers=pb.Empty(), serial=1)] * 1700,
                         pb.Request(serial=2, value_new=pb.ValueNew(value=1)))
        self.daemon.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.daemon.pid, os.WSTOPPED)
        for flooder in flooders:
            flooder.socket.sendall(backlog)
        asker.send(1000, status=pb.Empty())
        self.daemon.send_signal(signal.SIGCONT)
        self.assertLess(asker.reply(1000).status.values, before + len(flooders))
        for flooder in flooders:
            flooder.reply(2)
        self.assertEqual(asker.call(status=pb.Empty()).status.values, before + len(flooders))

    def test_replies_keep_their_order_between_the_loop_and_the_users_thread(self):
        client = self.session()
        kernel, value = client.kernel(b"wire.scale"), client.value(numbers(1))
        client.call(external_new=pb.Handle(handle=1 << 16))  # the table makes its user large
        scale = pb.Submit(kernel=kernel, args=numbers(-1),
                          accesses=[pb.Access(value=value, mode=WRITE)])
        bodies = [dict(submit=scale), dict(status=pb.Empty()), dict(limits=pb.Empty()),
                  dict(seen=pb.Handles(handles=[1 << 60] * 8000))] * 21
        client.socket.sendall(frames(*(pb.Request(serial=1000 + i, **body)
                                       for i, body in enumerate(bodies))))
        while len(client.replies) < len(bodies):
            client.receive()
        self.assertEqual(list(client.replies), list(range(1000, 1000 + len(bodies))))
        self.assertEqual(client.get(value), numbers(-1))


if __name__ == "__main__":
    unittest.main()
