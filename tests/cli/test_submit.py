"""submit and run: arguments, values, refusals and results."""
import errno
import re
import signal
import struct

from harness import main
from session import DECODED, HOSTILE, NO_ID, SHOWN, TOOLS, Session

MIXTURE = "=b?Hfqd8s"


class Arguments(Session):
    def setUp(self):
        super().setUp()
        self.load_tools()

    def mix(self, *fields):
        return struct.unpack(MIXTURE, bytes.fromhex(self.cli("run", "tools.mix", *fields)))

    def test_fields_of_each_type_up_to_their_limits(self):
        self.assertEqual(self.mix(), (0, False, 0, 0, 0, 0, bytes(8)))
        self.assertEqual(
            self.mix("word=a=b c-d", "tiny=-128", "flag=Yes", "small=0xFFFF", "single=0.25",
                     f"large={-2**63}", "wide=-1e300"),
            (-128, True, 65535, 0.25, -2**63, -1e300, b"a=b c-d\0"))
        self.assertEqual(self.mix("tiny=+127", "flag=off", "small=010", f"large={2**63 - 1}")[:5],
                         (127, False, 10, 0, 2**63 - 1))

    def test_bad_fields_submit_nothing(self):
        for cause, *fields in [
            ("from -128 to 127, and not '128'", "tiny=128"), ("-128 to 127", "tiny=-129"),
            ("from 0 to 65535", "small=65536"), ("0 to 65535", "small=-1"),
            ("whole number", f"large={2**63}"), ("whole number", "large=1.5"),
            ("whole number", "large="), ("whole number", "large=--1"), ("whole", "large=0x0x1"),
            ("too large", "single=1e39"), ("too small", "single=1e-50"), ("large", "wide=1e999"),
            ("takes a number", "wide=1,5"), ("takes a number", "wide="),
            ("true or false", "flag=2"), ("up to 7 bytes, and got 8", "word=12345678"),
            ("no field 'size'; it has tiny, flag", "size=1"), ("FIELD=VALUE", "tiny"),
            ("given twice", "tiny=1", "tiny=1"), ("takes 32 bytes", "--args=00"),
        ]:
            with self.subTest(fields):
                self.fails(2, cause, "submit", "tools.mix", "--write=new", *fields)
        self.fails(2, "declares no fields", "run", "tools.echo", "n=1")
        self.assertEqual((self.ask("jobs"), self.values()), ([], {}))

    def test_arrays_take_up_to_their_length(self):
        printed = self.cli("run", "tools.list", "weights=0.5,  -2", "shifts=-32768,0x10", "only=",
                           "mask=yes,0, true")
        self.assertEqual(struct.unpack("=2d3hB9?", bytes.fromhex(printed)),
                         (0.5, -2, -32768, 16, 0, 0, True, False, True, *6 * [False]))
        for cause, field in [
            ("shifts takes up to 3 elements, and got 4", "shifts=1,2,3,4"),
            ("only takes up to 1 element, and got 2", "only=1,2"),
            (r"shifts\[1\] takes a whole number from -32768 to 32767", "shifts=1,32768"),
            (r"shifts\[1\] takes a whole number .* not ''", "shifts=1,,3"),
            (r"weights\[1\] takes a number, and not ''", "weights=1,"),
            (r"mask\[2\] takes true or false", "mask=1,0,2"),
        ]:
            with self.subTest(field):
                self.fails(2, cause, "submit", "tools.list", field)

    def test_the_daemon_checks_each_bool_of_an_array(self):
        for trust in [], ["--trusted"]:
            run = "run", "--plugin", TOOLS, *trust, "tools.list", "--args"
            self.assertEqual(self.cli(*run, 23 * "ff" + 9 * "01"), 23 * "ff" + 9 * "01" + "\n")
            self.fails(9, r"mask\[8\] is neither 0 nor 1", *run, 31 * "00" + "02")

    def test_formats_of_a_result(self):
        for form, packed, printed in [
            ("hex", b"\0\xff", "00ff"), ("int", b"\xfe", "-2"), ("uint", b"\xfe", "254"),
            ("int", struct.pack("=h", -300), "-300"), ("int", struct.pack("=i", 7), "7"),
            ("int", struct.pack("=2q", -2**63, 1), f"{-2**63} 1"),
            ("uint", b"\xff" * 8, str(2**64 - 1)), ("float", struct.pack("=f", 0.1), "0.1"),
            ("float", struct.pack("=2d", 0.1 + 0.2, 100), "0.30000000000000004 100"),
            ("text", b"a\x1b\xff\0rest", r"a\x1b\xff"),
        ]:
            with self.subTest(printed):
                output = self.cli("run", "tools.echo", "--args", packed.hex(), "--as", form)
                self.assertEqual(output, printed + "\n")
        self.assertEqual(self.cli("run", "std.noop"), "")
        self.fails(9, "3 bytes is no int: 010203", "run", "tools.echo", "--args=010203", "--as=int")
        self.fails(9, "2 bytes is no float", "run", "tools.echo", "--args=0102", "--as=float")
        job = self.ask("run", "tools.echo", "--args=2a", "--as=int")
        self.assertEqual((job["result"], job["decoded"], job["detached"]), ("2a", "42", False))
        self.assertIsNotNone(job["started_at"])

    def test_operands_are_checked_and_give_their_type(self):
        self.put("plain", b"kept")
        for cause, *words in [
            ("takes --write VALUE$", "std.append"),
            ("takes --write VALUE$", "std.append", "--overwrite=plain"),
            ("--read FROM --overwrite TO, in that order", "std.copy", "--overwrite=new",
             "--read=plain"),
            ("'plain' to have the type 'image'", "tools.typed", "--overwrite=plain"),
        ]:
            self.fails(2, cause, "run", *words)
        self.assertEqual((list(self.values()), self.get("plain")), (["plain"], b"kept"))
        self.cli("run", "tools.typed", "--overwrite=new")
        self.assertEqual(self.values()["new"]["type"], "image")

    def test_a_repeated_operand_takes_any_number_of_values(self):
        form = r"takes \[--overwrite PARTS\]\.\.\. --overwrite INDEX, in that order"
        self.fails(2, form, "run", "tools.count")
        self.fails(2, form, "run", "tools.count", "--overwrite=a", "--write=b", "--overwrite=c")
        for names in "z", "abcz":
            words = [f"--overwrite={name}" for name in names]
            self.assertEqual(self.cli("run", "tools.count", "--as=uint", *words), f"{len(names)}\n")
        self.assertEqual([self.values()[name]["type"] for name in "abcz"], 3 * ["part"] + ["index"])

    def test_a_newcomers_mistakes_in_a_kernel(self):
        for trust in [], ["--trusted"]:
            run = "run", "--plugin", TOOLS, *trust
            self.cli(*run, "tools.stateless")
            self.fails(1, "returned 0, and not PHL_DONE", *run, "tools.zero")
            self.fails(1, "its lookup found nothing", *run, "tools.misname")

    def test_a_kernel_cannot_pass_for_the_daemon(self):
        for code in errno.ENOENT, errno.ECONNRESET, errno.ENOBUFS, errno.ETIMEDOUT:
            self.fails(1, "failed: the job is refused: so", "run", "tools.feign", f"n={code}")


