"""Errors and cancels that would otherwise end with their session, or with a child."""
import os
import struct

from rig import BUILD, CLI, DETACHED, Refused, main, pb
from saving import SavingCase, failure
from wire import OVERWRITE, TRUSTED, WRITE

FOR_EVER = struct.pack("=I", 10**9)


class Unseen(SavingCase):
    def setUp(self):
        super().setUp()
        self.client = self.serve("", "--workers=1", "--drain=0")

    def leave(self):
        self.client.close()
        self.client = self.connect()

    def forget_history(self):
        """So many jobs end that the worker remembers no earlier one."""
        noop = self.client.kernel(b"std.noop")
        for _ in range(300):
            self.client.send(submit=pb.Submit(kernel=noop))
        last = self.client.submit(noop, b"")
        self.client.wait(last)
        self.client.release(last)

    def fail_unseen(self, message, **fields):
        outcome = self.submit(self.client, "std.fail", args=failure(message), **fields)
        job = self.id_of(outcome)
        self.client.wait(outcome)
        self.client.release(outcome)
        return job

    def failed(self):
        return [job.error.message.decode() for job in self.jobs() if job.state == pb.ERROR]

    def test_an_error_is_logged_once_and_stays_for_jobs_and_why(self):
        value = self.put(b"x", b"")
        job = self.fail_unseen("disk on fire", accesses=[pb.Access(value=value, mode=WRITE)])
        self.submit(self.client, "std.noop", accesses=[pb.Access(value=value, mode=WRITE)])
        seen = self.submit(self.client, "std.fail", args=failure("looked at"))
        self.client.wait(seen)
        self.client.release(seen, used=True)
        self.forget_history()
        self.leave()
        self.assertEqual(self.log(), f"phalansteryd: process {os.getpid()} never saw that its job "
                         f"{job:016x} (std.fail) failed: disk on fire")
        self.forget_history()
        self.assertEqual(self.failed(), ["disk on fire"])
        self.assertIn("disk on fire", self.succeed(CLI, "why", f"{job:016x}"))
        self.succeed(CLI, "forget", "--ended")
        self.assertEqual(self.failed(), [])
        self.daemon.terminate()
        self.assertNotIn("never saw", self.finish(self.daemon)[1])

    def test_a_session_keeps_its_first_16_and_a_user_the_last_256(self):
        for session in range(17):
            for number in range(40 if session == 16 else 16):
                self.fail_unseen(f"{session}.{number}")
            self.leave()
        self.assertEqual(self.log().split(": ")[-1], "0.0")
        while "further jobs" not in self.log():
            continue
        self.forget_history()
        self.assertEqual(self.failed(), [f"{session}.{number}" for session in range(1, 17)
                                         for number in range(16)])
        self.daemon.terminate()
        self.finish(self.daemon)

    def test_a_cancel_by_another_that_it_never_saw(self):
        job = self.id_of(self.submit(self.client, "std.sleep", args=FOR_EVER))
        self.succeed(CLI, "cancel", f"{job:016x}")
        self.leave()
        self.assertRegex(self.log(), f"never saw that its job {job:016x} .* was canceled")

    def test_the_jobs_that_a_disconnect_cancels_are_counted(self):
        value = self.put(b"x", b"")
        unwanted = self.submit(self.client, "std.sleep", args=FOR_EVER)
        self.client.call(cancel=pb.Cancel(handle=unwanted))
        self.submit(self.client, "std.sleep", args=FOR_EVER, flags=DETACHED)
        sleep = self.client.kernel(b"std.sleep")
        first = self.id_of(self.client.submit(sleep, FOR_EVER, (value, WRITE)))
        for _ in range(4999):
            self.client.submit(sleep, FOR_EVER, (value, WRITE))
        self.leave()
        sentence = f"process {os.getpid()} went away, which canceled 5000 jobs"
        self.assertEqual(self.log(), f"phalansteryd: {sentence}, from {first:016x} (std.sleep)")
        self.forget_history()
        self.assertEqual(self.job(first).log.decode(), sentence + "\n")
        self.assertIn("went away", self.succeed(CLI, "why", f"{first:016x}"))

    def test_a_program_that_looks_and_exits_has_seen(self):
        self.env.pop("NOTIFY_SOCKET")
        for transport in "rings", "socket":
            self.env["PHALANSTERY_TRANSPORT"] = transport
            words = CLI, "with-daemon", BUILD / "tests/service/leaver"
            self.assertEqual(self.succeed(*words, "wait"), "")
            self.assertEqual(self.succeed(*words, "call-back"), "")
            self.assertRegex(self.finish(self.start(*words, "ignore"))[1],
                             r"\A.* never saw .* oops\n.* went away, which canceled 1 job, .*\n\Z")

    def test_a_failed_child_lasts_as_long_as_its_error(self):
        for flags in 0, TRUSTED:
            with self.subTest(flags):
                self.keep(flags=flags)
                value = self.put(b"x", b"bytes")
                parent = self.detach("alpha.delegate",
                                     accesses=[pb.Access(value=value, mode=WRITE)])
                origin = self.job(parent).error.origin
                self.leave()
                self.forget_history()
                child = self.job(origin)
                self.assertEqual(
                    (child.parent, child.kernel, child.label, child.state, child.error.message),
                    (parent, b"alpha.stumble", b"the little one", pb.ERROR, b"the child stumbled"))
                self.assertEqual([job.id for job in self.jobs() if job.parent], [origin])
                self.assertRegex(self.succeed(CLI, "why", f"{parent:016x}"),
                                 f'child.*{origin:016x}.*"the little one"')

                self.client.call(forget=pb.Identified(id=parent))
                self.assertEqual(self.job(origin).id, origin)
                self.client.release(self.client.acquire(self.open(b"x"), OVERWRITE)[0], used=True)
                while any(job.parent for job in self.jobs()):
                    os.sched_yield()
                self.assertRaises(Refused, self.job, origin)


if __name__ == "__main__":
    main()
