"""Saved state beside crashes, kills, full disks and damage."""
import errno
import os
import random
import resource
import struct

from rig import CLI, DAEMON, DETACHED, Refused, main, pb
from saving import RECOVER, SavingCase, failure, noise
from wire import OVERWRITE, READ, TRUSTED, WRITE

CRASHED = "the last daemon ended without saving its state"


class Failures(SavingCase):
    def save(self, **values):
        """Leaves a file with those values, and returns its bytes."""
        self.begin()
        for name, data in values.items():
            self.put(name.encode(), data)
        self.assertEqual(self.end(), "")
        return self.file.read_bytes()

    def assert_stale(self, name, data):
        self.assert_unreadable(name, errno.EOWNERDEAD, "ended without saving")
        self.assertEqual(self.recover(name), data)

    def test_after_a_crash_names_read_as_failed_until_they_are_written(self):
        self.begin()
        whole = self.put(b"whole", b"abcd")
        part = self.client.handle()
        self.client.call(value_partition=pb.Partition(whole=whole, parts=[part], offsets=[0],
                                                      sizes=[4]))
        self.put(b"x", b"saved")
        job = self.detach("std.fail", args=failure("a fact"),
                          accesses=[pb.Access(value=self.put(b"half", b"h"), mode=WRITE)])
        self.keep()
        self.restart()
        self.put(b"lost", b"")
        given_out = self.describe(b"lost").version
        for _ in range(2):
            self.kill()
            self.begin()
            self.assertRegex(self.log(), f"{CRASHED}.* 3 named values marked as failed")
            self.assertIn("alpha is left out: it may have been replaced", self.log())
            self.assertEqual((self.names(), self.plugins()), ([b"half", b"whole", b"x"], {}))
            self.assert_unreadable(b"half", errno.EIO, "a fact")
            self.assert_stale(b"x", b"saved")
            self.assert_stale(b"whole", b"abcd")
            self.assertEqual(self.job(job).error.message, b"a fact")
            self.put(b"lost", b"")
            self.assertGreater(self.describe(b"lost").version, given_out)
            given_out = self.describe(b"lost").version
        self.client.release(self.client.acquire(self.open(b"x"), WRITE | RECOVER)[0], used=True)
        self.restart()
        self.assertEqual(self.get(b"x"), b"saved")
        self.assert_stale(b"whole", b"abcd")

    def test_a_crash_before_the_first_save_is_reported(self):
        self.begin()
        self.kill()
        self.begin()
        self.assertRegex(self.log(), f"{CRASHED}, and .* has no earlier one")
        self.restart()

    def test_a_kill_during_a_save_leaves_the_old_state_or_the_new(self):
        self.save(x=b"old")
        self.begin()
        self.put(b"y", b"new", size=48 << 20)
        self.daemon.terminate()
        self.hear("STATUS", "Saving")
        self.daemon.kill()
        self.daemon.communicate()
        left = set(self.files())
        self.begin()
        if "state" in left:
            self.assertEqual([self.get(b"x"), self.get(b"y")[:4]], [b"old", b"new\0"])
            return
        if "state.new" in left:
            self.assertIn("was ended while it saved", self.log())
        self.assertIn(CRASHED, self.log())
        self.assertEqual(self.names(), [b"x"])
        self.assert_stale(b"x", b"old")

    def test_each_state_that_a_kill_can_leave(self):
        old = self.save(x=b"old")
        self.file.unlink()
        new = self.save(x=b"new")
        (self.state_dir / "state.old").write_bytes(old)
        self.begin()
        self.assertEqual(self.get(b"x"), b"new")
        self.kill()
        (self.state_dir / "state.new").write_bytes(old[:40])
        self.begin()
        self.assertIn("was ended while it saved", self.log())
        self.assertIn(CRASHED, self.log())
        self.assert_stale(b"x", b"new")
        self.assertEqual(self.files(), {"state.old": new})

    def test_a_full_disk_keeps_the_earlier_file(self):
        saved = self.save(x=b"old")
        self.begin()
        self.put(b"y", noise(1 << 20))
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))
        self.assertEqual(self.end(1).splitlines(), [
            f"phalansteryd: cannot save the state in {self.state_dir}: File too large",
            'phalansteryd: dropping what could not be saved: 2 named values ("x", "y")'])
        self.assertEqual(self.files(), {"state.old": saved})
        self.begin()
        self.assertIn(CRASHED, self.log())
        self.assert_stale(b"x", b"old")

    def test_a_start_that_does_not_end_well_changes_nothing(self):
        saved = self.save(x=noise(2 << 20))
        self.assertIn('the limit "store" leaves no room', self.fail_to_start("--limit=store=1M"))
        self.assertIn("did not load", self.fail_to_start(text=self.plugin(mood="boom")))
        for end, code in ("kill", -9), ("terminate", 0):
            self.launch(self.plugin(mood="wait"), f"--state-dir={self.state_dir}")
            with self.reach_gate():
                getattr(self.daemon, end)()
                self.daemon.wait()
            self.finish(self.daemon, code)
        self.assertEqual(self.files(), {"state": saved})
        self.begin()
        self.assertEqual(self.get(b"x"), noise(2 << 20))

    def test_a_plugin_that_cannot_be_saved_fails_the_stop_and_costs_nothing_else(self):
        self.begin()
        self.put(b"x", b"safe")
        self.keep(padding=96 << 20)
        with open(f"/proc/{self.daemon.pid}/statm") as sizes:
            limit = int(sizes.read().split()[0]) * resource.getpagesize() + (32 << 20)
        resource.prlimit(self.daemon.pid, resource.RLIMIT_AS, (limit, limit))
        self.assertEqual(self.end(1),
                         "phalansteryd: cannot save the plugin alpha: Cannot allocate memory\n")
        self.begin()
        self.assertEqual((self.plugins(), self.get(b"x")), ({}, b"safe"))

    def test_a_saved_plugin_cannot_keep_the_daemon_from_starting(self):
        self.begin()
        self.put(b"x", b"safe")
        self.keep("bravo", TRUSTED)
        self.env["PROBE_GATE"] = "/dev/null"
        self.restart()
        self.keep("alpha", TRUSTED, mood="wait")
        self.keep("gamma", mood="wait")
        self.assertEqual(self.end(), "")
        saved = self.file.read_bytes()
        self.env["PROBE_GATE"] = str(self.gate)
        self.launch("", f"--state-dir={self.state_dir}")
        with self.reach_gate():
            self.daemon.kill()
            self.daemon.wait()
        self.finish(self.daemon, -9)
        self.assertEqual(self.file.read_bytes(), saved)
        del self.env["PROBE_GATE"]
        self.begin()
        self.assertIn("alpha is left out: it is trusted, and the last daemon ended", self.log())
        self.assertRegex(self.log(), "gamma is left out: .*gamma.so .*init.* is now .*gamma.so")
        self.assertEqual((list(self.plugins()), self.get(b"x")), (["bravo"], b"safe"))
        self.env["PROBE_GATE"] = "/dev/null"
        self.restart()
        self.client.load(self.state_dir / "alpha.so")
        self.assertEqual(self.who(self.client), (1, self.daemon.pid))

    def test_a_kernel_that_does_not_stop_costs_only_its_own_writes(self):
        self.begin()
        self.keep(flags=TRUSTED)
        written, read = self.put(b"written", b"w"), self.put(b"read", b"r")
        only_read = self.put(b"only read", b"o")
        job = self.id_of(self.submit(self.client, "alpha.gate", flags=DETACHED, accesses=[
            pb.Access(value=written, mode=WRITE), pb.Access(value=read, mode=READ),
            pb.Access(value=only_read, mode=READ)]))
        self.submit(self.client, "std.noop", flags=DETACHED,
                    accesses=[pb.Access(value=read, mode=OVERWRITE)])
        self.reach_gate()
        self.assertIn("did not stop within", self.end(1))
        self.begin()
        for name in b"written", b"read":
            self.assert_unreadable(name, errno.ECANCELED, "the daemon stopped")
            self.assertEqual(self.recover(name), name[:1])
        self.assertEqual((self.get(b"only read"), self.job(job).state), (b"o", pb.CANCELED))

    def test_damaged_contents_fail_their_own_name_and_the_file_is_kept(self):
        self.save(a=b"first", b=b"second")
        self.begin()
        self.client.call(value_partition=pb.Partition(
            whole=self.open(b"a"), parts=[self.client.handle()], offsets=[0], sizes=[2]))
        self.end()
        damaged = self.file.read_bytes().replace(b"first", b"fist!")
        self.file.write_bytes(damaged)
        self.begin()
        self.assertIn('the saved contents of "a"', self.log())
        self.assertIn(f"the file is kept as {self.file}.damaged.1", self.log())
        self.assert_unreadable(b"a", errno.EIO, "damaged on the disk")
        self.assertEqual([self.recover(b"a"), self.get(b"b")], [None, b"second"])
        self.finish(self.start(CLI, "value", "put", "a"), feed=b"mended")
        self.assertEqual(self.get(b"a"), b"mended")
        self.restart()
        self.assertEqual(self.files()["state.damaged.1"], damaged)

    def test_no_damage_gives_a_wrong_value(self):
        values = {"a": b"first", "b": noise(40)}
        good = self.save(**values)
        dice = random.Random(1)
        flipped = [good[:at] + bytes([good[at] ^ 1 << dice.randrange(8)]) + good[at + 1:]
                   for at in range(0, len(good), 13)]
        for bad in flipped + [b"", good[:11], good[:-1], good[:-14], good + b"\0"]:
            for path in self.state_dir.iterdir():
                path.unlink()
            self.file.write_bytes(bad)
            self.launch("", f"--state-dir={self.state_dir}")
            if "cannot restore" in self.log():
                self.finish(self.daemon, 1)
            else:
                self.hear("READY")
                self.client = self.connect()
                self.assertEqual(sorted(self.recover(name.encode()) == data
                                        for name, data in values.items()), [False, True])
                self.assertRaises(Refused, lambda: [self.get(b"a"), self.get(b"b")])
                self.end()
            self.assertIn(bad, self.files().values())

    def test_a_file_of_a_later_release_is_refused(self):
        self.file.write_bytes((saved := self.save())[:8] + struct.pack("<I", 2) + saved[12:])
        self.assertRegex(self.fail_to_start(), "has format 2 .* later release.*move it away")

    def test_another_users_file_is_refused(self):
        if os.geteuid() != 0:
            self.skipTest("only root can give a file away")
        self.save()
        os.chown(self.file, 1, 1)
        self.assertIn("does not belong to the daemon's user", self.fail_to_start())

    def test_a_start_beside_a_draining_daemon_leaves_it_its_socket(self):
        self.client = self.serve("[daemon]\ndrain = 1d\n", f"--state-dir={self.state_dir}")
        job = self.submit(self.client, "std.sleep", args=struct.pack("=I", 10**9))
        self.daemon.terminate()
        self.hear("STATUS", "Draining")
        self.refuse(1, "another daemon is using the state directory", DAEMON, "--config=/dev/null",
                    "--state-dir", self.state_dir)
        self.succeed(CLI, "cancel", f"{self.id_of(job):016x}")
        self.client.close()
        self.finish(self.daemon)

    def test_a_directory_that_cannot_be_used(self):
        self.begin()
        self.refuse(1, "another daemon is using the state directory", DAEMON, "--config=/dev/null",
                    "--socket", self.folder / "other", "--state-dir", self.state_dir)
        self.refuse(1, "cannot make the state directory .*: Not a directory", DAEMON,
                    "--config=/dev/null", "--socket", self.folder / "other", "--state-dir",
                    self.config / "below")
        self.write("[daemon]\nstate-dir = relative\n")
        self.refuse(2, ":2: state-dir takes an absolute path", DAEMON, "--config", self.config)


if __name__ == "__main__":
    main()
