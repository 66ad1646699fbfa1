#!/usr/bin/env -S python3 -B
"""examples/wordcount against Python's own count."""

import os
import random
import signal
import socket

import harness

CHUNK = 512 * 1024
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

    def start_on_open_pipe(self, text):
        """Returns once the process is reading, since the text is larger than a pipe holds."""
        process = self.start("/dev/stdin")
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

    def test_every_byte_between_two_letters(self):
        self.check(b"".join(b"a%cz " % byte for byte in range(256)))

    def test_chunk_borders(self):
        for before, after in (b"a", b"b"), (b"a", b" "), (b"\n", b"b"), (b" ", b"\n"), (b"a", b""):
            with self.subTest(before=before, after=after):
                self.check(b"-" * (CHUNK - 1) + before + after)

    def test_one_word_of_many_chunks(self):
        self.check(b"w" * (5 * CHUNK + 1))

    def test_words_end_with_their_file(self):
        self.check(b"one", b"", b"two", options=["-p", 1])

    def test_binary_files_among_processes(self):
        dice = random.Random(1)
        texts = [dice.randbytes(size) for size in (3 * CHUNK + 5, 0, 1, CHUNK, 70_000, CHUNK - 1)]
        for processes in 1, 2, 5, 200:
            with self.subTest(processes=processes):
                self.check(*texts, options=["-p", processes])

    def test_file_larger_than_the_store(self):
        self.check(bytes(STORE + CHUNK) + b" end\n")

    def test_pipe_that_is_named_twice(self):
        text = b"a_long_word_that_straddles_reads\n" * 50_000
        process = self.start("-p", 3, "/dev/stdin", "/dev/stdin", *self.files(b"a file\n"))
        self.assertEqual(self.output(process, text), counted(text, b"a file\n"))

    def test_named_pipe(self):
        os.mkfifo(self.folder / "pipe")
        process = self.start("pipe")
        (self.folder / "pipe").write_bytes(b"through a\npipe")
        self.assertEqual(self.output(process), "1 3 14\n")

    def test_runs_at_once_do_not_mix(self):
        texts = [b"first run\n" * CHUNK, b"2 " * CHUNK]
        processes = [self.start_on_open_pipe(text) for text in texts]
        self.assertEqual([self.output(process) for process in processes], list(map(counted, texts)))
        self.assert_nothing_is_left()

    def test_unreadable_files(self):
        good = self.files(b"some words\n" * CHUNK)
        (self.folder / "folder").mkdir()
        with socket.socket(socket.AF_UNIX) as unopenable:  # even for root
            unopenable.bind(str(self.folder / "socket"))
        for name, cause in [("missing", "missing: No such file"),
                            ("folder", "folder: Is a directory"),
                            ("socket", "socket: No such device"),
                            ("\x1b[2J\n", r"\x1b[2J\x0a: No such file")]:
            with self.subTest(name=name):
                self.assertEqual(self.assert_fails(self.start(*good, name, *good), 1, cause), "")
        self.assert_nothing_is_left()

    def test_failure_ends_a_process_that_waits_for_input(self):
        # This is a regular file, so the second process gets it, and reading its start fails.
        process = self.start("-p", 2, "/dev/stdin", "/proc/self/mem")
        process.wait()
        self.assert_fails(process, 1, "/proc/self/mem: ")
        self.assert_nothing_is_left()

    def test_terminated_run_leaves_nothing(self):
        process = self.start_on_open_pipe(bytes(2 * CHUNK))
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assert_nothing_is_left()

    def test_no_daemon(self):
        environment = {**os.environ, "PHALANSTERY_SOCKET": str(self.folder / "nobody")}
        self.assert_fails(self.start("/dev/null", env=environment), 1, "nobody")

    def test_usage_errors(self):
        self.assert_usage_errors(
            ([], "usage"), (["-p", 2], "usage"), (["-p"], "usage"), (["-x", "/dev/null"], "usage"),
            *((["-p", bad, "/dev/null"], "PROCESSES") for bad in (0, -1, "", "2x", 257, 2**64 + 1)))


harness.main("--limit", f"store={STORE}")
