"""The daemon, the command and hosts when descriptors 0, 1 and 2 are closed."""
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "cli"))

from harness import BUILD, CLI, DAEMON, Case, main  # noqa: E402

CLOSED = "sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"
EXPECT_CLOSED = "run", "--plugin", BUILD / "tests/io/.libs/kernels.so", "streams.expect_closed"


class ClosedStreams(Case):
    def assert_keeps_nothing_at(self, pid, *fds):
        for fd in fds:
            self.assertEqual(os.readlink(f"/proc/{pid}/fd/{fd}"), "/dev/null")

    def test_daemon(self):
        daemon = self.start_daemon(launcher=CLOSED)
        self.assert_keeps_nothing_at(daemon.pid, 0, 1, 2)
        self.succeed(CLI, *EXPECT_CLOSED, "--trusted")

    def test_daemon_that_closes_its_output_to_say_that_it_is_ready(self):
        daemon = self.start(DAEMON, "--config=/dev/null", "--drain=0", "--ready-fd=1")
        self.await_readable(daemon.stdout)
        self.assertEqual(daemon.stdout.read(), b"\n")
        self.succeed(CLI, "status")
        self.assert_keeps_nothing_at(daemon.pid, 1)
        self.stop_daemon(daemon)

    def test_host_of_a_program_with_closed_streams(self):
        self.start_daemon()
        self.succeed(*CLOSED, CLI, *EXPECT_CLOSED)

    def test_host_that_closes_its_own(self):
        self.start_daemon()
        self.succeed(BUILD / "tests/io/closing_host")

    def test_command_that_runs_a_program_passes_them_on_closed(self):
        script = ('for n in 0 1 2; do test ! -e /proc/$$/fd/$n || exit 1; done; '
                  'readlink /proc/$PPID/fd/[012] >"$0" && "$1" status >/dev/null')
        links = self.folder / "links"
        self.start_daemon()
        for command in ["with-daemon"], ["trace", "-o", self.folder / "trace.json"]:
            with self.subTest(command[0]):
                self.succeed(*CLOSED, CLI, *command, "--", "sh", "-c", script, links, CLI)
                self.assertEqual(links.read_text().split(), ["/dev/null"] * 3)

    def test_output_to_a_closed_stream_is_an_error(self):
        self.start_daemon()
        self.refuse(9, "cannot write the output", "sh", "-c", '"$0" status >&-', CLI)


if __name__ == "__main__":
    main()
