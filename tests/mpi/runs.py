"""Starts mpirun and daemons, and checks what the runs leave."""
import json
import os
import re
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "cli"))
from harness import BUILD, CLI, DEADLINE, SOURCE, Case, main  # noqa: E402

__all__ = ["CHOLESKY", "CLI", "LEAKS", "RANKS", "Runs", "main", "tiles_moved"]

RANKS = [BUILD / "tests/mpi/ranks", BUILD / "tests/mpi/.libs/kernels.so"]
CHOLESKY = BUILD / "examples/mpi/cholesky"

SETTINGS = {
    "pml": "ob1", "btl": "self,vader", "osc": "sm", "mtl": "^ofi,psm,psm2",
    "oob_tcp_if_include": "lo", "btl_tcp_if_include": "lo",
    "plm": "isolated", "ras": "^slurm,gridengine",
    # Containers may forbid one process to read another's memory. Large fragments make up for it.
    "btl_vader_single_copy_mechanism": "none", "btl_vader_max_send_size": 1 << 20,
    "btl_vader_segment_size": 1 << 26,
    # Over TCP, one thread may drop a peer's connection while another is still adding that peer.
    "mpi_add_procs_cutoff": 64,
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
    leaks = "detect_leaks=0"
    maxDiff = None  # Open MPI complains at length

    def setUp(self):
        super().setUp()
        self.settings = {**SETTINGS, "btl_vader_backing_directory": self.folder}

    def daemon_launcher(self, index):
        return ()

    def daemons(self, count, options=None):
        """Returns their sockets. `options` has further words for some of them."""
        sockets = [self.folder / f"socket{index}" for index in range(count)]
        self.processes = [
            self.start_daemon("--socket", socket, "--workers=2", *(options or {}).get(index, []),
                              launcher=self.daemon_launcher(index))
            for index, socket in enumerate(sockets)]
        return sockets

    def start_mpirun(self, *words, launcher=()):
        self.env.update({f"OMPI_MCA_{name}": str(value) for name, value in self.settings.items()},
                        OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                        HWLOC_COMPONENTS="-gl,-opencl")
        run = self.start(*launcher, "mpirun", "--oversubscribe", "--bind-to", "none", "--timeout",
                         str(DEADLINE - 10), *map(str, words))
        self.addCleanup(lambda: run.poll() is None and (run.terminate(), run.wait()))
        return run

    def sanitizer_options(self):
        return [f"LSAN_OPTIONS={self.leaks}",
                f"TSAN_OPTIONS={os.environ.get('TSAN_OPTIONS', '')}:{RACES}"]

    def mpirun(self, sockets, *command):
        """One rank for each socket."""
        words = ["--host", "localhost"]
        for socket in sockets:
            words += ["-n", "1", "env", f"PHALANSTERY_SOCKET={socket}", *self.sanitizer_options(),
                      *command, ":"]
        return self.start_mpirun(*words[:-1])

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
        self.check_factor(self.mpirun(sockets, CHOLESKY, n, tile), n, tile, grid)

    def check_factor(self, run, n, tile, grid):
        output, errors = self.finish(run)
        self.assertEqual(errors, "")
        found = re.fullmatch(
            r"\S+ GFLOP/s residual (\S+) grid (\d+)x(\d+) moved (\d+) tiles (\d+) bytes\n", output)
        self.assertLess(float(found[1]), 1e-14)
        self.assertEqual(tuple(map(int, found.groups()[1:])), grid + tiles_moved(n, tile, *grid))

    def kill_a_daemon(self, sockets):
        run = self.mpirun(sockets, *RANKS, "killed_daemon")
        self.assertEqual(self.read_line(run.stdout), "waiting")
        self.processes[1].kill()
        self.processes[1].wait()
        self.assertEqual(self.finish(run), ("", ""))
        self.assert_nothing_is_left(sockets[::2])
