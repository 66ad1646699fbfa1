"""A daemon with a configuration file, and a test that plays its service manager."""
import os
import signal
import socket
import struct
import sys
from pathlib import Path

TESTS = Path(__file__).parent.parent
sys.path += [str(TESTS / "cli"), str(TESTS / "protocol"),
             os.environ["PHL_TEST_BUILDDIR"] + "/tests/protocol"]

import wire  # noqa: E402
from harness import BUILD, CLI, DAEMON, DEADLINE, SOURCE, Case, main  # noqa: E402, F401
from harness import of_each_thread  # noqa: E402, F401
from wire import Refused, pb  # noqa: E402, F401

DETACHED = 2


class ServiceCase(Case):
    def setUp(self):
        super().setUp()
        self.config = self.folder / "phalansteryd.conf"
        self.gate = self.folder / "gate"
        os.mkfifo(self.gate)
        self.manager = self.datagram_socket("notify")
        self.env.update(NOTIFY_SOCKET=self.manager.getsockname(), PROBE_GATE=str(self.gate))
        for name in "JOURNAL_STREAM", "WATCHDOG_USEC", "WATCHDOG_PID", "LISTEN_FDS", "LISTEN_PID":
            self.env.pop(name, None)

    def datagram_socket(self, name):
        receiver = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.addCleanup(receiver.close)
        receiver.settimeout(DEADLINE)
        receiver.bind(str(self.folder / name))
        return receiver

    def write(self, text):
        self.config.write_bytes(text if isinstance(text, bytes) else text.encode())

    def plugin(self, name="alpha", edition=1, mood="calm", trusted="no"):
        """Writes a variant of probe.c, and returns its section. A name has five letters."""
        code = (BUILD / "tests/service/.libs/probe.so").read_bytes()
        for old, new in (("alpha", name), ("edition:1", f"edition:{edition}"),
                         ("mood:calm", f"mood:{mood}")):
            self.assertEqual(len(old), len(new))
            code = code.replace(f"{old}\0".encode(), f"{new}\0".encode())
        (self.folder / f"{name}.so").write_bytes(code)
        return f"[plugin {name}]\npath = {name}.so\ntrusted = {trusted}\n"

    def launch(self, text, *flags, launcher=(), **options):
        self.write(text)
        self.daemon = self.start(*launcher, DAEMON, "--config", self.config, *flags, **options)
        self.addCleanup(self.stop_if_running, self.daemon)
        return self.daemon

    def stop_if_running(self, daemon):
        if daemon.returncode is None:
            self.manager.close()  # a full queue would block the daemon
            self.stop_daemon(daemon)

    def serve(self, text, *flags, **options):
        """Starts the daemon, and returns a client."""
        self.launch(text, *flags, **options)
        self.hear("READY")
        return self.connect()

    def connect(self, path=None, rings=False, hello=True):
        client = wire.Client(str(path or self.socket))
        self.addCleanup(client.close)
        if hello:
            client.hello(rings)
        return client

    def message(self):
        return dict(line.split("=", 1) for line in self.manager.recv(4096).decode().split("\n"))

    def hear(self, key, start=""):
        """Returns the next message to the manager whose `key` begins with `start`."""
        while True:
            message = self.message()
            if key in message and message[key].startswith(start):
                return message

    def reload(self, text=None):
        """Returns the status afterwards."""
        if text is not None:
            self.write(text)
        self.daemon.send_signal(signal.SIGHUP)
        self.hear("RELOADING")
        return self.hear("READY")["STATUS"]

    def log(self):
        return self.read_line(self.daemon.stderr)

    def reach_gate(self):
        """Waits until code is at the gate. Closing the result lets it pass."""
        signal.alarm(DEADLINE)
        gate = open(self.gate, "wb")
        signal.alarm(0)
        self.addCleanup(gate.close)
        return gate

    def submit(self, client, kernel, **fields):
        outcome = client.handle()
        client.call(submit=pb.Submit(kernel=client.kernel(kernel.encode()), outcome=outcome,
                                     **fields))
        return outcome

    def result(self, client, kernel, args=b""):
        settled = client.wait(self.submit(client, kernel, args=args))
        self.assertEqual(settled.state, pb.DONE, settled.error)
        return settled.result

    def who(self, client, plugin="alpha"):
        """The plugin's edition, and the process in which it runs."""
        return struct.unpack("=2i", self.result(client, f"{plugin}.who"))

    def limits(self, client):
        return {each.name.decode(): each.value for each in client.call(limits=pb.Empty()).limits}

    def status(self, client):
        return client.call(status=pb.Empty()).status
