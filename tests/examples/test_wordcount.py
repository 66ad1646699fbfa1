#!/usr/bin/env -S python3 -B
"""examples/wordcount against Python's own count, and against wc."""

import os
import random
import signal
import socket
import subprocess
from pathlib import Path

import harness

PIECE = 512 * 1024
STORE = 32 * 1024 * 1024


def counted(*texts):
    lines = sum(text.count(b"\n") for text in texts)
    words = sum(len(text.split()) for text in texts)
    return f"{lines} {words} {sum(map(len, texts))}\n"


class Wordcount(harness.ProgramTest):
    program = "examples/wordcount/wordcount"

    def files(self, *texts):
        for number, text in enumerate(texts):
            (self.folder / f"file {number}").write_bytes(text)
        return [f"file {number}" for number in range(len(texts))]

    def check(self, *texts, options=()):
        self.assertEqual(self.output(self.start(*options, *self.files(*texts))), counted(*texts))

    def wc(self, *names, **options):
        """Its status and last line. It differs on words that have no printable character."""
        result = subprocess.run(["wc", *names], cwd=self.folder, capture_output=True, text=True,
                                env={**os.environ, "LC_ALL": "C"}, **options)
        return result.returncode, " ".join(result.stdout.splitlines()[-1].split()[:3]) + "\n"

    def start_on_open_pipe(self, text):
        """Returns once the process is reading, since the text is larger than a pipe holds."""
        process = self.start()
        process.stdin.write(text)
        process.stdin.flush()
        return process

    def assert_nothing_is_left(self):
        while harness.status_when_alone()["values"] > 0:
            pass

    def test_short_texts(self):
        for text in b"", b"\n", b"no newline", b" a\tb\nc\vd\fe\rf \r\n", b"\0 \x1c \x85 \xc2\xa0":
            with self.subTest(text=text):
                self.check(text)

    def test_text_counts_as_in_wc(self):
        dice = random.Random(2)
        letters = bytes(dice.choices(b"abcdefgh.,  \t\n", k=256))
        sizes = 0, 1, 127, 128, 129, 130, 40_001, PIECE, 9 * PIECE + 77
        names = self.files(*(dice.randbytes(size).translate(letters) for size in sizes))
        self.assertEqual((0, self.output(self.start(*names))), self.wc(*names))

    def test_every_byte_between_two_letters(self):
        self.check(b"".join(b"a%cz " % byte for byte in range(256)))

    def test_piece_borders(self):
        for before, after in (b"a", b"b"), (b"a", b" "), (b"\n", b"b"), (b" ", b"\n"), (b"a", b""):
            with self.subTest(before=before, after=after):
                self.check(b"-" * (PIECE - 1) + before + after)

    def test_one_word_of_many_pieces(self):
        self.check(b"w" * (5 * PIECE + 1))

    def test_words_end_with_their_file(self):
        self.check(b"one", b"", b"two", options=["-p", 1])

    def test_binary_files_among_processes(self):
        dice = random.Random(1)
        texts = [dice.randbytes(size) for size in (3 * PIECE + 5, 0, 1, PIECE, 70_000, PIECE - 1)]
        for processes in 1, 2, 5, 200:
            with self.subTest(processes=processes):
                self.check(*texts, options=["-p", processes])

    def test_file_larger_than_the_store(self):
        self.check(bytes(STORE + PIECE) + b" end\n")

    def test_standard_input(self):
        for text in b"", b"two words", b"seven bytes " * (PIECE // 4):
            with self.subTest(size=len(text)):
                self.assertEqual((0, self.output(self.start(), text)), self.wc(input=text.decode()))

    def test_standard_input_counts_once_from_its_position(self):
        text = b"skipped " + b"word\n" * PIECE
        (name,) = self.files(text)
        with open(self.folder / name, "rb", buffering=0) as file:
            file.seek(8)
            process = self.start("-", name, "-", stdin=file)
        self.assertEqual(self.output(process), counted(text[8:], text))

    def test_terminal_needs_one_end_of_file(self):
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, b"two lines\nof it\n\x04")
        self.assertEqual(self.output(self.start(stdin=terminal)), "2 4 16\n")

    def test_pipe_that_is_named_twice(self):
        text = b"a_long_word_that_straddles_reads\n" * 50_000
        process = self.start("-p", 3, "/dev/stdin", "-", *self.files(b"a file\n"))
        self.assertEqual(self.output(process, text), counted(text, b"a file\n"))

    def test_named_pipe(self):
        os.mkfifo(self.folder / "pipe")
        process = self.start("pipe")
        (self.folder / "pipe").write_bytes(b"through a\npipe")
        self.assertEqual(self.output(process), "1 3 14\n")

    def test_runs_at_once_do_not_mix(self):
        texts = [b"first run\n" * PIECE, b"2 " * PIECE]
        processes = [self.start_on_open_pipe(text) for text in texts]
        self.assertEqual([self.output(process) for process in processes], list(map(counted, texts)))
        self.assert_nothing_is_left()

    def test_unreadable_files(self):
        text = b"some words\n" * (PIECE // 8)
        good = self.files(text)
        (self.folder / "folder").mkdir()
        with socket.socket(socket.AF_UNIX) as unopenable:  # even for root
            unopenable.bind(str(self.folder / "socket"))
        for name, cause in [("missing", "missing: No such file"),
                            ("folder", "folder: the descriptor is a directory"),
                            ("socket", "socket: No such device"),
                            ("/proc/self/mem", "Input/output error"),  # opens, and fails to read
                            ("\x1b[2J\n", r"\x1b[2J\x0a: No such file")]:
            with self.subTest(name=name):
                names = [*good, name, *good]
                output = self.assert_fails(self.start("-p", 1, *names), 1, cause)
                self.assertEqual((1, output), self.wc(*names))
        self.assert_nothing_is_left()

    def test_long_file_that_cannot_be_read_gets_one_complaint(self):
        (name,) = self.files(b"word " * PIECE)
        with open(self.folder / name, "ab") as only_for_writing:
            process = self.start(stdin=only_for_writing)
        output, errors = process.communicate()
        self.assertEqual((process.returncode, output), (1, b"0 0 0\n"))
        self.assertRegex(errors, rb"\Awordcount: -: .*reading.*\n\Z")

    def test_closed_standard_input(self):
        process = self.start(preexec_fn=lambda: os.close(0))
        self.assert_fails(process, 1, "-: Bad file descriptor")

    def test_death_of_one_process_ends_another_that_waits_for_input(self):
        with open(self.folder / "endless", "wb") as holes:
            holes.truncate(1 << 40)
        process = self.start("-p", 2, "-", "endless")
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while len(pids := children.read_text().split()) < 2:
            pass
        os.kill(int(pids[1]), signal.SIGKILL)
        process.wait()
        self.assertEqual(self.assert_fails(process, 1, "ended by signal 9"), "")
        self.assert_nothing_is_left()

    def test_terminated_run_leaves_nothing(self):
        process = self.start_on_open_pipe(bytes(2 * PIECE))
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assert_nothing_is_left()

    def test_no_daemon(self):
        environment = {**os.environ, "PHALANSTERY_SOCKET": str(self.folder / "nobody")}
        self.assert_fails(self.start("/dev/null", env=environment), 1, "nobody")

    def test_usage_errors(self):
        self.assert_usage_errors(
            (["-p"], "usage"), (["-x", "/dev/null"], "usage"),
            *((["-p", bad, "/dev/null"], "PROCESSES") for bad in (0, -1, "", "2x", 257, 2**64 + 1)))


harness.main("--limit", f"store={STORE}")
