"""Socket activation, and what the daemon tells a service manager."""
import os
import signal
import socket
import time
from pathlib import Path

from rig import CLI, Refused, ServiceCase, main, pb


class Activation(ServiceCase):
    def pass_sockets(self, *sockets):
        """As a manager does that keeps them."""
        moves = " ".join(f"{3 + index}<&{each.fileno()}" for index, each in enumerate(sockets))
        script = f'LISTEN_PID=$$ LISTEN_FDS={len(sockets)} exec "$@" {moves}'
        return self.launch(self.plugin(), launcher=("bash", "-c", script, "bash"),
                           pass_fds=[each.fileno() for each in sockets])

    def bound(self, name, kind=socket.SOCK_STREAM, listens=True):
        made = socket.socket(socket.AF_UNIX, kind)
        self.addCleanup(made.close)
        made.bind(str(self.folder / name))
        if listens:
            made.listen()
        return made

    def test_the_first_client_starts_it_and_hosts_inherit_nothing(self):
        path = self.folder / "passed"
        self.env["WATCHDOG_USEC"] = "1000000000"
        kept = [f"--setenv={name}" for name in self.env]
        daemon = self.launch(self.plugin(), launcher=("systemd-socket-activate", "-l", path, *kept))
        self.assertIn(f"Listening on {path}", self.log())
        client = self.connect(path)
        self.assertEqual(self.status(client).pid, daemon.pid)
        self.assertIn(f"Listening on {path} with", self.hear("READY")["STATUS"])
        self.assertFalse(self.socket.exists())

        names = ("PROBE_GATE", "LISTEN_FDS", "LISTEN_PID", "LISTEN_FDNAMES", "NOTIFY_SOCKET",
                 "WATCHDOG_USEC")
        seen = [self.result(client, "alpha.has_variable", f"{name}\0".encode()) for name in names]
        self.assertEqual(b"".join(seen), b"ynnnnn")
        held = [os.readlink(fd) for fd in Path(f"/proc/{self.who(client)[1]}/fd").iterdir()]
        self.assertNotIn(os.readlink(f"/proc/{daemon.pid}/fd/3"), held)

        daemon.terminate()
        self.assertNotIn("phalansteryd: ", self.finish(daemon)[1])
        self.assertTrue(path.is_socket())
        self.assertFalse(Path(f"{path}.lock").exists())

    def test_during_a_drain_new_work_waits_for_the_next_daemon_and_inspection_does_not(self):
        listener = self.bound("socket")
        old = self.pass_sockets(listener)
        client = self.connect()
        job = self.submit(client, "alpha.gate")
        with self.reach_gate():
            old.terminate()
            self.hear("STOPPING")
            late = self.start(CLI, "run", "alpha.who")
            with self.assertRaisesRegex(Refused, "connect again when it has closed"):
                self.connect()
            while late.pid not in (each.pid for each in client.call(sessions=pb.Empty()).sessions):
                os.sched_yield()
            self.assertEqual(self.ask("status")["pid"], old.pid)
        self.assertEqual(client.wait(job).state, pb.DONE)
        client.close()
        self.assertEqual(self.finish(old), ("", ""))
        self.pass_sockets(listener)
        self.assertRegex(self.finish(late)[0], "^01000000")

    def test_it_takes_one_listening_unix_stream_socket(self):
        for sockets, cause in (([self.bound("a"), self.bound("b")], "passed 2 sockets"),
                               ([self.bound("c", listens=False)], "not a listening Unix stream"),
                               ([self.bound("d", socket.SOCK_SEQPACKET)], "ListenStream"),
                               ([self.bound("e", socket.SOCK_DGRAM, False)], "ListenStream")):
            with self.subTest(cause):
                self.assertIn(cause, self.finish(self.pass_sockets(*sockets), 1)[1])
        self.assertFalse(self.socket.exists())

    def test_sockets_for_another_process_are_ignored(self):
        self.env.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS="1")
        self.assertEqual(self.status(self.serve("")).pid, self.daemon.pid)


class Notification(ServiceCase):
    def test_the_messages_of_a_whole_life(self):
        listening = {"READY": "1", "STATUS": f"Listening on {self.socket} with 2 workers"}
        self.launch("[daemon]\nworkers = 2\nstart-timeout = 200\n" + self.plugin(mood="wait"))
        with self.reach_gate():
            self.assertEqual(self.message(), {"STATUS": "Loading the plugin alpha"})
            self.assertEqual(self.message(), {"EXTEND_TIMEOUT_USEC": "205000000"})
            early = self.connect(hello=False)
            self.assertRaises(BlockingIOError, os.read, self.manager.fileno(), 1)
        self.assertEqual(self.message(), listening)
        early.hello()
        self.assertEqual(self.who(early)[0], 1)

        before = time.monotonic_ns() // 1000
        self.daemon.send_signal(signal.SIGHUP)
        reloading = self.message()
        self.assertTrue(before <= int(reloading.pop("MONOTONIC_USEC")) <= time.monotonic() * 1e6)
        self.assertEqual(reloading, {"RELOADING": "1", "STATUS": f"Reloading {self.config}"})
        self.assertEqual(self.message(), listening)

        self.daemon.terminate()
        self.assertEqual(self.message(), {"STOPPING": "1", "STATUS": "Stopping"})
        self.assertEqual(self.message(), {"EXTEND_TIMEOUT_USEC": "50000000"})
        self.assertEqual(self.finish(self.daemon), ("", ""))

    def test_a_stop_ends_a_start(self):
        self.launch(self.plugin(mood="wait"))
        self.reach_gate()
        self.stop_daemon(self.daemon)
        self.assertFalse(self.socket.exists())

    def test_a_status_is_one_short_line_of_text(self):
        self.config = self.folder / "x\nMAINPID=1\x1b"
        self.serve("")
        self.write(b"[plugin a]\npath = " + b"\xff/" * 2000)
        self.daemon.send_signal(signal.SIGHUP)
        self.assertEqual(self.message()["STATUS"], rf"Reloading {self.folder}/x\x0aMAINPID=1\x1b")
        self.assertLessEqual(len(self.hear("READY")["STATUS"]), 2048)
        self.assertIn("the reload failed", self.log())

    def test_the_watchdog_is_fed_while_workers_are_stuck_and_while_draining(self):
        self.env["WATCHDOG_USEC"] = "60000"
        client = self.serve("[daemon]\nworkers = 1\n" + self.plugin(trusted="yes"))
        job = self.submit(client, "alpha.gate")
        with self.reach_gate():
            self.assertEqual(self.hear("WATCHDOG"), {"WATCHDOG": "1"})
            self.daemon.terminate()
            self.hear("STATUS", "Draining")
            for _ in range(3):
                self.hear("WATCHDOG")
        self.manager.close()
        self.assertEqual(client.wait(job).state, pb.DONE)
        client.close()

    def test_a_watchdog_for_another_process_is_not_fed(self):
        self.env.update(WATCHDOG_USEC="1", WATCHDOG_PID=str(os.getpid()))
        self.launch("")
        self.assertIn("READY", self.message())
        self.status(self.connect())
        self.daemon.terminate()
        self.assertIn("STOPPING", self.message())


if __name__ == "__main__":
    main()
