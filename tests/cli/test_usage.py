"""The command line, and the exit codes that need no daemon."""
import re
import socket

from harness import CLI, DAEMON, DEADLINE, Case, main


class Usage(Case):
    def test_each_command_has_help_with_examples(self):
        overview = self.succeed(CLI, "--help")
        commands = re.findall(r"^  ([a-z-]+)  ", overview.split("Options:")[0], re.M)
        self.assertLessEqual({"jobs", "status", "with-daemon"}, set(commands))
        for command in commands:
            with self.subTest(command):
                text = self.succeed(CLI, command, "-h")
                self.assertIn(f"Examples:\n  phalanstery {command}", text)

    def test_version_is_the_daemons(self):
        version = self.ask("--version")["version"]
        self.assertRegex(version, r"^\d+\.\d+\.\d+$")
        self.assertEqual(self.succeed(CLI, "--version"), f"phalanstery {version}\n")
        self.assertIn(version, self.succeed(DAEMON, "--version"))

    def test_bad_usage_names_the_cause(self):
        for cause, *words in [
            ("command is missing",),
            ("unknown command 'stats'", "stats"),
            ("unknown option --colour", "--colour", "status"),
            ("unknown option --workers", "status", "--workers", "2"),
            ("unknown option -x", "jobs", "-xh"),
            ("--socket needs an argument", "status", "--socket"),
            ("--json=1: .* no argument", "status", "--json=1"),
            ("got 'all'", "jobs", "all"),
            ("needs COMMAND", "with-daemon"),
            ("needs COMMAND", "with-daemon", "--"),
            ("no --socket", "--socket", self.socket, "with-daemon", "true"),
        ]:
            with self.subTest(words):
                self.refuse(2, cause, CLI, *words)

    def test_errors_stay_text(self):
        errors = self.refuse(2, "unknown", CLI, b"\x1b[2J\n\xc2\x9b\xff\xc3\xa9\xe2\x82")
        self.assertIn(r"'\x1b[2J\x0a\xc2\x9b\xffé\xe2\x82'", errors)

    def test_missing_daemon(self):
        for command in "status", "jobs":
            self.refuse(7, re.escape(str(self.socket)), CLI, command)

    def test_socket_path_too_long(self):
        self.refuse(7, "long|107", CLI, "status", "--socket", self.folder / ("x" * 108))

    def test_daemon_that_hangs_up(self):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.settimeout(DEADLINE)
            listener.bind(str(self.socket))
            listener.listen()
            command = self.start(CLI, "status")
            listener.accept()[0].close()
        self.assertRegex(self.finish(command, 7)[1], "^phalanstery: .+")

    def test_output_that_cannot_be_written(self):
        with open("/dev/full", "wb") as full:
            _, errors = self.finish(self.start(CLI, "--help", stdout=full), 9)
        self.assertIn("No space left", errors)


if __name__ == "__main__":
    main()
