"""The figures as a picture, which gnuplot draws."""

import shutil
import subprocess
from pathlib import Path

from figures import OURS, SERIAL, WORKLOADS, Figures
from programs import Failure

COLOURS = {"trusted": "#0b4f9e", "fenced": "#56b4e9", "oneTBB": "#d55e00", "Taskflow": "#e69f00",
           "libgomp": "#009e73", "libomp": "#cc79a7", "StarPU": "#777777"}


def require_gnuplot() -> None:
    if not shutil.which("gnuplot"):
        raise Failure("the plot needs the package gnuplot-nox")


def series(name: str, style: str) -> str:
    title = f"Phalanstery, {name}" if name in OURS else name
    return f"{style} linecolor rgb '{COLOURS[name]}' title '{title}'"


def costs(figures: Figures) -> str:
    cases = {workload: medians for workload in WORKLOADS
             for medians in figures.medians(workload).values()}
    names = list(dict.fromkeys(name for row in cases.values() for name in row if name != SERIAL))
    if not names:
        return ""
    lines = [" ".join([workload, *(str(medians.get(name, "NaN")) for name in names)])
             for workload, medians in cases.items()]
    bars = [series(name, f"$costs using {column}:xtic(1) with histograms")
            for column, name in enumerate(names, 2)]
    return "\n".join([
        "$costs << END", *lines, "END",
        "set title 'The cost of a job (less is better)'; set ylabel 'nanoseconds'",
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
        "set xlabel 'length of a job in microseconds'; set ylabel '% of the ideal speed-up'",
        "unset logscale; set logscale x; set autoscale x; set xtics auto",
        "set yrange [0:100<*]; set ytics 25",
        f"plot {', '.join(lines)}", *points])


def draw(figures: Figures, path: Path) -> None:
    panels = [panel for panel in (costs(figures), efficiencies(figures)) if panel]
    if not panels:
        raise Failure(f"the plot needs one of the sections {', '.join(WORKLOADS)} and metg")
    script = "\n".join([
        f"set terminal svg size 760,{340 * len(panels)} font 'sans-serif,13' background 'white'",
        "set key outside right top Left reverse; set border 3; set tics nomirror; set grid ytics",
        f"set multiplot layout {len(panels)},1", *panels, "unset multiplot\n"])
    drawn = subprocess.run(["gnuplot"], input=script, stdout=subprocess.PIPE, text=True)
    if drawn.returncode:
        raise Failure(f"gnuplot ended with status {drawn.returncode}")
    path.write_text(drawn.stdout)
