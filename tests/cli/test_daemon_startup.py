"""The options of phalansteryd, and what it does with its socket as it starts and stops."""
import os
import re
import signal
import stat

from harness import CLI, DAEMON, SOURCE, Case, cores_of, main, of_each_thread

ALONE = DAEMON, "--config=/dev/null"


class Startup(Case):
    def start_daemon(self, *options, **rest):
        return super().start_daemon("--config=/dev/null", "--drain=0", *options, **rest)

    def names(self):
        return sorted(os.listdir(self.folder))

    def status_with(self, *options, **launcher):
        daemon = self.start_daemon(*options, **launcher)
        status = self.ask("status")
        self.stop_daemon(daemon)
        return status

    def test_help_lists_the_options_of_the_manual(self):
        options = set(re.findall(r"-(-[a-z-]+)", self.succeed(DAEMON, "--help")))
        page = (SOURCE / "man/phalansteryd.1").read_text().split(".Sh DESCRIPTION")[0]
        self.assertEqual(options, set(re.findall(r" (-[a-z-]+)", page)))
        self.assertEqual(self.names(), [])

    def test_signals_stop_it_and_remove_its_files(self):
        for number in signal.SIGTERM, signal.SIGINT:
            daemon = self.start_daemon()
            self.assertEqual(self.names(), ["socket", "socket.lock"])
            self.assertEqual(self.socket.stat().st_mode, stat.S_IFSOCK | 0o600)
            daemon.send_signal(number)
            self.assertEqual(self.finish(daemon), ("", ""))
            self.assertEqual(self.names(), [])

    def test_more_signals_do_not_spoil_a_clean_stop(self):
        for number in (signal.SIGTERM, signal.SIGINT) * 5:
            daemon = self.start_daemon()
            while daemon.poll() is None:
                daemon.send_signal(number)
            self.assertEqual(self.finish(daemon), ("", ""))

    def test_stops_with_a_client_and_its_unfinished_jobs(self):
        daemon = self.start_daemon()
        self.start_scene(count=100)
        self.stop_daemon(daemon)
        self.assertEqual(self.names(), [])

    def test_replaces_a_stale_socket(self):
        dead = self.start_daemon()
        dead.kill()
        dead.wait()
        self.assertTrue(self.socket.is_socket())
        self.refuse(7, re.escape(str(self.socket)), CLI, "status")
        fresh = self.start_daemon()
        self.assertEqual(self.ask("status")["pid"], fresh.pid)

    def test_refuses_a_live_socket(self):
        first = self.start_daemon()
        self.refuse(1, re.escape(str(self.socket)), *ALONE)
        self.assertEqual(self.names(), ["socket", "socket.lock"])
        self.assertEqual(self.ask("status")["pid"], first.pid)

    def test_leaves_a_file_that_is_no_socket(self):
        self.socket.write_text("precious")
        self.refuse(1, re.escape(str(self.socket)), *ALONE)
        self.assertEqual(self.socket.read_text(), "precious")
        self.assertEqual(self.names(), ["socket"])

    def test_path_at_and_past_the_limit(self):
        longest = f"{self.folder}/".ljust(107, "x")
        self.refuse(1, "long|107", *ALONE, "--socket", longest + "x")
        self.assertEqual(self.names(), [])
        self.start_daemon("--socket", longest)
        self.assertEqual(self.ask("status", "--socket", longest)["socket"], longest)

    def test_default_socket_is_in_the_runtime_folder(self):
        del self.env["PHALANSTERY_SOCKET"]
        daemon = self.start_daemon()
        status = self.ask("status", "--socket", self.folder / "phalanstery/socket")
        self.assertEqual(status["pid"], daemon.pid)

    def test_bad_options_name_the_cause(self):
        bad_values = {
            "workers": ["0", "-1", "2x", "", "9" * 30],
            "scheduler": ["fast", "debug:", "debug:x", "debug:-1", "debugger", "pool:1"],
            "limit": [*(f"store={size}" for size in (0, -1, "1X", "1MM", "M", "9" * 30, "")),
                      f"store={1 << 34}G", "", "store", "colour=1", "jobs=1,", "args=4095"],
            "blocking-threads": ["0", "1025", "auto"],
            "socket-mode": ["", "66", "668", "1777", "rw"],
            "drain": ["", "-1", "1x", "s", ".", "0.0001", "1000001"],
            "config": [""],
            "ready-fd": ["x", "-1"],
        }
        for option, values in bad_values.items():
            for value in values:
                with self.subTest(f"--{option}={value}"):
                    self.refuse(2, option, *ALONE, f"--{option}={value}")
        for word in "--colour", "--workers", "--work=2", "--he", "surplus":
            with self.subTest(word):
                self.refuse(2, word, *ALONE, word)
        self.assertEqual(self.names(), [])

    def test_store_size_units(self):
        for size, capacity in ("67108864", 1 << 26), ("32768kib", 1 << 25), ("1G", 1 << 30):
            status = self.status_with("--limit", f"store={size}")
            self.assertEqual(status["store_capacity"], capacity)

    def test_debug_scheduler_has_seed_zero_by_default(self):
        self.assertEqual(self.status_with("--scheduler=debug")["scheduler"], "debug:0")

    def test_workers_follow_the_affinity_mask(self):
        taskset = "taskset", "-c", str(max(os.sched_getaffinity(0)))
        self.assertEqual(self.status_with(launcher=taskset)["workers"], 1)
        self.assertEqual(self.status_with("--workers", "5", launcher=taskset)["workers"], 5)

    def test_default_workers_are_pinned_to_distinct_cores(self):
        daemon = self.start_daemon()
        usable = os.sched_getaffinity(0)
        workers = self.ask("status")["workers"]
        self.assertIn(workers, range(1, len(usable) + 1))
        if workers < len(usable):
            self.skipTest("a CPU quota limits the workers")
        masks = of_each_thread(daemon, cores_of)
        self.assertEqual({min(mask) for mask in masks if len(mask) == 1}, usable)

    def test_fewer_workers_than_cores_are_not_pinned(self):
        usable = os.sched_getaffinity(0)
        if len(usable) == 1:
            self.skipTest("there is a single core")
        daemon = self.start_daemon("--workers=1")
        self.assertEqual(set(map(frozenset, of_each_thread(daemon, cores_of))), {frozenset(usable)})


if __name__ == "__main__":
    main()
