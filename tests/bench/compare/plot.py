"""The figures as a picture, which gnuplot draws."""

import shutil
import statistics
import subprocess
from pathlib import Path

from figures import FENCED, OURS, SERIAL, TRUSTED, Figures, Medians
from programs import Failure
from tables import best

WORKLOADS = ("independent", "chain", "stencil", "graph", "fib", "queens", "tree")
TITLES = {FENCED: "Phalanstery", TRUSTED: "Phalanstery, trusted"}
COLOURS = {"fenced": "#0b4f9e", "trusted": "#56b4e9", "oneTBB": "#d55e00", "Taskflow": "#e69f00",
           "libgomp": "#009e73", "libomp": "#cc79a7", "StarPU": "#777777"}


def require_gnuplot() -> None:
    if not shutil.which("gnuplot"):
        raise Failure("the plot needs the package gnuplot-nox")


def series(name: str, style: str) -> str:
    return f"{style} linecolor rgb '{COLOURS[name]}' title '{TITLES.get(name, name)}'"


def first_case(figures: Figures, section: str) -> Medians:
    return next(iter(figures.medians(section).values()), {})


def label(figures: Figures, workload: str) -> str:
    """The name of a group of bars, over the default mode's ratio to the best peer."""
    runs = [first_case(run, workload) for run in figures.each_run()]
    ratios = [run[FENCED] / best(run)[FENCED] for run in runs if FENCED in run and best(run)]
    return f'"{workload}\\n{statistics.median(ratios):.2f}"' if ratios else workload


def costs(figures: Figures) -> str:
    cases = {workload: medians for workload in WORKLOADS
             if (medians := first_case(figures, workload))}
    names = list(dict.fromkeys(name for row in cases.values() for name in row if name != SERIAL))
    if not names:
        return ""
    lines = [" ".join([label(figures, workload),
                       *(str(medians.get(name, "NaN")) for name in names)])
             for workload, medians in cases.items()]
    bars = [series(name, f"$costs using {column}:xtic(1) with histograms")
            for column, name in enumerate(names, 2)]
    return "\n".join([
        "$costs << END", *lines, "END",
        "set title 'The cost of a job (less is better)'; set ylabel 'nanoseconds'",
        "set xlabel 'workload, and Phalanstery over the best peer' offset 0,-1",
        "set logscale y; set yrange [*<10:*]; set style fill solid noborder",
        f"set xrange [-0.6:{len(cases) - 0.4}]",
        f"plot {', '.join(bars)}"])


def efficiencies(figures: Figures) -> str:
    curves = figures.efficiencies()
    if not curves:
        return ""
    lines = [series(name, f"'-' with lines linewidth {3 if name in OURS else 1.5}")
             for name in curves]
    points = ["".join(f"{length / 1000} {100 * share}\n" for length, share in curve) + "e"
              for curve in curves.values()]
    return "\n".join([
        "set title 'Efficiency on the stencil (more is better)'",
        "set xlabel 'length of a job in microseconds' offset 0,0",
        "set ylabel '% of the ideal speed-up'",
        "unset logscale; set logscale x; set autoscale x; set xtics auto",
        "set yrange [0:100<*]; set ytics 25",
        f"plot {', '.join(lines)}", *points])


def draw(figures: Figures, path: Path) -> None:
    panels = [panel for panel in (costs(figures), efficiencies(figures)) if panel]
    if not panels:
        raise Failure(f"the plot needs one of the sections {', '.join(WORKLOADS)} and metg")
    script = "\n".join([
        f"set terminal svg size 900,{340 * len(panels)} font 'sans-serif,13' background 'white'",
        "set key outside right top Left reverse; set border 3; set tics nomirror; set grid ytics",
        f"set multiplot layout {len(panels)},1", *panels, "unset multiplot\n"])
    drawn = subprocess.run(["gnuplot"], input=script, stdout=subprocess.PIPE, text=True)
    if drawn.returncode:
        raise Failure(f"gnuplot ended with status {drawn.returncode}")
    path.write_text(drawn.stdout)
