"""The figures as Markdown."""

import functools
import math
import statistics
from collections.abc import Callable, Iterable, Iterator

from figures import CXX, FENCED, OURS, SERIAL, Figures, Medians, shortest_useful_job

Row = dict[str, float]  # by the name of the column
Rows = dict[str, Row]
Cells = dict[str, dict[str, str]]  # by the name of the row, and then of the column
OPENMP = ("libgomp", "libomp")
UNSTEADY = 1.5  # a figure's highest run over its lowest, from which it is pointed out


def number(value: float) -> str:
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def ratio(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2}f}"


def layout(title: str, legend: str, rows: Cells) -> Iterator[str]:
    if not rows:
        return
    widest_first = sorted(rows.values(), key=len, reverse=True)
    columns = list(dict.fromkeys(column for row in widest_first for column in row))
    columns.sort(key=lambda column: " / " in column or column.startswith("spread"))
    lines = [f"## {title}", "", legend, "", f"| | {' | '.join(columns)} |",
             "|---|" + "--:|" * len(columns)]
    lines += (f"| {name} | {' | '.join(row.get(column, '') for column in columns)} |"
              for name, row in rows.items())
    yield "\n".join(lines)


def table(title: str, legend: str, rows_of: Callable[[Figures], Rows],
          figures: Figures) -> Iterator[str]:
    """A ratio is the median of the runs' own ratios. The default mode's has their range too."""
    runs = [rows_of(run) for run in figures.each_run()]
    cells: Cells = {}
    for name, values in rows_of(figures).items():
        line = cells[name] = {}
        for column, value in values.items():
            ours, _, base = column.partition(" / ")
            if not base:
                line[column] = number(value)
                continue
            ratios = [run[name][column] for run in runs if column in run.get(name, {})] or [value]
            line[column] = ratio(statistics.median(ratios))
            if ours in (FENCED, CXX) and len(ratios) > 1:
                line[f"spread ({base})"] = f"{ratio(min(ratios))} to {ratio(max(ratios))}"
    return layout(title, legend, cells)


def row(medians: Medians, bases: dict[str, Medians]) -> Row:
    """The medians, and then each of ours divided by what each base has for it."""
    cells = dict(medians)
    for label, base in bases.items():
        for name in OURS:
            if name in medians and name in base and min(medians[name], base[name]) < math.inf:
                cells[f"{name} / {label}"] = medians[name] / base[name]
    return cells


def best(medians: Medians, highest: bool = False) -> Medians:
    """The best peer's figure, as a base for both of ours."""
    peers = [value for name, value in medians.items() if name not in (*OURS, SERIAL)]
    return dict.fromkeys(OURS, max(peers) if highest else min(peers)) if peers else {}


def named(medians: Medians, peer: str) -> Medians:
    """One peer's figure, as a base for both of ours."""
    return dict.fromkeys(OURS, medians[peer]) if peer in medians else {}


def costs(figures: Figures) -> Rows:
    cases = {}
    for section in "independent", "chain", "stencil", "graph", "fib", "after", "alternate":
        for case, medians in figures.medians(section).items():
            cases[f"`{case}`"] = medians
            if section == "independent" and medians.keys() & OPENMP:
                cases[f"`{case}`, without OpenMP"] = {
                    name: value for name, value in medians.items() if name not in OPENMP}
    if curves := figures.efficiencies():
        cases["shortest useful job"] = {name: shortest_useful_job(curve)
                                        for name, curve in curves.items()}
    return {name: row(medians, {"best": best(medians)}) for name, medians in cases.items()}


def trees(figures: Figures) -> Rows:
    return {f"`{case}`": row(medians, {"best": best(medians), "oneTBB": named(medians, "oneTBB")})
            for section in ("queens", "tree", "sort")
            for case, medians in figures.medians(section).items()}


def typed(figures: Figures) -> Rows:
    return {f"`{case}`": {**medians, **{f"{CXX} / {base}": medians[CXX] / medians[base]
                                        for base in (FENCED, "oneTBB")
                                        if medians.keys() >= {CXX, base}}}
            for case, medians in figures.medians("cxx").items()}


