"""Real runs of mpirun on this host, over shared memory or loopback, with daemons of its own."""
import os
import unittest

from runs import LEAKS, RANKS, Runs, main


class OneHost(Runs):
    def test_two_ranks(self):
        self.leaks = LEAKS
        self.play(self.daemons(2, {1: ["--limit=store=16M"]}), "transfers", "programs",
                  "anywhere", "unseen_cancels", "random")

    def test_four_ranks_on_two_daemons(self):
        self.play(self.daemons(2) * 2, "each_epoch_once", "fetching", "verdict", "other_value",
                  "failure_on_one_rank", "early_leaver", "roomy", "tightest")

    @unittest.skipUnless(os.environ.get("PHL_TEST_LARGE"), "PHL_TEST_LARGE=1 runs it, in 4 GiB")
    def test_a_value_over_2_gib(self):
        self.play(self.daemons(2), "large")

    def test_cholesky_on_two_daemons_over_loopback(self):
        self.settings["btl"] = "self,tcp"
        self.factor(self.daemons(2), 256, 32, (2, 1))

    def test_cholesky_on_four_daemons(self):
        self.factor(self.daemons(4), 300, 32, (2, 2))

    def test_cholesky_on_one_shared_daemon(self):
        self.factor(self.daemons(1) * 4, 200, 32, (2, 2))

    def test_a_killed_rank_ends_the_run_and_leaves_nothing(self):
        sockets = self.daemons(2)
        self.assertIn("signal 9", "".join(self.finish(self.mpirun(sockets, *RANKS, "killed_rank"),
                                                      137)))
        self.assert_nothing_is_left(sockets)

    def test_a_killed_daemon_fails_every_rank(self):
        self.kill_a_daemon(self.daemons(3))


if __name__ == "__main__":
    main()
