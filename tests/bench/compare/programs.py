"""The programs of a build tree, and how to run them in turns."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

from figures import FENCED, SERIAL, TRUSTED, Samples

DEADLINE = 300  # seconds for one run
REPORT = re.compile(r"([\d.]+) (?:ns/job checksum ([0-9a-f]{16})|GFLOP/s residual \S+)")


class Failure(Exception):
    """Ends the comparison, with a sentence for the user."""


@dataclasses.dataclass(frozen=True)
class Program:
    name: str
    path: str  # from tests/bench
    options: tuple[str, ...] = ()
    needs: str = ""  # without which it is not built, and is left out


SERIAL_LOOPS = Program(SERIAL, "peers/serial")
BENCH = [Program(TRUSTED, "bench"), Program(FENCED, "bench", ("--fenced",))]
RUNTIMES = [
    Program("oneTBB", "peers/tbb", needs="libtbb-dev"),
    Program("Taskflow", "peers/taskflow", needs="Taskflow 4 under TASKFLOW_PREFIX"),
    Program("libgomp", "peers/gomp", needs="gcc"),
    Program("libomp", "peers/omp", needs="clang and libomp-dev"),
    Program("StarPU", "peers/starpu", needs="libstarpu-dev"),
]
FLOORS = [Program("socket", "peers/socket"), Program("memory", "peers/memory")]
CHOLESKY = [
    Program(TRUSTED, "cholesky"),
    Program(FENCED, "cholesky", ("--fenced",)),
    *(dataclasses.replace(peer, path=peer.path.replace("/", "/cholesky_"))
      for peer in RUNTIMES if peer.name in ("libgomp", "libomp", "StarPU")),
]
DPOTRF = Program("dpotrf", "peers/cholesky_openblas")
LOOPS = Program("loops", "loops", needs="libtbb-dev")
NAMES = [program.name for program in (*BENCH, *RUNTIMES, *FLOORS, DPOTRF)]

Cases = dict[str, list[Program]]  # the arguments of a run, and who gets them


@dataclasses.dataclass
class Runner:
    build: Path
    scratch: Path
    unwanted: set[str]
    left_out: list[str]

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

    def report(self, program: Program, arguments: str) -> tuple[float, str | None]:
        """The figure and the checksum. A program that has a residual instead checks it itself."""
        output = self.output(program, arguments).strip()
        report = REPORT.fullmatch(output)
        if not report:
            raise Failure(f"{program.name} printed {output!r} for {arguments}")
        return float(report[1]), report[2]

    def serial_checksum(self, arguments: str) -> str | None:
        """Idle sessions and the size of a value do not change it."""
        return self.report(SERIAL_LOOPS, re.sub(r"--(idle|bytes) \d+", "", arguments))[1]

    def take_turns(self, cases: Cases, rounds: int) -> dict[str, Samples]:
        """A round runs everything once, so that all meet the same changes of the machine."""
        turns = [(arguments, program) for arguments, programs in cases.items()
                 for program in programs if self.has(program)]
        samples: dict[str, Samples] = {}
        checksums: dict[str, str | None] = {}
        for number in range(rounds):
            for arguments, program in turns[::-1] if number % 2 else turns:
                figure, checksum = self.report(program, arguments)
                if checksum and arguments not in checksums:
                    checksums[arguments] = self.serial_checksum(arguments)
                if checksum and checksum != checksums[arguments]:
                    raise Failure(f"{program.name} has the checksum {checksum} for {arguments}, "
                                  f"and the serial program has {checksums[arguments]}")
                samples.setdefault(arguments, {}).setdefault(program.name, []).append(figure)
            print(".", end="", file=sys.stderr, flush=True)
        return samples
