"""Transfers and kernels that use the program's controlling terminal, under a real shell."""
import os
import signal
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "cli"))

from harness import BUILD, CLI, DAEMON, DEADLINE, Case, main  # noqa: E402
from terminal import Terminal  # noqa: E402

COPY = f"'{BUILD}/examples/io/trickle' 100 0"
KERNEL = f"'{CLI}' run --plugin '{BUILD}/tests/io/.libs/kernels.so' streams.copy_line"
PRIVATE = f"'{CLI}' with-daemon --"
SERVE = f"'{DAEMON}' --config=/dev/null --drain=0"


class JobControl(Case):
    def start_shell(self, script, **options):
        """Each command gets a process group, and the terminal stops background writers."""
        terminal = Terminal(self, "bash", "-m", "-c", f"stty tostop -echo; echo set; {script}",
                            **options)
        self.addCleanup(self.end_session, terminal.process.pid)
        terminal.expect(b"set\r\n")
        return terminal

    def end_session(self, session):
        """A test that fails would leave the shell's jobs behind."""
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            try:
                if os.getsid(pid) == session:
                    os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass

    def assert_copies(self, terminal, line):
        terminal.type(line + b"\n")
        self.assertEqual(terminal.expect(b"\n"), line + b"\r\n")

    def test_private_daemon_reads_and_writes_the_terminal(self):
        for redirection in "", "</dev/tty >/dev/tty":
            terminal = self.start_shell(f"{PRIVATE} {COPY} {redirection}; exit $?")
            self.assert_copies(terminal, b"one")
            terminal.type(b"\x04")
            self.assertEqual(terminal.finish(), "")

    def test_daemon_in_the_background_of_the_same_shell(self):
        ready = self.folder / "ready"
        os.mkfifo(ready)
        terminal = self.start_shell(f"{SERVE} --ready-fd 3 3>{ready} & read <{ready}; "
                                    f"{COPY}; kill $!; wait $!")
        self.assert_copies(terminal, b"one")
        terminal.type(b"\x04")
        terminal.finish()

    def test_daemon_in_the_foreground_stops_at_ctrl_c(self):
        for script in f"{SERVE}; exit $?", f"exec {SERVE}":
            terminal = self.start_shell(script)
            terminal.expect(b"listen")
            terminal.type(b"\x03")
            terminal.finish()
            self.assertFalse(self.socket.exists())

    def test_kernel_reads_and_writes_the_terminal(self):
        terminal = self.start_shell(f"{PRIVATE} {KERNEL}; exit $?")
        self.assert_copies(terminal, b"one")
        terminal.finish()

    def await_read(self, *causes):
        """Returns the first of these that `why` says of the pending read."""
        deadline = time.monotonic() + DEADLINE
        while time.monotonic() < deadline:
            ids = self.succeed(CLI, "jobs", "--ids", "--kernel=builtin.read", "--state=pending")
            why = self.succeed(CLI, "why", ids.strip()) if ids else "no read"
            for cause in causes:
                if cause in why:
                    return cause
        self.fail(why)

    def test_input_after_ctrl_z_is_left_to_the_shell(self):
        self.start_daemon()
        for redirection in "", "</dev/tty":
            gate, opener = os.pipe()
            self.addCleanup(os.close, gate)
            self.addCleanup(os.close, opener)
            terminal = self.start_shell(
                f"{COPY} {redirection}; echo stopped; read -u {gate}; "
                'read line; echo "the shell got $line"; fg >/dev/null', pass_fds=[gate])
            self.assert_copies(terminal, b"one")
            self.await_read("readable")
            terminal.type(b"\x1a")
            terminal.expect(b"stopped\r\n")
            terminal.type(b"two\n")
            self.assertEqual(self.await_read("timer", "no read"), "timer")
            os.write(opener, b"\n")
            terminal.expect(b"the shell got two\r\n")
            self.assert_copies(terminal, b"three")
            terminal.type(b"\x04")
            terminal.finish()


if __name__ == "__main__":
    main()
