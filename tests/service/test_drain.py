"""What becomes of jobs and clients when the daemon is told to stop."""
import signal

from rig import CLI, DETACHED, ServiceCase, main, pb
from wire import Ring

FOREVER = "[daemon]\ndrain = 100000\n"


class Drain(ServiceCase):
    def stuck_job(self, client):
        """Returns an external outcome, and a job that waits for it."""
        external = client.handle()
        client.call(external_new=pb.Handle(handle=external))
        return external, self.submit(client, "alpha.who", after=[external])

    def begin_drain(self):
        self.daemon.terminate()
        self.hear("STOPPING")
        return self.hear("STATUS", "Draining")["STATUS"]

    def test_jobs_finish_and_their_clients_hear_of_it(self):
        for scheduler in "pool", "debug":
            with self.subTest(scheduler):
                client = self.serve(FOREVER + self.plugin(), f"--scheduler={scheduler}")
                external, job = self.stuck_job(client)
                self.assertRegex(self.begin_drain(), r"^Draining: 1 unfinished job, \d+ s left$")
                client.call(complete=pb.Complete(handle=external))
                self.assertEqual(client.wait(job).state, pb.DONE)
                self.assertIsNone(client.finish())
                client.close()
                self.assertEqual(self.finish(self.daemon), ("", ""))

    def test_new_clients_inspect_wait_cancel_and_fetch_but_bring_no_work(self):
        client = self.serve(FOREVER + self.plugin())
        client.call(value_new=pb.ValueNew(value=client.handle(), name=b"x", constructed=True,
                                          size=2, data=b"hi"))
        client.close()
        nap, other = (self.succeed(CLI, "submit", "std.sleep", "ms=99999999").strip() for _ in "12")
        gated = self.succeed(CLI, "submit", "alpha.gate").strip()
        with self.reach_gate():
            self.begin_drain()
            self.assertEqual({job["id"] for job in self.ask("jobs")}, {nap, other, gated})
            self.assertEqual(self.succeed(CLI, "value", "get", "x"), "hi")
            for words in ("submit", "std.noop"), ("plugin", "load", self.folder / "alpha.so"):
                self.refuse(7, "the daemon is stopping, and takes no new work", CLI, *words)
            waiter = self.start(CLI, "wait", gated)
        self.finish(waiter)
        self.succeed(CLI, "cancel", nap, other)
        self.assertIn("3 job records", self.finish(self.daemon)[1])
        self.assertEqual(list(self.folder.glob("socket*")), [])

    def test_a_daemon_that_is_killed_meanwhile_leaves_the_path_to_the_next(self):
        self.stuck_job(self.serve(FOREVER + self.plugin(trusted="yes")))
        self.begin_drain()
        self.daemon.kill()
        self.daemon.wait()
        self.serve("")
        self.stop_daemon(self.daemon)
        self.assertEqual(list(self.folder.glob("socket*")), [])

    def test_a_client_that_stays_does_not_hold_it(self):
        client = self.serve(FOREVER + self.plugin(trusted="yes"))
        job = self.submit(client, "alpha.gate")
        with self.reach_gate():
            self.begin_drain()
        self.assertEqual(self.finish(self.daemon), ("", ""))
        self.assertEqual(client.wait(job).state, pb.DONE)

    def test_detached_jobs_finish_without_a_client(self):
        client = self.serve(FOREVER + self.plugin())
        first = self.submit(client, "alpha.gate", flags=DETACHED)
        self.submit(client, "alpha.make_folder", args=bytes(self.folder / "made") + b"\0",
                    flags=DETACHED, after=[first])
        client.close()
        with self.reach_gate():
            self.assertIn("2 unfinished jobs", self.begin_drain())
        self.assertEqual(self.finish_daemon(self.daemon), ("", ""))
        self.assertTrue((self.folder / "made").is_dir())

    def test_a_pause_ends_and_a_new_one_does_not_last(self):
        for scheduler in "pool", "debug":
            with self.subTest(scheduler):
                client = self.serve(FOREVER + self.plugin(), f"--scheduler={scheduler}")
                external, last = self.stuck_job(client)
                client.call(pause=pb.Empty())
                first = self.submit(client, "alpha.who")
                client.let_run()
                self.begin_drain()
                self.assertEqual(client.wait(first).state, pb.DONE)
                client.call(pause=pb.Empty())
                client.call(complete=pb.Complete(handle=external))
                self.assertEqual(client.wait(last).state, pb.DONE)
                client.close()
                self.assertEqual(self.finish(self.daemon), ("", ""))

    def test_without_a_drain_paused_jobs_never_run(self):
        client = self.serve(self.plugin(trusted="yes"), "--drain=0")
        client.call(pause=pb.Empty())
        for flags in 0, DETACHED:
            self.submit(client, "alpha.make_folder", args=bytes(self.folder / "made") + b"\0",
                        flags=flags)
        self.stop_daemon(self.daemon)
        self.assertFalse((self.folder / "made").exists())

    def test_a_job_that_is_still_in_the_ring_counts(self):
        self.serve(FOREVER + self.plugin(trusted="yes"))
        client = self.connect(rings=True)
        job = client.handle()
        client.ring.put(Ring.submit_record(client.kernel(b"alpha.gate"), job, b""))
        self.begin_drain()
        client.ring.arm(job)
        self.reach_gate().close()
        self.assertEqual(client.wait(job).state, pb.DONE)
        client.close()
        self.assertEqual(self.finish(self.daemon), ("", ""))

    def test_what_is_left_at_the_end_is_canceled(self):
        client = self.serve("[daemon]\ndrain = 0.05\n" + self.plugin(trusted="yes"))
        _, job = self.stuck_job(client)
        self.daemon.terminate()
        self.assertIn("canceling 1 job that did not finish within the drain time",
                      self.finish(self.daemon)[1])
        self.assertRaises(EOFError, client.wait, job)

    def test_a_second_signal_ends_it_and_a_reload_does_nothing(self):
        client = self.serve(FOREVER + self.plugin(trusted="yes"))
        self.stuck_job(client)
        self.begin_drain()
        self.write("[nonsense]")
        self.daemon.send_signal(signal.SIGHUP)
        self.assertEqual(self.status(client).jobs_unfinished, 1)
        self.daemon.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(self.daemon)[1], "phalansteryd: canceling 1 job that did not "
                         "finish before the second signal\n")

    def test_no_drain_and_nothing_to_drain(self):
        self.stuck_job(self.serve(FOREVER + self.plugin(trusted="yes"), "--drain=0"))
        self.stop_daemon(self.daemon)
        self.serve(FOREVER)
        self.stop_daemon(self.daemon)

    def test_another_daemon_can_take_over_the_socket_meanwhile(self):
        client = self.serve(FOREVER + self.plugin(trusted="yes"))
        old = self.daemon
        self.stuck_job(client)
        self.begin_drain()
        self.serve("")
        client.close()
        self.assertEqual(self.finish_daemon(old), ("", ""))
        self.assertEqual(self.status(self.connect()).pid, self.daemon.pid)

    def test_a_forced_exit_names_the_time_that_it_allowed(self):
        client = self.serve("[daemon]\ndrain = 0\ngrace = 250ms\n" + self.plugin(trusted="yes")
                            + self.plugin("bravo"))
        self.submit(client, "alpha.gate")
        self.reach_gate()
        self.daemon.terminate()
        self.assertIn("1 job that did not stop within 5.25 seconds", self.finish(self.daemon, 1)[1])


if __name__ == "__main__":
    main()
