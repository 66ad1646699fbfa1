"""What one comparison has measured, and what follows from it."""

import dataclasses
import json
import math
import statistics
from pathlib import Path

TRUSTED = "trusted"
FENCED = "fenced"
SERIAL = "serial"
OURS = (TRUSTED, FENCED)
WORKLOADS = ("independent", "chain", "stencil", "fib")

Samples = dict[str, list[float]]  # for each program, a figure from each round
Medians = dict[str, float]


@dataclasses.dataclass
class Figures:
    machine: str
    cores: int
    left_out: list[str] = dataclasses.field(default_factory=list)
    # By section, and then by the arguments of the run.
    samples: dict[str, dict[str, Samples]] = dataclasses.field(default_factory=dict)
    loops: str = ""  # that program takes its own turns, and prints its own table

    @classmethod
    def load(cls, path: Path) -> "Figures":
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    def medians(self, section: str) -> dict[str, Medians]:
        return {case: {name: statistics.median(values) for name, values in samples.items()}
                for case, samples in self.samples.get(section, {}).items()}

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
