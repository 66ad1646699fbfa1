"""What a clean stop saves, and the next start brings back."""
import ctypes
import errno
import os
import struct

from rig import CLI, DETACHED, SOURCE, Refused, main, pb
from saving import SavingCase, failure, noise
from wire import OVERWRITE, READ, TRUSTED, WRITE

SAMPLE_UID = 4242


def writes(value, mode=WRITE):
    return [pb.Access(value=value, mode=mode)]


class State(SavingCase):
    def publish(self, value, name):
        outcome = self.client.handle()
        self.client.call(publish=pb.Publish(value=value, name=name, outcome=outcome))
        self.assertEqual(self.client.wait(outcome).state, pb.DONE)

    def alias(self, parent, offset, size, writable):
        alias = self.client.handle()
        self.client.call(value_alias=pb.Alias(parent=parent, alias=alias, offset=offset, size=size,
                                              writable=writable))
        return alias

    def split(self, whole, count, **layout):
        parts = [self.client.handle() for _ in range(count)]
        self.client.call(value_partition=pb.Partition(whole=whole, parts=parts, **layout))
        return parts

    def overwrite(self, name, data):
        buffer, _ = self.client.acquire(self.open(name), OVERWRITE)
        self.client.call(buffer_write=pb.BufferWrite(buffer=buffer, data=data))
        self.client.release(buffer, used=True)

    def make_one_of_each(self):
        """The sample of the format was saved after this."""
        self.put(b"plain", b"hello", type=b"text")
        self.put(b"empty", b"")
        self.put(b"blank", None, type=b"later")
        self.put(b"gone", b"x")
        self.client.call(value_unlink=pb.Named(name=b"gone"))
        self.publish(self.open(b"plain"), b"twin \xff\n")
        self.publish(self.alias(self.open(b"plain"), 1, 3, False), b"middle")

        tiles = self.split(self.put(b"matrix", b"abcdefghijkl"), 2, rows=3, row_size=4, tile_rows=3,
                           tile_row_size=2)
        self.publish(tiles[0], b"left")
        self.detach("std.fail", args=failure("a bad tile"), accesses=writes(tiles[1]),
                    label=b"tile")
        merged = self.put(b"merged", b"0123")
        self.publish(self.split(merged, 1, offsets=[1], sizes=[2])[0], b"stale")
        self.client.call(value_merge=pb.Merge(whole=merged))

        self.keep()
        talk = self.submit(self.client, "alpha.chatter", flags=DETACHED, label=b"talk", priority=1)
        self.detach("alpha.delegate", accesses=writes(self.put(b"lent", b"kept")), after=[talk],
                    label=b"parent")
        self.client.call(plugin_unload=pb.Named(name=b"alpha"))
        self.submit(self.client, "std.sleep", args=struct.pack("=I", 10**9), flags=DETACHED,
                    accesses=writes(self.put(b"asleep", b"before")), label=b"sleeper")

    def check_values(self):
        self.assertEqual([(name, self.describe(name).version) for name in self.names()], [
            (b"asleep", 13), (b"blank", 3), (b"empty", 2), (b"left", 9), (b"lent", 12),
            (b"matrix", 8), (b"merged", 10), (b"middle", 7), (b"plain", 1), (b"stale", 11),
            (b"twin \xff\n", 6)])
        self.assertEqual([self.describe(name).type for name in (b"plain", b"blank", b"empty")],
                         [b"text", b"later", b""])
        self.assertEqual([self.get(name) for name in (b"plain", b"empty", b"middle", b"merged")],
                         [b"hello", b"", b"ell", b"0123"])
        self.assert_unreadable(b"blank", errno.ENODATA, "unconstructed")
        self.assert_unreadable(b"stale", errno.ESTALE, "removed")
        self.assert_unreadable(b"asleep", errno.ECANCELED, "the daemon is stopping")
        self.assertEqual(self.recover(b"asleep"), b"before")

        self.overwrite(b"twin \xff\n", b"HELLO")
        self.assertEqual([self.get(b"plain"), self.get(b"middle")], [b"HELLO", b"ELL"])
        self.assertRaisesRegex(Refused, "read-only", self.overwrite, b"middle", b"...")

        self.assert_unreadable(b"matrix", errno.EIO, "a bad tile")
        self.assertEqual(self.get(b"left"), b"abefij")
        self.overwrite(b"left", b"ABEFIJ")
        self.assertEqual(self.recover(b"matrix"), b"ABcdEFghIJkl")
        self.assertEqual(self.describe(b"matrix").part_count, 2)

        self.put(b"next", b"")
        self.assertEqual(self.describe(b"next").version, 14)

    def check_records(self):
        jobs = {job.label: self.job(job.id) for job in self.jobs()}
        tile, talk, parent, child, sleeper = (jobs.pop(label) for label in (
            b"tile", b"talk", b"parent", b"the little one", b"sleeper"))
        self.assertEqual(jobs, {})
        self.assertEqual((tile.state, tile.error.message, tile.error.origin),
                         (pb.ERROR, b"a bad tile", tile.id))
        self.assertEqual(self.describe(b"matrix").error, tile.error)
        self.assertEqual(
            (talk.kernel, talk.state, talk.result, talk.priority, talk.progress_done,
             talk.progress_total, talk.steps, talk.flags, talk.started),
            (b"alpha.chatter", pb.DONE, b"said", 1, 3, 4, 1, DETACHED, True))
        self.assertEqual(talk.log, b"".join(b"%1000d\n" % n for n in range(70))[talk.log_offset:])
        self.assertGreater(talk.log_offset, 0)
        self.assertTrue(0 < talk.submitted_at <= talk.started_at <= talk.ended_at)
        self.assertEqual((parent.error.origin, parent.after), (child.id, [talk.id]))
        self.assertEqual((child.parent, child.kernel, child.error.message),
                         (parent.id, b"alpha.stumble", b"the child stumbled"))
        self.assertEqual((sleeper.state, sleeper.phase), (pb.CANCELED, pb.JobInfo.ENDED))

        opened = self.client.handle()
        self.client.call(outcome_open=pb.Identified(id=talk.id, handle=opened))
        self.assertEqual(self.client.wait(opened).result, b"said")
        self.assertGreater(self.detach("std.noop", after=[opened]), sleeper.id)
        self.client.call(forget=pb.Identified(id=sleeper.id))
        self.assertRaises(Refused, self.job, sleeper.id)

    def test_one_of_each_comes_back_again_and_again(self):
        self.begin()
        self.make_one_of_each()
        before = [self.job(job.id) for job in self.jobs() if job.flags & DETACHED][:-1]
        self.restart()
        self.restart()
        for job in before:
            job.ClearField("tickets")
            self.assertEqual(self.job(job.id), job)
        self.check_records()
        self.check_values()

    def test_the_sample_of_format_1_opens(self):
        """It also has a trusted plugin whose file is a line of text."""
        sample = bytearray((SOURCE / "tests/service/format-1.state").read_bytes())
        self.give_to_this_user(sample)
        self.state_dir.mkdir(parents=True)
        self.file.write_bytes(sample)
        self.begin()
        self.assertRegex(self.log(), "the saved plugin sample is left out: /usr/lib/sample.so is "
                         "not a plugin")
        self.check_records()
        self.check_values()

    def give_to_this_user(self, sample):
        """The user's entry is the second block."""
        start = 12 + 4 + struct.unpack_from("<I", sample, 12)[0] + 8
        end = start + 4 + struct.unpack_from("<I", sample, start)[0]
        at = sample.index(struct.pack("<I", SAMPLE_UID), start, end)
        struct.pack_into("<I", sample, at, os.geteuid())
        hash_of = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
        hash_of.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
        hash_of.restype = ctypes.c_uint64
        struct.pack_into("<Q", sample, end, hash_of(bytes(sample[start:end]), end - start, start))

    def test_a_large_value_and_a_store_that_is_full(self):
        self.begin("--limit=store=40M")
        contents = {b"large": noise((20 << 20) + 1)}
        self.put(b"large", contents[b"large"])
        for size in 3 << 20, 300000, 5000, 70, 1:
            with self.assertRaises(Refused):
                while True:
                    name = b"%d" % len(contents)
                    self.put(name, noise(size, len(contents)))
                    contents[name] = noise(size, len(contents))
        self.restart("--limit=store=40M")
        self.assertTrue(all(self.get(name) == data for name, data in contents.items()))

    def test_a_daemon_that_is_past_its_total_starts_again(self):
        self.begin("--limit=total=32M", "--limit=store=32M")
        with self.assertRaises(Refused):
            for count in range(100):
                self.put(b"z%d" % count, b"", size=1 << 19)
        with self.assertRaises(Refused):
            while True:
                self.client.release(self.put(b"%0200d" % (count := count + 1), b""))
        self.restart("--limit=total=32M", "--limit=store=32M")
        self.assertEqual(self.status(self.client).values, count - 1)
        self.end()
        self.assertIn('the limit "total" leaves no room',
                      self.fail_to_start("--limit=total=16M", "--limit=store=32M"))

    def test_lower_limits_on_bookkeeping_lose_nothing(self):
        self.begin()
        jobs = [self.detach("std.noop") for _ in range(3)]
        self.restart("--limit=records=1")
        self.assertEqual([job.id for job in self.jobs()], jobs)

    def test_a_write_that_a_client_holds_comes_back_failed(self):
        self.begin()
        buffer, _ = self.client.acquire(self.put(b"held", b"old"), WRITE)
        self.client.call(buffer_write=pb.BufferWrite(buffer=buffer, data=b"n"))
        self.client.acquire(self.put(b"read", b"good"), READ)
        self.restart()
        self.assertRaises(Refused, self.get, b"held")
        self.assertEqual([self.recover(b"held"), self.get(b"read")], [b"nld", b"good"])

    def test_the_stop_cancels_a_job_and_does_not_make_it_fail(self):
        self.begin()
        self.keep(flags=TRUSTED)
        jobs = [self.id_of(self.submit(self.client, "alpha.churn", flags=flags,
                                       accesses=writes(self.put(name, b""))))
                for name, flags in ((b"own", 0), (b"detached", DETACHED))]
        for _ in range(50):
            self.connect()
        while not all(self.job(job).started for job in jobs):
            os.sched_yield()
        self.restart()
        for name in b"own", b"detached":
            self.assert_unreadable(name, errno.ECANCELED, "the daemon is stopping")

    def test_damage_from_an_overrun_stays(self):
        self.begin()
        buffer, view = self.client.acquire(self.put(b"victim", b"bytes"), READ)
        os.pwrite(self.client.fds[0], b"X", view.offset - 1)
        self.restart()
        self.assert_unreadable(b"victim", errno.EIO, "damaged")
        self.assertEqual(self.recover(b"victim"), b"bytes")

    def test_kept_plugins_come_back_without_their_files(self):
        self.begin(text=self.plugin("delta"))
        self.keep("alpha", edition=2)
        self.keep("bravo", TRUSTED, edition=3)
        self.keep("gamma")
        self.client.call(plugin_unload=pb.Named(name=b"gamma"))
        for _ in range(2):
            self.restart()
            self.assertEqual({name: (plugin.path, plugin.flags & TRUSTED)
                              for name, plugin in self.plugins().items()},
                             {"alpha": (bytes(self.folder / "alpha.so"), 0),
                              "bravo": (bytes(self.folder / "bravo.so"), TRUSTED)})
            self.assertEqual(self.who(self.client, "alpha")[0], 2)
            self.assertEqual(self.who(self.client, "bravo"), (3, self.daemon.pid))

    def test_the_settings_beat_a_saved_plugin(self):
        self.begin()
        self.keep(edition=2)
        self.restart(text=self.plugin(edition=3))
        self.assertIn("the saved plugin alpha is left out: the settings", self.log())
        self.assertEqual(self.who(self.client)[0], 3)

    def test_only_the_daemons_user_can_read_it(self):
        self.client = self.serve(f"[daemon]\nState-Dir = {self.state_dir}\n", umask=0)
        self.end()
        self.assertEqual([path.stat().st_mode & 0o777 for path in (self.state_dir, self.file)],
                         [0o700, 0o600])
        self.assertEqual(list(self.files()), ["state"])

    def test_without_a_directory_it_logs_what_it_drops(self):
        self.client = self.serve(self.plugin("delta"))
        for name in b"a", b"b\n", b"c", b"d", b"e", b"f":
            self.put(name, b"")
        self.keep()
        self.detach("std.noop")
        failed = self.detach("std.fail", args=failure("unheard"))
        self.daemon.terminate()
        self.assertEqual(self.finish(self.daemon)[1].splitlines(), [
            f"phalansteryd: nobody saw that the detached job {failed:016x} (std.fail) failed: "
            "unheard",
            'phalansteryd: dropping what only a --state-dir would keep: 6 named values ("a", '
            '"b\\x0a", "c", "d", "e", ...), 2 job records, 1 kept plugin ("alpha")'])

    def test_it_logs_a_cancel_that_another_program_asked_for(self):
        self.client = self.serve("")
        never = self.client.handle()
        self.client.call(external_new=pb.Handle(handle=never))
        own, other = (self.submit(self.client, "std.noop", flags=DETACHED, after=[never])
                      for _ in range(2))
        self.client.call(cancel=pb.Cancel(handle=own))
        other = f"{self.id_of(other):016x}"
        self.succeed(CLI, "cancel", other)
        self.daemon.terminate()
        self.assertEqual(self.finish(self.daemon)[1].splitlines(), [
            f"phalansteryd: nobody saw that the detached job {other} (std.noop) was canceled: "
            "canceled by a client",
            "phalansteryd: dropping what only a --state-dir would keep: 2 job records"])

    def test_with_daemon_uses_only_a_directory_that_it_is_given(self):
        self.write(f"[daemon]\nstate-dir = {self.state_dir}\n")
        self.env.pop("NOTIFY_SOCKET")
        put = CLI, "value", "put", "x"
        self.succeed(CLI, "with-daemon", "--config", self.config, *put)
        self.assertFalse(self.state_dir.exists())
        wrapper = CLI, "with-daemon", "--state-dir", self.state_dir
        self.finish(self.start(*wrapper, *put), feed=b"kept")
        self.assertEqual(self.succeed(*wrapper, CLI, "value", "get", "x"), "kept")
        failing = self.start(*wrapper, CLI, "submit", "std.fail", "message=unheard")
        self.assertRegex(self.finish(failing)[1], "nobody saw .* unheard")
        script = 'set -- $("$0" status | grep ^pid); kill -9 $2'
        killing = self.start(*wrapper, "sh", "-c", script, CLI)
        self.assertIn("Killed", self.finish(killing, 3)[1])


if __name__ == "__main__":
    main()
