"""usage: PYTHONPATH=build/client/python/site /usr/bin/python3 tests/bench/executors.py [SECTION...]

Measures the Python package beside ProcessPoolExecutor, multiprocessing.Pool and joblib's loky, all
with default settings. They take turns within each round, and a figure is the median of the rounds.
The sections are tasks, arrays, start, stencil, search and neighbour.
"""
import contextlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import joblib
import numpy as np
import phalanstery as phl
from joblib.externals import loky

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples/python"))
ROUNDS = 9
NAMES = "Phalanstery", "ProcessPoolExecutor", "Pool", "loky"


def square(number):
    return number * number


def describe(number):
    return f"the result of the task with the number {number}"


def corner(data):
    return float(data[-1])


class Pool:
    """multiprocessing.Pool with the methods of an executor, each by its fastest way."""

    def __init__(self):
        self.pool = multiprocessing.Pool()
        self.shutdown = self.pool.terminate

    def map(self, function, items, chunksize=1):
        return self.pool.map(function, items, chunksize)


def submit_all(pool, function, items):
    if isinstance(pool, Pool):
        return [each.get() for each in [pool.pool.apply_async(function, (i,)) for i in items]]
    return [each.result() for each in [pool.submit(function, i) for i in items]]


def one_by_one(pool, function, items):
    if isinstance(pool, Pool):
        return [pool.pool.apply(function, (i,)) for i in items]
    return [pool.submit(function, i).result() for i in items]


def completed(pool, function, items):
    if isinstance(pool, Pool):
        return sorted(pool.pool.imap_unordered(function, items))
    return sorted(each.result() for each in as_completed([pool.submit(function, i) for i in items]))


@contextlib.contextmanager
def pools():
    made = [phl.Executor(), ProcessPoolExecutor(), Pool(), loky.ProcessPoolExecutor()]
    yield dict(zip(NAMES, made))
    for pool in made:
        pool.shutdown()


def compare(title, runs, expected, scale=1.0, rounds=ROUNDS):
    """Prints each run's time, and the best other's over the first's. A round warms them up."""
    times = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            began = time.perf_counter()
            result = run()
            times[name].append((time.perf_counter() - began) * scale)
            if not np.array_equal(result, expected):
                sys.exit(f"{title}: {name} has a wrong result")
    ours, *others = (each[1:] for each in times.values())
    ratios = [min(theirs) / own for own, *theirs in zip(ours, *others)]
    print(f"{title}:",
          *(f"{name} {statistics.median(each[1:]):.4g}," for name, each in times.items()),
          f"ratio {statistics.median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})",
          flush=True)


def tasks():
    with pools() as each:
        for title, way, function, count in (
                ("map", lambda pool, *work: list(pool.map(*work)), square, 10_000),
                ("submit", submit_all, square, 10_000),
                ("as_completed", completed, square, 10_000),
                ("map, results of 45 bytes", lambda pool, *work: list(pool.map(*work)), describe,
                 10_000),
                ("map in 8 chunks", lambda pool, *work: list(pool.map(*work, chunksize=25_000)),
                 square, 200_000),
                ("round trip", one_by_one, square, 2000)):
            compare(f"{title}, µs each",
                    {name: lambda pool=pool: way(pool, function, range(count))
                     for name, pool in each.items()},
                    list(map(function, range(count))), 1e6 / count)


