"""What one comparison has measured, and what follows from it."""

import dataclasses
import json
import math
import statistics
from pathlib import Path

TRUSTED = "trusted"
CXX = "C++"
FENCED = "fenced"
SERIAL = "serial"
OURS = (FENCED, TRUSTED)

Samples = dict[str, list[float]]  # several figures for each program
Run = dict[str, dict[str, Samples]]  # the figures of the rounds, by section and then by arguments
Medians = dict[str, float]


@dataclasses.dataclass
class Figures:
    machine: str
    cores: int
    left_out: list[str] = dataclasses.field(default_factory=list)
    runs: list[Run] = dataclasses.field(default_factory=list)
    loops: str = ""  # that program takes its own turns, and prints a table in each run

    @classmethod
    def load(cls, path: Path) -> "Figures":
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    def each_run(self) -> list["Figures"]:
        return [dataclasses.replace(self, runs=[run]) for run in self.runs]

    def rounds(self) -> dict[str, int]:
        """How many rounds each section has in a run."""
        return {section: len(values) for run in self.runs for section, cases in run.items()
                for samples in cases.values() for values in samples.values()}

    def run_medians(self, section: str) -> dict[str, Samples]:
        """For each case and program, the median of each run."""
        cases: dict[str, Samples] = {}
        for run in self.runs:
            for case, samples in run.get(section, {}).items():
                for name, values in samples.items():
                    cases.setdefault(case, {}).setdefault(name, []).append(
                        statistics.median(values))
        return cases

    def medians(self, section: str) -> dict[str, Medians]:
        """The median over the runs, since one slow phase can last for all rounds of a section."""
        return {case: {name: statistics.median(values) for name, values in samples.items()}
                for case, samples in self.run_medians(section).items()}

    def efficiencies(self) -> dict[str, list[tuple[float, float]]]:
        """For each program, the lengths of a job and the share of the ideal speed-up at each."""
        curves: dict[str, list[tuple[float, float]]] = {}
        for medians in self.medians("metg").values():
            length = medians[SERIAL]
            for name, cost in medians.items():
                if name != SERIAL:
                    curves.setdefault(name, []).append((length, length / self.cores / cost))
        return curves


def shortest_useful_job(curve: list[tuple[float, float]]) -> float:
    """The length from which the efficiency stays at one half or more.

    It is interpolated on a logarithmic axis. It is infinite if the longest job falls short, and
    the shortest job's length if none does.
    """
    poor = [i for i, (_, efficiency) in enumerate(curve) if efficiency < 0.5]
    if not poor:
        return curve[0][0]
    if poor[-1] == len(curve) - 1:
        return math.inf
    (short, low), (long, high) = curve[poor[-1]:poor[-1] + 2]
    return short * math.pow(long / short, (0.5 - low) / (high - low))
