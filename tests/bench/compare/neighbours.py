"""The section in which a victim runs beside a noisy neighbour, and its tables."""

import math
import re
from collections.abc import Iterator

from figures import FENCED, Figures, Samples
from programs import RUNTIMES, Cases, Failure, Program, Runner
from tables import Cells, layout, number

SECTION = "neighbours"
DAEMON = [Program(FENCED, "bench", ("beside",))]
EVERYONE = [*DAEMON, *(Program(peer.name, peer.path.replace("/", "/beside_"), needs=peer.needs)
                       for peer in RUNTIMES if peer.name in ("oneTBB", "libgomp"))]
REPORT = re.compile(r"(?:median (?P<median>\d+) us, 99th (?P<tail>\d+) us, longest \d+ us of "
                    r"\d+ jobs|share (?P<share>[\d.]+)%); victim (?P<victim>[\d.]+)% and "
                    r"neighbour (?P<neighbour>[\d.]+)% of \d+ cores(?P<starved>; starved)?")

# A separate pool has no such kinds of job, or is not touched by a process that does not run.
ONLY_IN_A_DAEMON = ["yielding", "blocking", "high-priority", "sleeping", "stopped",
                    "--user same --plugin kept flood-10us"]
ALL_KINDS = ["none", "flood-10us", "flood-1ms", "flood-10ms", "endless", "chain", "tree", "loop",
             "--clients 8 flood-10us", *ONLY_IN_A_DAEMON]
NEIGHBOURS = {  # by victim
    "latency": ALL_KINDS,
    "flood-10us": ALL_KINDS,
    "stencil": ["none", "flood-10us", "flood-10ms", "endless", "stencil", "--clients 8 stencil"],
    "loop": ["none", "flood-10us", "flood-10ms", "endless", "loop", "--clients 8 loop"],
}


def plan(small: bool) -> Cases:
    return {f"--ms {20 if small else 850} {victim} {neighbour}":
            DAEMON if neighbour in ONLY_IN_A_DAEMON else EVERYONE
            for victim, neighbours in NEIGHBOURS.items() for neighbour in neighbours}


def parse(program: Program, arguments: str, output: str) -> dict[str, float]:
    report = REPORT.fullmatch(output.strip())
    if not report:
        raise Failure(f"{program.name} printed {output!r} for {arguments}")
    if report["share"]:
        return {"share": 0 if report["starved"] else float(report["share"]),
                "useful": float(report["victim"]) + float(report["neighbour"])}
    return {kind: math.inf if report["starved"] else float(report[kind])
            for kind in ("median", "tail")}


def measure(runner: Runner, small: bool, rounds: int) -> dict[str, Samples]:
    """A case has two figures. Each is kept under its kind, the victim and the neighbour."""
    samples: dict[str, Samples] = {}
    for arguments, program in runner.turns(plan(small), rounds):
        case = arguments.split(maxsplit=2)[2]
        for kind, figure in parse(program, arguments, runner.output(program, arguments)).items():
            samples.setdefault(f"{kind} {case}", {}).setdefault(program.name, []).append(figure)
    return samples


def markdown(figures: Figures) -> Iterator[str]:
    medians = figures.medians(SECTION)
    latencies: Cells = {}
    shares: Cells = {}
    for key, values in medians.items():
        kind, victim, neighbour = key.split(maxsplit=2)
        if kind == "median":
            tails = medians[f"tail {victim} {neighbour}"]
            latencies[f"`{neighbour}`"] = {
                name: "starved" if math.isinf(median) else
                f"{number(median)} / {number(tails[name])}" for name, median in values.items()}
        elif kind == "share":
            useful = medians[f"useful {victim} {neighbour}"]
            shares[f"`{victim}` beside `{neighbour}`"] = {
                name: f"{share:.0f}% of {useful[name]:.0f}%" if share else "starved"
                for name, share in values.items()}
    yield from layout("Latency beside a neighbour", "Microseconds for a small job of an idle "
                      "client: the median and the 99th percentile.", latencies)
    yield from layout("Share beside a neighbour", "The victim's share of the useful work, and the "
                      "part of the cores' time that was useful work.", shares)