def arrays():
    with pools() as each:
        ours = each[NAMES[0]]
        shared = {f"{size} bytes": ours.array(np.ones(size // 8)) for size in (1 << 10, 1 << 20,
                                                                               1 << 28, 1 << 31)}
        compare("a shared array, µs", {name: lambda x=x: one_by_one(ours, corner, [x] * 500)
                                       for name, x in shared.items()}, [1] * 500, 1e6 / 500)
        data = np.ones(1 << 25)
        compare("a plain array of 256 MiB, s", {name: lambda pool=pool: one_by_one(
            pool, corner, [data]) for name, pool in each.items()}, [1], rounds=3)


def start():
    def first_result(text):
        with subprocess.Popen([sys.executable, "-c", text], stdout=subprocess.PIPE) as program:
            line = program.stdout.readline()
            times.setdefault(name, []).append(time.perf_counter() - began)
        return line

    work = "def f(x): return x\nprint(Executor().submit(f, 1).result(), flush=True)"
    programs = {
        "Phalanstery": f"from phalanstery import Executor\n{work}",
        "with a shared array": "import phalanstery\ndef f(x): return len(x)\n"
                               "pool = phalanstery.Executor()\n"
                               "print(pool.submit(f, pool.zeros(1)).result(), flush=True)",
        "ProcessPoolExecutor":
            f"from concurrent.futures import ProcessPoolExecutor as Executor\n{work}",
        "Pool": "import multiprocessing\ndef f(x): return x\n"
                "with multiprocessing.Pool() as pool: print(pool.apply(f, [1]), flush=True)",
        "loky": f"from joblib.externals.loky import get_reusable_executor as Executor\n{work}",
    }
    times = {}
    for _ in range(ROUNDS):
        for name, text in programs.items():
            began = time.perf_counter()
            if first_result(text) != b"1\n":
                sys.exit(f"{name} has a wrong result")
    print("from the program's start to a result, s:",
          *(f"{name} {statistics.median(each):.3f}," for name, each in times.items()))


def relaxed(above, band, below):
    from stencil import relax
    new = band.copy()
    relax(new, above, band, below)
    return new


def stencil():
    """The others cannot share the plate, so its bands travel with each step."""
    import stencil as example
    plate, steps = example.hot_edge(4000), 20

    def by_copies(pool):
        bands = np.array_split(plate, example.band_count(plate))
        for _ in range(steps):
            work = [(bands[i - 1][-1:], band, bands[(i + 1) % len(bands)][:1])
                    for i, band in enumerate(bands)]
            bands = (pool.pool.starmap(relaxed, work) if isinstance(pool, Pool)
                     else list(pool.map(relaxed, *zip(*work))))
        return np.concatenate(bands)

    with pools() as each:
        runs = {name: lambda pool=pool: by_copies(pool) for name, pool in each.items()}
        runs[NAMES[0]] = lambda: example.in_pool(each[NAMES[0]], plate, steps)
        runs["serial"] = lambda: example.serial(plate, steps)
        compare(f"{steps} steps of the stencil, s", runs, runs["serial"](), rounds=3)


def search():
    import grid_search as example
    import phalanstery.joblib  # noqa: F401

    def scores(backend):
        with joblib.parallel_backend(backend):
            return example.search().cv_results_["mean_test_score"]

    backends = "phalanstery", "loky", "sequential"
    compare("the grid search, s",
            {name: lambda name=name: scores(name) for name in backends}, scores("sequential"),
            rounds=3)


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def neighbour():
    """Another program floods the cores with eight workers of the same kind."""
    flood = ("import sys, time\nfrom {} import {} as Executor\n"
             "def spin(_):\n    end = time.process_time() + 0.05\n"
             "    while time.process_time() < end: pass\n"
             "pool = Executor(8)\nlist(pool.map(spin, range(32)))\n"
             "pool.map(spin, range(10000))\nprint(flush=True)\nsys.stdin.readline()\n"
             "pool.shutdown(cancel_futures=True)\n")
    for module, name, make in (("phalanstery", "Executor", phl.Executor),
                               ("concurrent.futures", "ProcessPoolExecutor", ProcessPoolExecutor)):
        with make() as pool, subprocess.Popen(
                [sys.executable, "-c", flood.format(module, name)], stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=dict(os.environ, PHALANSTERY_SOCKET=phl.Executor().socket)) as other:
            list(pool.map(spin, [0.1] * 4))
            other.stdout.readline()
            began = time.perf_counter()
            list(pool.map(spin, [0.02] * 150))
            share = 3 / (time.perf_counter() - began) / pool._max_workers
            print(f"beside a program with eight workers, {name} gets {share:.0%} of the cores")
            other.communicate(b"\n")  # forked workers hold the pipe open


SECTIONS = tasks, arrays, start, stencil, search, neighbour

if __name__ == "__main__":
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
