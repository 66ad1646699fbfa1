"""What each section of the comparison runs."""

import dataclasses

from programs import BENCH, CHOLESKY, DPOTRF, FLOORS, RUNTIMES, SERIAL_LOOPS, Cases

EVERYONE = [*BENCH, *RUNTIMES, SERIAL_LOOPS]
LOOPS_ROUNDS = 11


@dataclasses.dataclass(frozen=True)
class Section:
    rounds: int
    cases: Cases


def plan(small: bool) -> dict[str, Section]:
    """The small sizes show that everything works, and their figures mean nothing."""
    def size(full: int) -> int:
        return max(16, full // 100) if small else full

    grains = [2**power for power in range(7, 17, 3 if small else 1)]
    n, tiles = (256, (64, 32)) if small else (4096, (256, 32))
    return {
        "independent": Section(9, {f"independent {size(400000)}": EVERYONE}),
        "chain": Section(9, {f"chain {size(200000)}": EVERYONE}),
        "stencil": Section(9, {f"stencil {size(10000)}": EVERYONE}),
        "fib": Section(7, {f"fib {14 if small else 27}":
                           [program for program in EVERYONE if program.name != "StarPU"]}),
        "roundtrip": Section(9, {f"roundtrip {size(20000)}": [*BENCH, *FLOORS]}),
        "metg": Section(5, {f"stencil {size(min(2000, 2**22 // grain))} {grain}": EVERYONE
                            for grain in grains}),
        "cholesky": Section(3, {**{f"{n} {tile}": CHOLESKY for tile in tiles},
                                f"{n} {n}": [DPOTRF]}),
        "clients": Section(3, {f"--clients {clients} stencil {size(steps)} {grain}": EVERYONE
                               for steps, grain in ((32000, 0), (4800, 4096))
                               for clients in (1, 4, 16)}),
        "handoff": Section(5, {f"--bytes {length} handoff {size(20000)}": BENCH
                               for length in (2**10, 2**24 if small else 2**30)}),
        "idle": Section(7, {f"--idle {sessions} {workload} {size(jobs)}": BENCH
                            for workload, jobs in (("independent", 1000000), ("roundtrip", 20000))
                            for sessions in (0, size(1000))}),
    }


def loops_arguments(small: bool, rounds: int | None) -> str:
    return f"{10**5 if small else 10**8} {rounds or LOOPS_ROUNDS}"
