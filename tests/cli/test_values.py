"""value list, put, get, watch and unlink."""
import base64
import json
import os
import random
import signal
import socket

from harness import BUILD, CLI, main
from session import DECODED, HOSTILE, SHOWN, Session

MIB = 1 << 20


class Values(Session):
    options = ("--limit=store=8M",)

    def begin_put(self, name, data, *words):
        """Returns once the command has its place in the queue."""
        source = self.folder / "source"
        source.write_bytes(data)
        with source.open() as file:
            process = self.begin("value", "put", name, *words, stdin=file)
        self.until(lambda: self.ask("jobs", "--state=pending", "--kernel=builtin.publish"))
        return process

    def test_bytes_of_any_size_come_back(self):
        for size in 0, 1, 3 * MIB + 1, 70000, 0:
            data = random.Random(size).randbytes(size)
            for name in "same", f"new{size}":
                self.put(name, data)
                self.assertEqual(self.get(name), data)
        document = self.ask("value", "get", "new70000")
        self.assertEqual(base64.b64decode(document.pop("base64"), validate=True),
                         random.Random(70000).randbytes(70000))
        self.assertEqual(document, {"name": "new70000", "size": 70000})

    def test_files_and_a_value_that_fills_most_of_the_store(self):
        for letter in b"a", b"b":
            (self.folder / "in").write_bytes(letter * 6 * MIB)
            with (self.folder / "in").open() as source, (self.folder / "out").open("w") as target:
                self.succeed(CLI, "value", "put", "x", stdin=source)
                self.succeed(CLI, "value", "get", "x", stdout=target)
            self.assertTrue((self.folder / "out").read_bytes() == letter * 6 * MIB)

    def test_a_put_that_fails_changes_nothing(self):
        self.put("old", b"kept")
        self.put("ballast", bytes(5 * MIB))
        folder = os.open(self.folder, os.O_RDONLY)
        self.addCleanup(os.close, folder)
        for name in "old", "new":
            # Closing a socket with unread bytes makes the peer's read fail after the others.
            near, far = socket.socketpair()
            with near, far, open("/dev/zero") as endless:
                near.send(b"half")
                far.send(b"unread")
                near.close()
                for code, cause, source in ((9, "reset", far), (9, "Is a directory", folder),
                                            (8, "larger than the limit", endless)):
                    process = self.begin("value", "put", name, stdin=source)
                    self.assertIn(cause, self.finish(process, code)[1])
            too_much = self.begin("value", "put", name)
            self.assertIn("store", self.finish(too_much, 8, bytes(5 * MIB))[1])
            closed = self.begin("value", "put", name, preexec_fn=lambda: os.close(0))
            self.assertIn("cannot read", self.finish(closed, 9)[1])
        self.assertEqual((sorted(self.values()), self.get("old")), (["ballast", "old"], b"kept"))
        self.assertEqual(self.values()["old"]["version"], 1)

    def test_put_takes_its_turn_among_jobs(self):
        self.load_tools()
        self.put("x", b"old")
        _, open_gate = self.gate("--write=x")
        self.submit("std.copy", "--read=x", "--overwrite=before")
        process = self.begin_put("x", b"new")
        self.submit("std.append", "text=er", "--write=x")
        open_gate()
        self.assertEqual(self.finish(process), ("", ""))
        self.assertEqual((self.get("before"), self.get("x")), (b"old", b"newer"))

    def test_a_put_that_gives_up_changes_nothing(self):
        self.put("x", b"old")
        reader = self.blocker("--read=x")
        self.fails(4, "stays as it is", "value", "put", "x", "--timeout=0")
        process = self.begin_put("x", b"new")
        process.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(process, -signal.SIGINT), ("", ""))
        self.cli("cancel", reader)
        self.assertEqual((self.get("x"), self.values()["x"]["version"]), (b"old", 1))
        self.put("idle", b"old")
        version = self.values()["idle"]["version"]
        self.put("idle", b"new", "--timeout=0")
        self.assertGreater(self.values()["idle"]["version"], version)

    def test_put_during_a_pause(self):
        self.put("x", b"old")
        self.cli("pause")
        process = self.begin_put("x", b"new")
        self.assertIn("waits for a resume", self.read_line(process.stderr))
        self.assertEqual(self.get("x"), b"new")
        self.cli("resume")
        self.assertEqual(self.finish(process), ("", ""))

    def test_get_reflects_the_writer_and_put_heals(self):
        self.fails(5, "absent", "value", "get", "absent")
        self.cli("run", "std.noop", "--write=x")
        for words in (), ("--recover",):
            self.fails(9, "unconstructed", "value", "get", "x", *words)
        self.assertEqual(self.values()["x"]["state"], "unconstructed")
        self.put("x", b"old")
        writer = self.blocker("--write=x")
        self.fails(4, "still pending", "value", "get", "x", "--timeout=0.01")
        self.assertEqual(self.values()["x"]["state"], "busy")
        self.cli("cancel", writer)
        self.fails(3, f"canceled.*from {writer}", "value", "get", "x")
        self.assertEqual(self.values()["x"]["state"], "canceled")
        writer = self.submit("std.fail", "message=oh", "--overwrite=x")
        self.fails(1, rf"failed: oh \(from {writer} std.fail\)", "value", "get", "x")
        self.assertEqual(self.values()["x"]["error"]["origin"], writer)
        self.assertEqual(self.get("x", "--recover"), b"old")
        self.put("x", b"new")
        self.assertEqual(self.get("x"), b"new")

    def test_a_slow_reader_holds_up_no_writer(self):
        self.put("x", bytes(MIB))
        process = self.begin("value", "get", "x")
        self.await_readable(process.stdout)
        self.put("x", b"new")
        self.assertTrue(self.finish(process) == ("\0" * MIB, ""))

    def test_tiles_aliases_and_partitioned_values(self):
        self.succeed(BUILD / "tests/cli/shapes")
        self.assertEqual((self.get("tile"), self.get("alias")), (b"cdgh", b"12"))
        for name in "tile", "alias", "whole":
            self.assertIn("fixed", self.finish(self.begin("value", "put", name), 9, b"123")[1])
        self.put("tile", b"CDGH")
        self.put("alias", b"--")
        self.assertEqual((self.get("whole"), self.get("digits")), (b"abCDefGHijklmnop", b"0--3"))
        self.put("whole", b"0123456789ABCDEF")
        self.assertEqual((self.get("tile"), self.values()["whole"]["parts"]), (b"2367", 4))

    def test_watch_sees_each_put(self):
        plain = self.begin("value", "watch", "x", "--count=2")
        series = self.begin("value", "watch", "x", "--json")
        for data in b"made", b"replaced":
            self.await_sleep(plain)
            self.await_sleep(series)
            self.put("x", data)
            version = self.values()["x"]["version"]
            self.assertEqual(self.read_line(plain.stdout), f"version {version}")
            self.assertEqual(json.loads(self.read_line(series.stdout)),
                             {"name": "x", "version": version})
        self.assertEqual(self.finish(plain), ("", ""))
        series.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(series, -signal.SIGINT), ("", ""))
        self.fails(4, "time", "value", "watch", "x", f"--since={version}", "--timeout=0.01")

    def test_list_and_unlink(self):
        self.assertEqual(self.cli("value", "list"), "")
        self.put(HOSTILE, bytes(1536), "--type", HOSTILE)
        self.put("-a", b"")
        self.assertEqual(self.rows("value", "list"), [
            "NAME STATE SIZE TYPE VERSION ERROR".split(),
            [SHOWN, "good", "1.5 KiB", SHOWN, "1", "-"], ["-a", "good", "0 B", "-", "2", "-"]])
        self.assertEqual(self.ask("value", "list")[0], {
            "name": DECODED, "state": "good", "size": 1536, "type": DECODED, "version": 1,
            "parts": 0, "node": None, "error": None})
        self.assertEqual(self.ask("value", "get", HOSTILE)["name"], DECODED)
        self.fails(9, "type", "value", "put", HOSTILE, "--type=other")
        self.fails(5, "absent", "value", "unlink", "--", "-a", "absent", HOSTILE)
        self.assertEqual(self.values(), {})


if __name__ == "__main__":
    main()
