#!/usr/bin/env -S python3 -B
"""examples/io/trickle between pipes and files."""

import os
import random

import harness


class Trickle(harness.ProgramTest):
    program = "examples/io/trickle"

    def test_copies_between_pipes(self):
        text = random.Random(1).randbytes(200_000).hex()
        self.assertEqual(self.output(self.start(30_000, 0), text.encode()), text)
        self.assertEqual(self.output(self.start(1, 0), b""), "")

    def test_copies_between_files_from_their_positions(self):
        (self.folder / "in").write_bytes(b"0123456789")
        (self.folder / "out").write_bytes(b"old ")
        with open(self.folder / "in", "rb", 0) as source, open(self.folder / "out", "ab") as target:
            source.seek(3)
            self.assertEqual(self.start(2, 1, stdin=source, stdout=target).wait(), 0)
            self.assertEqual(source.tell(), 10)
        self.assertEqual((self.folder / "out").read_bytes(), b"old 3456789")

    def test_passes_on_what_has_come(self):
        process = self.start(100, 1)
        for word in b"one", b"two":
            os.write(process.stdin.fileno(), word)
            self.assertEqual(os.read(process.stdout.fileno(), 100), word)
        self.assertEqual(self.output(process), "")

    def test_an_error_ends_an_endless_copy(self):
        with open("/dev/zero", "rb") as source, open("/dev/full", "wb") as target:
            process = self.start(100, 0, stdin=source, stdout=target)
        self.assertIn(b"cannot write to a device: No space left", process.communicate()[1])
        self.assertEqual(process.returncode, 1)

    def test_usage_errors(self):
        self.assert_usage_errors(([], "usage"), ([0, 1], "BYTES"), ([1, "x"], "MILLISECONDS"))


harness.main()