class Jobs(Session):
    options = ("--limit=records=3",)

    def test_submit_detaches_with_its_settings(self):
        first = self.blocker()
        job = self.ask("submit", "std.noop", "--label", HOSTILE, "--priority=LOW", "--after", first,
                       "--executor=default")
        shown = self.ask("show", job.pop("id"))
        self.assertEqual(job, {})
        self.assertEqual([shown[key] for key in ("detached", "label", "priority", "after")],
                         [True, DECODED, "low", [first]])

    def test_jobs_on_a_value_keep_their_order(self):
        first = self.blocker()
        self.submit("std.append", "text=one ", "--write=notes", "--after", first, "--run-anyway")
        self.submit("std.append", "text=two", "--write=notes")
        self.cli("cancel", first)
        self.cli("run", "std.copy", "--read=notes", "--overwrite=copy")
        self.assertEqual(self.get("copy"), b"one two")

    def test_exit_codes_of_run(self):
        self.fails(1, re.escape(f"failed: {SHOWN}\n"), "run", "std.fail", b"message=" + HOSTILE)
        job = self.ask_failing(1, "run", "std.fail", "message=oh")
        self.assertEqual((job["state"], job["error"]["message"]), ("error", "oh"))
        self.fails(1, rf"oh \(from {job['id']} std.fail\)", "run", "std.noop", "--after", job["id"])
        canceled = self.blocker()
        self.cli("cancel", canceled)
        self.fails(3, "was canceled", "run", "std.noop", "--after", canceled)
        self.fails(4, "timed out", "run", "std.sleep", "ms=4000000000", "--timeout=10ms")

    def test_what_is_not_found_leaves_nothing_behind(self):
        self.put("old", b"kept")
        for command in "submit", "run":
            for cause, *words in [
                ("unknown kernel", "std.nothing"), ("PLUGIN.KERNEL", "noop"),
                ("absent", "std.noop", "--read=absent"), (NO_ID, "std.noop", "--after", NO_ID),
                ("absent.so", "std.noop", "--plugin", self.folder / "absent.so"),
                ("refused: .*executor", "std.noop", "--executor=gpu"),
                ("refused: .*executor", "std.noop", "--executor=gpu", "--write=old"),
            ]:
                with self.subTest(words):
                    self.fails(5, cause, command, "--write=new", *words)
        self.assertEqual((list(self.values()), self.get("old")), (["old"], b"kept"))
        self.assertEqual(self.used("records"), 0)

    def test_a_limit_refuses_the_job_and_spoils_no_value(self):
        self.put("old", b"kept")
        jobs = [self.submit("std.noop") for _ in range(3)]
        for name in "new", "old":
            self.fails(8, "refused: .*records", "submit", "std.append", "--write", name)
        self.assertEqual((list(self.values()), self.get("old")), (["old"], b"kept"))
        self.cli("run", "std.append", "text=!", "--write=old")
        self.cli("wait", jobs[0])
        self.cli("forget", jobs[0])
        self.submit("std.noop")

    def test_a_plugin_for_one_job(self):
        key = self.folder / "key"
        job = self.submit("--plugin", TOOLS, "tools.gate", f"path={key}")
        self.until(lambda: self.ask("show", job)["progress"])
        self.assertEqual(self.ask("status")["hosts"], 1)
        self.fails(5, "unknown kernel", "run", "tools.echo")
        key.touch()
        self.cli("wait", job)
        self.assertEqual(self.cli("run", "--plugin", TOOLS, "--trusted", "tools.echo", "--args=07"),
                         "07\n")

    def test_any_end_of_run_cancels_its_job(self):
        for number, code in (signal.SIGINT, 3), (signal.SIGTERM, None), (signal.SIGKILL, None):
            process = self.begin("run", "std.sleep", "ms=4000000000", "--label", number.name)
            self.await_sleep(process)
            job, = self.ask("jobs", "--ids", "--label", number.name)
            waiter = self.begin("wait", job)
            self.await_sleep(waiter)
            process.send_signal(number)
            self.finish(process, code or -number)
            self.finish(waiter, 3)


if __name__ == "__main__":
    main()