def round_trips(figures: Figures) -> Rows:
    return {f"`{case}`": row(medians, {"socket": named(medians, "socket")})
            for section in ("roundtrip", "temporaries")
            for case, medians in figures.medians(section).items()}


def first_maps(figures: Figures) -> Rows:
    rows = {}
    for case, medians in figures.medians("first-map").items():
        milliseconds = {name: value / 1e6 for name, value in medians.items()}
        rows[f"`{case}`"] = row(milliseconds, {"oneTBB": named(milliseconds, "oneTBB")})
    return rows


def efficiencies(figures: Figures) -> Cells:
    rows: Cells = {}
    for name, curve in figures.efficiencies().items():
        for length, efficiency in curve:
            rows.setdefault(f"{number(length)} ns", {})[name] = f"{efficiency:.0%}"
    return rows


def cholesky(figures: Figures) -> Rows:
    rows = {}
    for case, medians in figures.medians("cholesky").items():
        n, tile = case.split()
        rows[f"N = {n}, " + ("whole" if tile == n else f"tiles of {tile}")] = row(
            medians, {"best": best(medians, highest=True)})
    return rows


def against_first(section: str, label: str, figures: Figures) -> Rows:
    """Compares each case with the first that differs from it in the leading option alone."""
    firsts: dict[str, Medians] = {}
    rows = {}
    for case, medians in figures.medians(section).items():
        first = firsts.setdefault(case.split(maxsplit=2)[2], medians)
        rows[f"`{case}`"] = row(medians, {"best": best(medians), label: first})
    return rows


def unsteady(figures: Figures) -> Cells:
    return {f"{name} in `{case}`": {"lowest": number(min(values)),
                                    "median": number(statistics.median(values)),
                                    "highest": number(max(values))}
            for section in figures.rounds()
            for case, programs in figures.run_medians(section).items()
            for name, values in programs.items() if max(values) > UNSTEADY * min(values)}


def markdown(figures: Figures, further_tables: Iterable[str]) -> str:
    parts = [f"{figures.machine}, {figures.cores} cores.", *figures.left_out]
    if rounds := figures.rounds():
        parts += [f"Each figure is the median over the whole runs ({len(figures.runs)}) of each "
                  "run's median over its rounds ("
                  + ", ".join(f"{section} {count}" for section, count in rounds.items())
                  + "). A ratio is the median of the runs' own ratios, and a spread is the range "
                  "of the fenced one."]
    parts += [
        *table("The cost of a job", "Nanoseconds for each job, and against the fastest peer.",
               costs, figures),
        *table("Trees of jobs", "Nanoseconds for each job. oneTBB uses its task_group.",
               trees, figures),
        *table("C++", "Nanoseconds for each job, or for each key in `quicksort`. The C API is the "
               "fenced column.", typed, figures),
        *table("Round trips and temporary values",
               "Nanoseconds for each, beside a round trip on a bare socket.", round_trips, figures),
        *layout("The shortest useful job",
                "The share of the ideal speed-up on `stencil`, by the length of a job.",
                efficiencies(figures)),
        *table("Cholesky", "GFLOP/s, and against the best task runtime. More is better.",
               cholesky, figures),
        *table("Many clients",
               "Nanoseconds for each job of all the processes. Each peer has a pool in each.",
               functools.partial(against_first, "clients", "one client"), figures),
        *table("A value to a kernel and back", "Nanoseconds for a write, a job and a read.",
               functools.partial(against_first, "handoff", "1 KiB"), figures),
        *table("Idle sessions", "Nanoseconds for each job.",
               functools.partial(against_first, "idle", "none"), figures),
        *table("The first map into a new value", "Milliseconds, with the page faults.",
               first_maps, figures),
        *further_tables,
    ]
    if figures.loops:
        parts += ["## Loops", f"```\n{figures.loops}```"]
    parts += layout("Unsteady figures", f"These differ by more than a factor of {UNSTEADY} between "
                    "runs. They are in nanoseconds, GFLOP/s for Cholesky, and microseconds or "
                    "percent beside a neighbour.", unsteady(figures))
    return "\n\n".join(parts)
