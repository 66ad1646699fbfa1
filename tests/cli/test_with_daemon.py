"""with-daemon: exit codes, signals, and that it leaves nothing behind."""
import json
import os
import shutil
import signal
import sys
from pathlib import Path

from harness import BUILD, CLI, Case, main
from terminal import take_terminal

# Prints the daemon's pid, and then the name of each signal. At SIGUSR2, if the daemon still
# answers, it exits with 42.
LISTENER = """
import json, signal, subprocess, sys
def status():
    return json.loads(subprocess.check_output([sys.argv[1], "status", "--json"]))
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print(status()["pid"], flush=True)
while (got := signal.sigwait(signal.valid_signals() - {signal.SIGCHLD})) != signal.SIGUSR2:
    print(got.name, flush=True)
status()
sys.exit(42)
"""


class WithDaemon(Case):
    def status_inside(self, *options):
        return json.loads(self.succeed(CLI, "with-daemon", *options, CLI, "status", "--json"))

    def assert_nothing_left(self, pid=None):
        self.assertEqual(list(self.folder.glob("phalanstery-*")), [])
        if pid:
            self.assertRaises(ProcessLookupError, os.kill, pid, 0)

    def start_listener(self, preexec_fn=None, **options):
        process = self.start(CLI, "with-daemon", "--", sys.executable, "-c", LISTENER, CLI,
                             preexec_fn=preexec_fn, **options)
        return process, int(self.read_line(process.stdout))

    def finish_listener(self, process, daemon):
        process.send_signal(signal.SIGUSR2)
        self.assertEqual(self.finish(process, 42), ("", ""))
        self.assert_nothing_left(daemon)

    def start_cat(self):
        """Returns with-daemon, whose command runs until its input ends, and the daemon's pid."""
        script = '"$0" status | grep ^pid; exec cat'
        process = self.start(CLI, "with-daemon", "sh", "-c", script, CLI)
        return process, int(self.read_line(process.stdout).split()[1])

    def test_daemon_is_private_and_gone_afterwards(self):
        status = self.status_inside("--")
        self.assertEqual(Path(status["socket"]).parent.parent, self.folder)
        self.assert_nothing_left(status["pid"])
        script = 'stat -c %a "${PHALANSTERY_SOCKET%/*}"'
        self.assertEqual(self.succeed(CLI, "with-daemon", "sh", "-c", script), "700\n")

    def test_options_reach_the_daemon(self):
        status = self.status_inside("--workers", "3", "--limit=store=32M")
        self.assertEqual((status["workers"], status["store_capacity"]), (3, 32 << 20))
        self.assertEqual(self.status_inside("--scheduler", "debug:7")["scheduler"], "debug:7")

    def test_only_a_configuration_that_is_named_is_read(self):
        self.env["XDG_CONFIG_HOME"] = str(self.folder)
        file = self.folder / "phalansteryd.conf"
        file.write_text("[limits]\nstore = 32M\n")
        self.assertNotEqual(self.status_inside()["store_capacity"], 32 << 20)
        self.assertEqual(self.status_inside("--config", file)["store_capacity"], 32 << 20)

    def start_detaching(self, code=0, *options):
        """Returns with-daemon, whose command leaves a job that waits for ever."""
        script = f'"$0" submit std.sleep ms=4000000000; exit {code}'
        return self.start(CLI, "with-daemon", *options, "sh", "-c", script, CLI)

    def test_it_waits_for_detached_jobs(self):
        script = 'echo "$PHALANSTERY_SOCKET"; "$0" submit std.sleep ms=4000000000'
        process = self.start(CLI, "with-daemon", "--drain=1d", "sh", "-c", script, CLI)
        socket, job = self.read_line(process.stdout), self.read_line(process.stdout)
        self.assertIn("waiting up to 86400 s for 1 detached job", self.read_line(process.stderr))
        self.succeed(CLI, "--socket", socket, "cancel", job)
        self.assertEqual(self.finish(process), (
            "", f"phalansteryd: nobody saw that the detached job {job.strip()} (std.sleep) was "
            "canceled: canceled by a client\n"))
        self.assert_nothing_left()

    def test_a_canceled_job_turns_success_into_3(self):
        for drain in "0", "10ms":
            for code, expected in (0, 3), (42, 42):
                errors = self.finish(self.start_detaching(code, "--drain", drain), expected)[1]
                self.assertIn("canceling 1 detached job that did not finish within", errors)
                self.assert_nothing_left()

    def test_a_signal_ends_the_wait(self):
        process = self.start_detaching(0, "--drain=1d")
        self.assertIn("waiting up to", self.read_line(process.stderr))
        process.send_signal(signal.SIGINT)
        self.assertIn("did not finish before the signal", self.finish(process, 3)[1])

    def test_a_signal_that_ends_the_command_leaves_no_wait(self):
        script = '"$0" submit std.sleep ms=4000000000; exec cat'
        process = self.start(CLI, "with-daemon", "--drain=1d", "sh", "-c", script, CLI)
        self.read_line(process.stdout)
        process.terminate()
        self.await_readable(process.stdout)
        self.assertIn("canceling 1 detached", self.finish(process, 128 + signal.SIGTERM)[1])

    def test_a_daemon_that_dies_during_the_wait_is_no_success(self):
        script = '"$0" status | grep ^pid; "$0" submit std.sleep ms=4000000000'
        process = self.start(CLI, "with-daemon", "--drain=1d", "sh", "-c", script, CLI)
        daemon = int(self.read_line(process.stdout).split()[1])
        self.assertIn("waiting up to", self.read_line(process.stderr))
        os.kill(daemon, signal.SIGKILL)
        self.assertRegex(self.finish(process, 3)[1], "phalansteryd .* Killed")

    def test_a_detached_job_that_fails_is_reported(self):
        process = self.start(CLI, "with-daemon", CLI, "submit", "std.fail", "message=unheard")
        self.assertRegex(self.finish(process)[1], "nobody saw that the detached job .* unheard")

    def test_bad_option_of_the_daemon(self):
        self.refuse(2, "workers", CLI, "with-daemon", "--workers", "many", "echo", "ran")
        self.assert_nothing_left()

    def test_arguments_and_streams_pass_unchanged(self):
        words = ["--help", "--", "", "a b", "-h"]
        output = self.succeed(CLI, "with-daemon", "printf", r"%s\n", *words)
        self.assertEqual(output.splitlines(), words)
        process = self.start(CLI, "with-daemon", "--", "sh", "-c", "cat; echo err >&2")
        self.assertEqual(self.finish(process, feed=b"in"), ("in", "err\n"))

    def test_command_inherits_no_descriptor_and_no_blocked_signal(self):
        for words in ("ls", "/proc/self/fd"), ("grep", "SigBlk", "/proc/self/status"):
            self.assertEqual(self.succeed(CLI, "with-daemon", *words), self.succeed(*words))

    def test_exit_codes(self):
        (self.folder / "data").write_text("no program")
        for code, cause, *words in [
            (3, "^$", "sh", "-c", "exit 3"),
            (255, "^$", "sh", "-c", "exit 255"),
            (128 + signal.SIGKILL, "^$", "sh", "-c", "kill -9 $$"),
            (126, "data: Permission denied", self.folder / "data"),
            (127, "absent: No such file", self.folder / "absent"),
        ]:
            with self.subTest(code):
                self.refuse(code, cause, CLI, "with-daemon", "--", *words)
                self.assert_nothing_left()

    def test_tmpdir_at_and_past_the_limit_of_a_socket_path(self):
        room = 107 - len(f"{self.folder}//phalanstery-XXXXXX/socket")
        for length, used in (room, True), (room + 1, False):
            root = self.folder / ("x" * length)
            root.mkdir()
            self.env["TMPDIR"] = str(root)
            folder = Path(self.status_inside()["socket"]).parent
            self.assertEqual(folder.parent, root if used else Path("/tmp"))
            self.assertFalse(folder.exists())

    def test_tmpdir_that_is_missing(self):
        self.env["TMPDIR"] = str(self.folder / "absent")
        self.refuse(7, "absent: No such file", CLI, "with-daemon", "true")

    def test_finds_the_daemon_beside_itself_or_in_path(self):
        self.env["PATH"] = str(self.folder / "x")
        words = shutil.copy(CLI, self.folder), "with-daemon", "/bin/echo", "ran"
        self.refuse(7, "cannot run phalansteryd", *words)
        self.assert_nothing_left()
        (self.folder / "x").mkdir()
        daemon = self.folder / "x/phalansteryd"
        daemon.symlink_to(BUILD / "daemon/phalansteryd")
        self.assertEqual(self.succeed(*words), "ran\n")
        daemon.rename(self.folder / "phalansteryd")
        self.assertEqual(self.succeed(*words), "ran\n")

    def test_signals_reach_the_command_and_spare_the_daemon(self):
        process, daemon = self.start_listener()
        for name in "SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGALRM":
            process.send_signal(signal.Signals[name])
            self.assertEqual(self.read_line(process.stdout), name)
        self.finish_listener(process, daemon)

    def test_ignored_signal_stays_ignored(self):
        process, daemon = self.start_listener(lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        process.send_signal(signal.SIGHUP)
        self.finish_listener(process, daemon)

    def test_ctrl_c_reaches_the_command_once_and_spares_the_daemon(self):
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        process, daemon = self.start_listener(take_terminal, stdin=terminal, start_new_session=True)
        # While with-daemon is stopped, a second SIGINT from it cannot merge with the first.
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        os.write(keyboard, b"\x03")
        self.assertEqual(self.read_line(process.stdout), "SIGINT")
        process.send_signal(signal.SIGCONT)
        self.finish_listener(process, daemon)

    def test_signal_that_ends_the_command(self):
        process, daemon = self.start_cat()
        process.terminate()
        self.await_readable(process.stdout)
        self.finish(process, 128 + signal.SIGTERM)
        self.assert_nothing_left(daemon)

    def test_daemon_does_not_outlive_a_kill(self):
        process, daemon = self.start_cat()
        ended = os.pidfd_open(daemon)
        self.addCleanup(os.close, ended)
        process.kill()
        self.await_readable(ended)
        self.assertEqual(list(self.folder.glob("*/*")), [])

    def test_daemon_that_is_killed_is_reported(self):
        process, daemon = self.start_cat()
        os.kill(daemon, signal.SIGKILL)
        self.assertRegex(self.finish(process)[1], "phalansteryd .* Killed")
        self.assert_nothing_left(daemon)


if __name__ == "__main__":
    main()
