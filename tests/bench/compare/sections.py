"""What each section of the comparison runs."""

import dataclasses

from programs import BENCH, CHOLESKY, DPOTRF, FLOORS, RUNTIMES, SERIAL_LOOPS, TYPED, Cases, Program

EVERYONE = [*BENCH, *RUNTIMES, SERIAL_LOOPS]
LOOPS_ROUNDS = 11
SHORT_JOB_GRAIN = 1600  # about 2 microseconds; the serial column has the exact length


@dataclasses.dataclass(frozen=True)
class Section:
    rounds: int
    cases: Cases


def beside(*names: str) -> list[Program]:
    """Both of ours, these peers and the serial program."""
    return [*BENCH, *(peer for peer in (*RUNTIMES, *FLOORS) if peer.name in names), SERIAL_LOOPS]


def plan(small: bool) -> dict[str, Section]:
    """The small sizes show that everything works, and their figures mean nothing."""
    def size(full: int) -> int:
        return max(16, full // 100) if small else full

    grains = [2**power for power in range(7, 17, 3 if small else 1)]
    n, tiles = (256, (64, 32)) if small else (4096, (256, 32))
    nesting = beside("oneTBB", "Taskflow", "libgomp", "libomp")
    fenced, tbb = BENCH[0], RUNTIMES[0]
    return {
        "independent": Section(5, {f"independent {size(400000)}": EVERYONE}),
        "chain": Section(5, {f"chain {size(200000)}": EVERYONE}),
        "stencil": Section(5, {f"stencil {size(10000)}": EVERYONE}),
        "graph": Section(3, {f"{accesses}graph {size(rows)} {grain}": EVERYONE
                             for rows, grain in ((5000, 0), (2000, SHORT_JOB_GRAIN))
                             for accesses in ("", "--accesses 1 ", "--accesses 4 ",
                                              "--accesses 17 ")}),
        "fib": Section(3, {f"fib {14 if small else 27}": nesting}),
        "after": Section(5, {f"after {size(200000)}": EVERYONE}),
        "alternate": Section(3, {f"alternate-chain {size(50000)}": EVERYONE,
                                 f"alternate-independent {size(400000)}": EVERYONE}),
        "queens": Section(3, {f"queens {7 if small else 12}": nesting}),
        "tree": Section(3, {f"tree {size(500000)}": nesting}),
        "sort": Section(3, {f"sort {size(leaves)} {keys}": beside("oneTBB")
                            for leaves, keys in ((4096, 1024), (16384, 64))}),
        "cxx": Section(11, {
            **dict.fromkeys((f"independent {size(400000)}", f"chain {size(200000)}",
                             f"after {size(200000)}", f"stencil {size(10000)}",
                             f"fib {14 if small else 27}", f"queens {7 if small else 12}"),
                            [TYPED, fenced, tbb]),
            f"roundtrip {size(20000)}": [TYPED, fenced],
            f"results {size(5000)}": [TYPED],
            **{f"quicksort {size(10**7)} {keys}": [TYPED, tbb] for keys in (1024, 4096)}}),
        "roundtrip": Section(5, {f"roundtrip {size(20000)}": [*BENCH, *FLOORS]}),
        "temporaries": Section(3, {f"temporaries {size(50000)}": beside("socket", "oneTBB")}),
        "first-map": Section(3, {f"first-map {10**5 if small else 10**8}": beside("oneTBB")}),
        "metg": Section(3, {f"stencil {size(min(2000, 2**22 // grain))} {grain}": EVERYONE
                            for grain in grains}),
        "cholesky": Section(3, {**{f"{n} {tile}": CHOLESKY for tile in tiles},
                                f"{n} {n}": [DPOTRF]}),
        "clients": Section(3, {f"--clients {clients} stencil {size(steps)} {grain}": EVERYONE
                               for steps, grain in ((32000, 0), (4800, 4096))
                               for clients in (1, 4, 16)}),
        "handoff": Section(3, {f"--bytes {length} handoff {size(20000)}": BENCH
                               for length in (2**10, 2**24 if small else 2**30)}),
        "idle": Section(3, {f"--idle {sessions} {workload} {size(jobs)}": BENCH
                            for workload, jobs in (("independent", 1000000), ("roundtrip", 20000))
                            for sessions in (0, size(1000))}),
    }


def loops_arguments(small: bool, rounds: int | None) -> str:
    return f"{10**5 if small else 10**8} {rounds or LOOPS_ROUNDS}"
