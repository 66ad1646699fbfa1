"""Runs Phalanstery and its peers in turns, checks their results and prints the medians."""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

import neighbours
import plot
import sections
import tables
from figures import Figures, Run
from programs import LOOPS, NAMES, Failure, Runner

SECTIONS = [*sections.plan(small=False), neighbours.SECTION, "loops"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="compare", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all")
    add("--build", type=Path, default=Path("."), metavar="FOLDER", help="by default this one")
    add("--runs", type=int, default=3, metavar="N",
        help="how often to go through all the sections; by default 3")
    add("--rounds", type=int, metavar="N", help="in each run, instead of a section's own number")
    add("--only", type=lambda text: text.split(","), default=NAMES, metavar="NAME,...",
        help=f"among {', '.join(NAMES)}")
    add("--small", action="store_true", help="use sizes that only show that everything works")
    add("--save", type=Path, metavar="JSON", help="keep the figure of every round")
    add("--load", type=Path, metavar="JSON", help="take saved figures, and run nothing")
    add("--plot", type=Path, metavar="SVG", help="draw the costs and the efficiencies")
    options = parser.parse_intermixed_args()
    for kind, given, known in ("section", options.sections, SECTIONS), ("program", options.only,
                                                                        NAMES):
        for name in set(given) - set(known):
            parser.error(f"there is no {kind} {name!r}; there are {', '.join(known)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.load and options.sections:
        parser.error("--load takes no sections")
    return options


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, Linux {platform.release()}"


def measure(options: argparse.Namespace, scratch: Path) -> Figures:
    figures = Figures(describe_machine(), len(os.sched_getaffinity(0)))
    runner = Runner(options.build.resolve(), scratch, set(NAMES) - set(options.only),
                    figures.left_out)
    plan = sections.plan(options.small)
    for number in range(options.runs):
        run: Run = {}
        figures.runs.append(run)
        for name in options.sections or SECTIONS:
            if options.save:  # before each, so that a failure loses no finished section
                figures.save(options.save)
            print(f"run {number + 1}: {name}", end=" ", file=sys.stderr, flush=True)
            start = time.monotonic()
            if name in plan:
                run[name] = runner.take_turns(plan[name].cases, options.rounds or plan[name].rounds)
            elif name == neighbours.SECTION:
                run[name] = neighbours.measure(runner, options.small, options.rounds or 1)
            elif runner.has(LOOPS):
                arguments = sections.loops_arguments(options.small, options.rounds)
                figures.loops += runner.output(LOOPS, arguments)
            print(f" {time.monotonic() - start:.0f} s", file=sys.stderr)
    return figures


def load(path: Path) -> Figures:
    try:
        return Figures.load(path)
    except (TypeError, ValueError) as error:
        raise Failure(f"{path} holds no saved figures: {error}") from None


def main() -> None:
    options = parse_arguments()
    if options.plot:
        plot.require_gnuplot()
    with tempfile.TemporaryDirectory() as scratch:
        figures = load(options.load) if options.load else measure(options, Path(scratch))
    print(tables.markdown(figures, neighbours.markdown(figures)))
    if options.save:
        figures.save(options.save)
    if options.plot:
        plot.draw(figures, options.plot)


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as error:
        sys.exit(f"compare: {error}")
