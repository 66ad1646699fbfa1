"""The figures as Markdown."""

import math
from collections.abc import Iterator

from figures import OURS, SERIAL, WORKLOADS, Figures, Medians, shortest_useful_job

Rows = dict[str, dict[str, str]]  # by the name of the row, and then of the column
OPENMP = ("libgomp", "libomp")


def number(value: float) -> str:
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def table(title: str, legend: str, rows: Rows) -> Iterator[str]:
    if not rows:
        return
    widest_first = sorted(rows.values(), key=len, reverse=True)
    columns = list(dict.fromkeys(column for row in widest_first for column in row))
    lines = [f"## {title}", "", legend, "", f"| | {' | '.join(columns)} |",
             "|---|" + "--:|" * len(columns)]
    lines += (f"| {name} | {' | '.join(row.get(column, '') for column in columns)} |"
              for name, row in rows.items())
    yield "\n".join(lines)


def row(medians: Medians, bases: dict[str, Medians]) -> dict[str, str]:
    """The medians, and then each of ours divided by what each base has for it."""
    cells = {name: number(value) for name, value in medians.items()}
    for label, base in bases.items():
        for name in OURS:
            if all(math.isfinite(side.get(name, math.inf)) for side in (medians, base)):
                ratio = medians[name] / base[name]
                cells[f"{name} / {label}"] = f"{ratio:.{3 if ratio < 0.1 else 2}f}"
    return cells


def best(medians: Medians, highest: bool = False) -> Medians:
    """The best peer's figure, as a base for both of ours."""
    peers = [value for name, value in medians.items() if name not in (*OURS, SERIAL)]
    return dict.fromkeys(OURS, max(peers) if highest else min(peers)) if peers else {}


def costs(figures: Figures) -> Iterator[str]:
    cases = {}
    for workload in WORKLOADS:
        for case, medians in figures.medians(workload).items():
            cases[f"`{case}`"] = medians
            if workload == "independent" and medians.keys() & OPENMP:
                cases[f"`{case}`, without OpenMP"] = {
                    name: value for name, value in medians.items() if name not in OPENMP}
    if curves := figures.efficiencies():
        cases["shortest useful job"] = {name: shortest_useful_job(curve)
                                        for name, curve in curves.items()}
    return table("The cost of a job", "Nanoseconds for each job, and against the fastest peer.",
                 {name: row(medians, {"best": best(medians)}) for name, medians in cases.items()})


def round_trips(figures: Figures) -> Iterator[str]:
    return table("A round trip", "Nanoseconds, beside a bare socket and bare shared memory.", {
        f"`{case}`": row(medians, {"socket": dict.fromkeys(OURS, medians.get("socket", math.inf))})
        for case, medians in figures.medians("roundtrip").items()})


def efficiencies(figures: Figures) -> Iterator[str]:
    rows: Rows = {}
    for name, curve in figures.efficiencies().items():
        for length, efficiency in curve:
            rows.setdefault(f"{number(length)} ns", {})[name] = f"{efficiency:.0%}"
    return table("The shortest useful job",
                 "The share of the ideal speed-up on `stencil`, by the length of a job.", rows)


def cholesky(figures: Figures) -> Iterator[str]:
    cases = figures.medians("cholesky")
    rows = {}
    for case, medians in cases.items():
        n, tile = case.split()
        rows[f"N = {n}, " + ("whole" if tile == n else f"tiles of {tile}")] = row(
            medians, {"best": best(medians, highest=True)})
    return table("Cholesky", "GFLOP/s, and against the best task runtime. More is better.", rows)


def against_first(figures: Figures, section: str, label: str) -> Rows:
    """Compares each case with the first that differs from it in the leading option alone."""
    firsts: dict[str, Medians] = {}
    rows = {}
    for case, medians in figures.medians(section).items():
        first = firsts.setdefault(case.split(maxsplit=2)[2], medians)
        rows[f"`{case}`"] = row(medians, {label: first, "best": best(medians)})
    return rows


def markdown(figures: Figures) -> str:
    rounds = {section: len(values) for section, cases in figures.samples.items()
              for samples in cases.values() for values in samples.values()}
    parts = [f"{figures.machine}, {figures.cores} cores.", *figures.left_out]
    if rounds:
        parts += ["Each figure is the median of its section's rounds: "
                  + ", ".join(f"{section} {count}" for section, count in rounds.items()) + "."]
    parts += [
        *costs(figures),
        *round_trips(figures),
        *efficiencies(figures),
        *cholesky(figures),
        *table("Many clients",
               "Nanoseconds for each job of all the processes. Each peer has a pool in each.",
               against_first(figures, "clients", "one client")),
        *table("A value to a kernel and back", "Nanoseconds for a write, a job and a read.",
               against_first(figures, "handoff", "1 KiB")),
        *table("Idle sessions", "Nanoseconds for each job.",
               against_first(figures, "idle", "none")),
    ]
    if figures.loops:
        parts += ["## Loops", f"```\n{figures.loops}```"]
    return "\n\n".join(parts)
