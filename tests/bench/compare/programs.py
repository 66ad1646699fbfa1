"""The programs of a build tree, and how to run them in turns."""

import dataclasses
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from figures import CXX, FENCED, SERIAL, TRUSTED, Samples

DEADLINE = 300  # seconds for one run
REPORT = re.compile(r"(?:digest (?P<digest>[0-9a-f]{16})\n)?(?P<figure>[\d.]+) "
                    r"(?:ns/job checksum (?P<checksum>[0-9a-f]{16})|GFLOP/s residual \S+)")


class Failure(Exception):
    """Ends the comparison, with a sentence for the user."""


@dataclasses.dataclass(frozen=True)
class Program:
    name: str
    path: str  # from tests/bench
    options: tuple[str, ...] = ()
    needs: str = ""  # without which it is not built, and is left out


SERIAL_LOOPS = Program(SERIAL, "peers/serial")
BENCH = [Program(FENCED, "bench", ("--fenced",)), Program(TRUSTED, "bench")]
RUNTIMES = [
    Program("oneTBB", "peers/tbb", needs="libtbb-dev"),
    Program("Taskflow", "peers/taskflow", needs="Taskflow 4 under TASKFLOW_PREFIX"),
    Program("libgomp", "peers/gomp", needs="gcc"),
    Program("libomp", "peers/omp", needs="clang and libomp-dev"),
    Program("StarPU", "peers/starpu", needs="libstarpu-dev"),
]
FLOORS = [Program("socket", "peers/socket"), Program("memory", "peers/memory")]
CHOLESKY = [
    Program(FENCED, "cholesky", ("--fenced",)),
    Program(TRUSTED, "cholesky"),
    *(dataclasses.replace(peer, path=peer.path.replace("/", "/cholesky_"))
      for peer in RUNTIMES if peer.name in ("libgomp", "libomp", "StarPU")),
]
DPOTRF = Program("dpotrf", "peers/cholesky_openblas")
TYPED = Program(CXX, "typed")
LOOPS = Program("loops", "loops", needs="libtbb-dev")
NAMES = [program.name for program in (*BENCH, TYPED, *RUNTIMES, *FLOORS, DPOTRF)]

Cases = dict[str, list[Program]]  # the arguments of a run, and who gets them
Sums = dict[str, str | None]  # the checksum and the digest


@dataclasses.dataclass
class Runner:
    build: Path
    scratch: Path
    unwanted: set[str]
    left_out: list[str]
    expected: dict[str, Sums] = dataclasses.field(default_factory=dict)  # by the arguments

    def path(self, program: Program) -> Path:
        return self.build / "tests/bench" / program.path

    def has(self, program: Program) -> bool:
        if program.name in self.unwanted:
            return False
        if self.path(program).exists():
            return True
        if not program.needs:
            raise Failure(f"{self.path(program)} is missing: run make bench-programs")
        note = f"{program.name} is left out: it needs {program.needs}."
        if note not in self.left_out:
            self.left_out.append(note)
        return False

    def output(self, program: Program, arguments: str) -> str:
        command = [str(self.path(program)), *program.options, *arguments.split()]
        environment = {**os.environ, "STARPU_HOME": str(self.scratch), "STARPU_SILENT": "1"}
        try:
            return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True,
                                  timeout=DEADLINE, check=True).stdout
        except subprocess.CalledProcessError as error:
            raise Failure(f"{' '.join(command)} ended with status {error.returncode}") from None
        except subprocess.TimeoutExpired:
            raise Failure(f"{' '.join(command)} did not end in {DEADLINE} seconds") from None

    def report(self, program: Program, arguments: str) -> tuple[float, Sums]:
        output = self.output(program, arguments).strip()
        report = REPORT.fullmatch(output)
        if not report:
            raise Failure(f"{program.name} printed {output!r} for {arguments}")
        return float(report["figure"]), {kind: report[kind] for kind in ("checksum", "digest")}

    def check(self, program: Program, arguments: str, sums: Sums) -> None:
        """A program that has a residual instead of a checksum checks it itself."""
        if not sums["checksum"]:
            return
        if arguments not in self.expected:
            # Idle sessions and the size of a value change no sum.
            serial_arguments = re.sub(r"--(idle|bytes) \d+", "", arguments)
            self.expected[arguments] = self.report(SERIAL_LOOPS, serial_arguments)[1]
        for kind, expected in self.expected[arguments].items():
            if sums[kind] != expected:
                raise Failure(f"{program.name} has the {kind} {sums[kind] or '(none)'} for "
                              f"{arguments}, and the serial program has {expected or 'none'}")

    def turns(self, cases: Cases, rounds: int) -> Iterator[tuple[str, Program]]:
        """A round runs everything once, so that all meet the same changes of the machine."""
        turns = [(arguments, program) for arguments, programs in cases.items()
                 for program in programs if self.has(program)]
        for number in range(rounds):
            yield from turns[::-1] if number % 2 else turns
            print(".", end="", file=sys.stderr, flush=True)

    def take_turns(self, cases: Cases, rounds: int) -> dict[str, Samples]:
        samples: dict[str, Samples] = {}
        for arguments, program in self.turns(cases, rounds):
            figure, sums = self.report(program, arguments)
            self.check(program, arguments, sums)
            samples.setdefault(arguments, {}).setdefault(program.name, []).append(figure)
        return samples
