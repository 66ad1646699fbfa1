"""What SIGHUP changes, and what it leaves."""
import os
import signal

from rig import Refused, ServiceCase, main, of_each_thread, pb, wire

KEEP = 2


class Reload(ServiceCase):
    def assert_missing(self, client, plugin):
        with self.assertRaisesRegex(Refused, "no plugin of that name"):
            self.who(client, plugin)

    def test_limits_change_and_go_back_to_their_defaults(self):
        client = self.serve("[limits]\nrecords = 5\n", "--limit=parts=9")
        self.assertRegex(self.reload("[limits]\nsessions = 1\nparts = 3\n"), r"workers?$")
        limits = self.limits(client)
        self.assertEqual([limits[name] for name in ("sessions", "records", "parts")], [1, 65536, 9])
        with self.assertRaisesRegex((Refused, BrokenPipeError), '"sessions" of 1 |pipe'):
            self.connect()

    def test_a_configured_plugin_keeps_sessions_apart_like_any_kept_one(self):
        crasher = self.serve(self.plugin())
        host = self.who(crasher)[1]
        job = self.submit(crasher, "alpha.gate")
        with self.reach_gate():
            os.kill(host, signal.SIGKILL)
            self.assertEqual(crasher.wait(job).state, pb.ERROR)
        self.assertIn("a host of", self.log())
        self.assertNotEqual(self.who(crasher)[1], self.who(self.connect())[1])

    def test_credit_is_revoked(self):
        self.serve("")
        client = wire.Client(str(self.socket))
        self.addCleanup(client.close)
        client.hello(rings=True, version=2)
        client.value(b"x")
        self.assertNotEqual(client.ring.credit.value, 0)
        self.reload("[limits]\nmemory = 1M\n")
        self.assertEqual(client.ring.credit.value, 0)

    def test_times_change(self):
        client = self.serve(self.plugin(trusted="yes"))
        self.reload(self.plugin(trusted="yes") + "[daemon]\nlong-step=0.01\ndrain=100\ngrace=20\n")
        self.submit(client, "alpha.gate")
        with self.reach_gate():
            self.assertIn("for over 0.01 s", self.log())
        client.finish()
        self.daemon.terminate()
        self.hear("STOPPING")
        self.assertEqual(self.message(), {"EXTEND_TIMEOUT_USEC": f"{100 + 2 * 20 + 10}000000"})

    def test_it_says_what_needs_a_restart_until_that_is_undone(self):
        del self.env["PHALANSTERY_SOCKET"]
        first = f"[daemon]\nworkers = 1\nsocket = {self.socket}\n"
        client = self.serve(first)
        second = (f"[daemon]\nworkers = 2\nsocket = {self.socket}2\nsocket-mode = 666\n"
                  "scheduler = debug\n[limits]\nstore = 1M\njobs = 77\n")
        words = "a restart is needed to change socket, socket-mode, workers, scheduler, store"
        for _ in range(2):
            self.assertIn(words, self.reload(second))
            self.assertIn(words, self.log())
        self.assertEqual((self.status(client).workers, self.limits(client)["jobs"]), (1, 77))
        self.assertNotIn("restart", self.reload(first))

    def test_plugins_come_change_and_go(self):
        alpha = self.plugin()
        client = self.serve(alpha + self.plugin("bravo"))
        before = self.who(client)
        self.reload(alpha + self.plugin("delta", 4))
        self.assertEqual(self.who(client), before)
        self.assertEqual(self.who(client, "delta")[0], 4)
        self.assert_missing(client, "bravo")
        self.reload(self.plugin(edition=2))
        self.assertEqual(self.who(client)[0], 2)
        self.reload(alpha.replace("= no", "= yes"))
        self.assertEqual(self.who(client), (2, self.daemon.pid))

    def test_a_running_job_outlasts_its_plugins_section(self):
        client = self.serve(self.plugin())
        job = self.submit(client, "alpha.gate")
        with self.reach_gate():
            self.reload("")
        self.assertEqual(client.wait(job).state, pb.DONE)

    def test_it_restores_its_own_plugins_and_leaves_those_of_clients(self):
        alpha = self.plugin()
        client = self.serve(alpha + self.plugin("bravo"))
        client.call(plugin_unload=pb.Named(name=b"alpha"))
        self.plugin("bravo", 5)
        with open(self.folder / "bravo.so", "rb") as file:
            client.call(fds=[file.fileno()], plugin_load=pb.PluginLoad(flags=KEEP))
        self.reload(alpha)
        self.assertEqual([self.who(client, name)[0] for name in ("alpha", "bravo")], [1, 5])

    def test_an_error_keeps_all_the_old_settings(self):
        client = self.serve("[limits]\njobs = 50\n" + self.plugin() + self.plugin("bravo"))
        before = self.who(client), self.who(client, "bravo"), self.limits(client)
        good = "[limits]\njobs = 60\n" + self.plugin(edition=2) + self.plugin("delta", trusted="on")
        for bad, cause in (("[daemon]\ngrace = soon\n", ":10: grace takes"),
                           ("[plugin gamma]\npath = none.so\n", ":10: .* cannot be opened"),
                           (self.plugin("gamma", mood="fail"), ":10: .* init hook"),
                           ("[daemon]\nstart-timeout = 0.001\n" + self.plugin("omega", mood="wait"),
                            r":\d+: .* start timeout of 0.001 s"),
                           (None, ": No such file")):
            with self.subTest(cause):
                self.config.unlink()
                self.assertRegex(self.reload(bad and good + bad), f"failed: {self.config}{cause}")
                self.assertRegex(self.log(), f"the old settings stay: {self.config}{cause}")
                self.assertEqual((self.who(client), self.who(client, "bravo"), self.limits(client)),
                                 before)
                self.assert_missing(client, "delta")
        self.reload(good)
        self.assertEqual((self.who(client)[0], self.limits(client)["jobs"]), (2, 60))

    def test_clients_are_served_meanwhile_and_a_second_signal_is_not_lost(self):
        client = self.serve("")
        slow = self.plugin(mood="wait")
        self.write(slow + "[limits]\njobs = 60\n")
        self.daemon.send_signal(signal.SIGHUP)
        with self.reach_gate():
            self.write(slow + "[limits]\njobs = 70\n")
            self.daemon.send_signal(signal.SIGHUP)
            self.assertEqual(self.limits(self.connect())["jobs"], 4 << 20)
        self.hear("READY")
        self.hear("READY")
        self.assertEqual((self.who(client)[0], self.limits(client)["jobs"]), (1, 70))

    def test_a_stop_ends_a_reload(self):
        self.serve("")
        self.write(self.plugin("bravo") + self.plugin(mood="wait"))
        self.daemon.send_signal(signal.SIGHUP)
        self.reach_gate()
        self.stop_daemon(self.daemon)

    def test_workers_do_not_take_the_signals(self):
        self.serve("[daemon]\nworkers = 3\n")
        wanted = sum(1 << number - 1 for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM))
        threads = of_each_thread(self.daemon,
                                 lambda task: (int(task.name), (task / "status").read_text()))
        masks = [int(status.split("SigBlk:")[1].split()[0], 16)
                 for number, status in threads if number != self.daemon.pid]
        self.assertGreaterEqual(len(masks), 3)
        self.assertEqual({mask & wanted for mask in masks}, {wanted})


if __name__ == "__main__":
    main()
