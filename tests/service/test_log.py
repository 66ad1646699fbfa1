"""The log in a journal, on a terminal and in a pipe."""
import os
import pty
import signal

from rig import BUILD, ServiceCase, main, pb

DETOUR = BUILD / "tests/service/.libs/detour.so"


class Journal(ServiceCase):
    def setUp(self):
        super().setUp()
        self.assertTrue(DETOUR.is_file())
        self.journal = self.datagram_socket("journal")
        reader, self.stream = os.pipe()
        self.plain = open(reader, "rb", buffering=0)
        self.addCleanup(self.plain.close)
        self.addCleanup(os.close, self.stream)
        identity = os.fstat(self.stream)
        self.env.update(LD_PRELOAD=str(DETOUR), DETOUR_JOURNAL=self.journal.getsockname(),
                        JOURNAL_STREAM=f"{identity.st_dev}:{identity.st_ino}")
        self.add_options("ASAN_OPTIONS", "verify_asan_link_order=0")

    def add_options(self, variable, options):
        self.env[variable] = f"{self.env.get(variable, '')}:{options}"

    def entry(self):
        fields = dict(line.split("=", 1) for line in self.journal.recv(65536).decode().splitlines())
        self.assertEqual(fields.pop("SYSLOG_IDENTIFIER"), "phalansteryd")
        return fields

    def test_entries_have_priorities_and_fields(self):
        client = self.serve("[daemon]\nlong-step = 0.01\n" + self.plugin(trusted="yes"),
                            stderr=self.stream)
        self.assertEqual(self.entry(), {
            "MESSAGE": f"loaded the trusted plugin alpha from {self.folder}/alpha.so",
            "PRIORITY": "6", "PHALANSTERY_PLUGIN": "alpha"})
        self.assertIn(f"listening on {self.socket}", self.entry()["MESSAGE"])

        job = self.submit(client, "alpha.fail_behind_gate", args=b"a\nPRIORITY=0\x1b[2J\xff")
        number = client.call(outcome_id=pb.Handle(handle=job)).number
        with self.reach_gate():
            long_step = self.entry()
            client.call(cancel=pb.Cancel(handle=job))
        late = self.entry()
        self.assertIn("for over 0.01 s", long_step.pop("MESSAGE"))
        self.assertIn(r"final: a\x0aPRIORITY=0\x1b[2J\xff", late.pop("MESSAGE"))
        for entry in long_step, late:
            self.assertEqual(entry, {"PRIORITY": "4", "PHALANSTERY_JOB": f"{number:016x}",
                                     "PHALANSTERY_KERNEL": "alpha.fail_behind_gate",
                                     "PHALANSTERY_PLUGIN": "alpha"})

        self.reload("nonsense")
        self.assertEqual(self.entry()["PRIORITY"], "3")
        self.stop_daemon(self.daemon)
        self.assertEqual(self.entry(), {"MESSAGE": "stopping", "PRIORITY": "6"})
        os.set_blocking(self.plain.fileno(), False)
        self.assertIsNone(self.plain.read())

    def test_a_crash_is_critical(self):
        self.add_options("ASAN_OPTIONS", "handle_abort=0")
        self.add_options("TSAN_OPTIONS", "handle_abort=0:report_signal_unsafe=0")
        client = self.serve(self.plugin(trusted="yes"), stderr=self.stream,
                            launcher=("prlimit", "--core=0"))
        client.submit(client.kernel(b"alpha.crash"), b"")
        self.assertRegex(self.read_line(self.plain), r"^<2>crashed with SIGABRT .* alpha\.crash")
        self.finish(self.daemon, -signal.SIGABRT)

    def test_an_inherited_variable_does_not_take_the_log_from_a_pipe(self):
        self.serve("")
        self.reload("nonsense")
        self.assertRegex(self.log(), "^phalansteryd: the reload failed")
        self.assertRaises(BlockingIOError, os.read, self.journal.fileno(), 1)


class Terminal(ServiceCase):
    def setUp(self):
        super().setUp()
        master, self.terminal = pty.openpty()
        self.screen = open(master, "rb", buffering=0)
        self.addCleanup(self.screen.close)
        self.addCleanup(os.close, self.terminal)

    def test_it_shows_what_is_no_trouble_too(self):
        self.serve("", stderr=self.terminal)
        self.assertRegex(self.read_line(self.screen), f"^phalansteryd: .* on {self.socket}$")
        self.daemon.send_signal(signal.SIGHUP)
        self.assertEqual(self.read_line(self.screen), f"phalansteryd: reloaded {self.config}")

    def test_but_not_for_a_program_that_waits_on_a_descriptor(self):
        self.serve("", "--ready-fd=1", stderr=self.terminal)
        self.assertEqual(self.read_line(self.daemon.stdout), "")
        self.reload("nonsense")
        self.assertIn("the reload failed", self.read_line(self.screen))


if __name__ == "__main__":
    main()
