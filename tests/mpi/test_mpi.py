"""Real runs of mpirun on this host, over shared memory or loopback, with daemons of its own."""
import json
import os
import re
import sys
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "cli"))
from harness import BUILD, CLI, DEADLINE, SOURCE, Case, main  # noqa: E402

RANKS = [BUILD / "tests/mpi/ranks", BUILD / "tests/mpi/.libs/kernels.so"]
CHOLESKY = BUILD / "examples/mpi/cholesky"

SETTINGS = {
    "pml": "ob1", "osc": "sm", "mtl": "^ofi,psm,psm2",
    "oob_tcp_if_include": "lo", "btl_tcp_if_include": "lo",
    "plm": "isolated", "ras": "^slurm,gridengine",
    # Containers may forbid one process to read another's memory. Large fragments make up for it.
    "btl_vader_single_copy_mechanism": "none", "btl_vader_max_send_size": 1 << 20,
    "btl_vader_segment_size": 1 << 26,
    # A thread that yields in each poll gets no time beside busy workers.
    "mpi_yield_when_idle": "0", "odls_base_sigkill_timeout": "0",
}
# To tell Open MPI's leaks from ours takes a slow unwinder, so only one run looks for them.
LEAKS = f"suppressions={SOURCE}/tests/mpi/leaks.supp:print_suppressions=0:fast_unwind_on_malloc=0"
RACES = f"suppressions={SOURCE}/tests/mpi/races.supp"


def tiles_moved(n, tile, rows, columns):
    """How many tiles and bytes cross if each finished tile goes once to each rank that reads it."""
    sides = [min(tile, n - start) for start in range(0, n, tile)]
    across = len(sides)
    sizes = []
    for k in range(across):
        for i in range(k, across):
            readers = [(i, j) for j in range(k + 1, i + 1)] + [(m, i) for m in range(i + 1, across)]
            ranks = {(m % rows, j % columns) for m, j in readers} - {(i % rows, k % columns)}
            sizes += [8 * sides[i] * sides[k]] * len(ranks)
    return len(sizes), sum(sizes)


class Runs(Case):
    transport = "vader"
    leaks = "detect_leaks=0"

    def daemons(self, count, options=None):
        """Returns their sockets. `options` has further words for some of them."""
        sockets = [self.folder / f"socket{index}" for index in range(count)]
        self.processes = [
            self.start_daemon("--socket", socket, "--workers=2", *(options or {}).get(index, []))
            for index, socket in enumerate(sockets)]
        return sockets

    def mpirun(self, sockets, *command):
        """One rank for each socket."""
        words = ["mpirun", "--oversubscribe", "--bind-to", "none", "--host", "localhost",
                 "--timeout", str(DEADLINE - 10)]
        words += ["--allow-run-as-root"] if os.geteuid() == 0 else []
        for name, value in {**SETTINGS, "btl_vader_backing_directory": self.folder}.items():
            self.env[f"OMPI_MCA_{name}"] = str(value)
        self.env["OMPI_MCA_btl"] = f"self,{self.transport}"
        self.env["HWLOC_COMPONENTS"] = "-gl,-opencl"
        races = f"TSAN_OPTIONS={os.environ.get('TSAN_OPTIONS', '')}:{RACES}"
        for socket in sockets:
            words += ["-n", "1", "env", f"PHALANSTERY_SOCKET={socket}",
                      f"LSAN_OPTIONS={self.leaks}", races, *command, ":"]
        run = self.start(*map(str, words[:-1]))
        self.addCleanup(lambda: run.poll() is None and (run.terminate(), run.wait()))
        return run

    def assert_nothing_is_left(self, sockets):
        counts = ["sessions", "jobs_unfinished", "values", "store_bytes", "plugins"]
        end = time.monotonic() + DEADLINE
        for socket in set(sockets):
            left = None
            while left != [1, 0, 0, 0, 0]:
                self.assertLess(time.monotonic(), end, left)
                status = json.loads(self.succeed(CLI, "--socket", socket, "--json", "status"))
                left = [status[count] for count in counts]

    def play(self, sockets, *scenes):
        self.assertEqual(self.finish(self.mpirun(sockets, *RANKS, *scenes)), ("", ""))
        self.assert_nothing_is_left(sockets)

    def factor(self, sockets, n, tile, grid):
        output, errors = self.finish(self.mpirun(sockets, CHOLESKY, n, tile))
        self.assertEqual(errors, "")
        found = re.fullmatch(
            r"\S+ GFLOP/s residual (\S+) grid (\d+)x(\d+) moved (\d+) tiles (\d+) bytes\n", output)
        self.assertLess(float(found[1]), 1e-14)
        self.assertEqual(tuple(map(int, found.groups()[1:])), grid + tiles_moved(n, tile, *grid))

    def test_two_ranks(self):
        self.leaks = LEAKS
        self.play(self.daemons(2, {1: ["--limit=store=16M"]}), "transfers", "programs",
                  "anywhere", "random")

    def test_four_ranks_on_two_daemons(self):
        self.play(self.daemons(2) * 2, "each_epoch_once", "fetching", "verdict", "other_value",
                  "failure_on_one_rank", "early_leaver", "roomy", "tightest")

    @unittest.skipUnless(os.environ.get("PHL_TEST_LARGE"), "PHL_TEST_LARGE=1 runs it, in 4 GiB")
    def test_a_value_over_2_gib(self):
        self.play(self.daemons(2), "large")

    def test_cholesky_on_two_daemons_over_loopback(self):
        self.transport = "tcp"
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
        sockets = self.daemons(3)
        run = self.mpirun(sockets, *RANKS, "killed_daemon")
        self.assertEqual(self.read_line(run.stdout), "waiting")
        self.processes[1].kill()
        self.processes[1].wait()
        self.assertEqual(self.finish(run), ("", ""))
        self.assert_nothing_is_left(sockets[::2])


if __name__ == "__main__":
    main()
