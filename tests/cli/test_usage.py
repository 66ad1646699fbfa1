"""The command line, and the exit codes that need no daemon."""
import re
import socket

from harness import CLI, DAEMON, DEADLINE, Case, main


class Usage(Case):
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
            ("unknown option --n;", "run", "std.noop", "--n", "0"),
            ("unknown option --lab;", "run", "--lab=x", "std.noop"),
            ("unknown option --js;", "--js", "status"),
            ("unknown option -x", "jobs", "-xh"),
            ("--socket needs an argument", "status", "--socket"),
            ("--json=1: .* no argument", "status", "--json=1"),
            ("got 'all'", "jobs", "all"),
            ("needs COMMAND", "with-daemon"),
            ("needs COMMAND", "with-daemon", "--"),
            ("missing after value", "value"),
            ("unknown command 'value drop'", "value", "drop"),
            ("value get needs NAME", "value", "get"),
            ("takes only ID, but got '2'", "show", "1", "2"),
            ("'g' is not an id", "wait", "1", "g"),
            ("'-1' is not an id", "cancel", "--", "-1"),
            ("not an id", "result", "1" * 17),
            ("not an id", "log", ""),
            ("either ID... or --ended", "forget"),
            ("either ID... or --ended", "forget", "--ended", "1"),
            ("--timeout takes seconds", "wait", "1", "--timeout=-1"),
            ("--timeout takes seconds", "wait", "1", "--timeout=1e3"),
            ("--timeout takes seconds", "value", "get", "x", "--timeout=."),
            ("100 years", "run", "std.noop", "--timeout=99999d"),
            ("low, normal, high, and not 'urgent'", "run", "std.noop", "--priority=urgent"),
            ("--label takes up to 255", "submit", "std.noop", "--label", "x" * 256),
            ("1 to 255 bytes", "submit", "std.noop", "--write="),
            ("1 to 255 bytes", "value", "put", "x" * 256),
            ("cannot name it twice", "run", "std.copy", "--read=x", "--overwrite=x"),
            ("--trusted needs --plugin", "run", "std.noop", "--trusted"),
            ("two hex digits", "run", "std.noop", "--args=123"),
            ("do not go together", "run", "std.sleep", "ms=1", "--args=00"),
            ("--as takes one of", "result", "1", "--as=octal"),
            ("unknown option --as", "submit", "std.noop", "--as=int"),
            ("--state takes one of .* not 'sleepy'", "jobs", "--state=done,sleepy"),
            ("--state needs", "jobs", "--state="),
            ("no user named", "jobs", "--user=no such user"),
            ("--count takes a number from 1", "value", "watch", "x", "--count=0"),
            ("at least 0.01", "top", "--interval=0"),
            ("no --socket", "--socket", self.socket, "with-daemon", "true"),
        ]:
            with self.subTest(words):
                self.refuse(2, cause, CLI, *words)

    def test_errors_stay_text(self):
        errors = self.refuse(2, "unknown", CLI, b"\x1b[2J\n\xc2\x9b\xff\xc3\xa9\xe2\x82")
        self.assertIn(r"'\x1b[2J\x0a\xc2\x9b\xffé\xe2\x82'", errors)

    def test_missing_daemon(self):
        for words in "status", "top", "submit std.noop", "wait 1", "value put x", "plugin list":
            self.refuse(7, re.escape(str(self.socket)), CLI, *words.split())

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
