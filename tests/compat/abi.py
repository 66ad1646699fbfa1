#!/usr/bin/python3
"""Compares the binary interfaces of a build with the baselines in abi/, or renews those."""
import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# DWARF 4 has no atomic types, which libabigail would leave out.
COMPILE = ["cc", "-std=c11", "-gdwarf-4", "-shared", "-fPIC", "-Iinclude", "-I."]
DESCRIBE = ["abidw", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--short-locs",
            "--no-elf-needed", "--no-parameter-names", "--drop-undefined-syms",
            "--exported-interfaces-only", "--type-id-style", "hash"]

# What no library's functions lead to: the headers, the types, and the headers with constants.
PROBES = {
    "plugin": (["include/phalanstery/parallel.h"], ["phl_plugin_def", "phl_loop"],
               sorted(ROOT.glob("include/phalanstery/*.h"))),
    "rings": (["proto/ring.h", "proto/transfer.h"],
              [f"struct {name}" for name in "session_memory record_submit record_access "
               "record_release record_acquire record_value record_alias record_copy "
               "record_combine record_external buffer_view transfer_args".split()],
              [ROOT / "proto/ring.h", ROOT / "proto/transfer.h"]),
}
LIBRARIES = {"libphalanstery": "client/lib", "libphalanstery-mpi": "client/mpi"}

# docs/compatibility.md says why these may get members at their end. No other struct may change.
GROWING = re.compile(r"phl_(\w+_(spec|info|def)|error|status|ticket|blocker|trace_(step|page)|"
                     r"mpi_counters|field|operand|job|promise|api|chunk(_api)?|loop)")


def constants_in(header):
    """Enumerators and macros that are numbers, with their definitions."""
    number = r"\(?(?:-?\d|\w+_MAX\b|U?INT64_C\()[^,/\n]*"
    return re.findall(rf"^(?:    |#define )([A-Z][A-Z_]+)(?: =)? ({number})", header.read_text(),
                      re.M)


def build_probe(name, folder):
    """A library that exports the types, and all the constants as one enum."""
    headers, types, with_constants = PROBES[name]
    lines = [f'#include "{header}"' for header in headers]
    lines += [f"{type_} *probe_{type_.split()[-1]};" for type_ in types]
    lines += ["enum constants {", *(f"_{constant} = (int64_t)({definition})," for header
              in with_constants for constant, definition in constants_in(header)), "} constants;"]
    library = folder / f"{name}.so"
    subprocess.run([*COMPILE, "-xc", "-o", library, "-"], input="\n".join(lines), text=True,
                   cwd=ROOT, check=True)
    return library


def describe(library, *options):
    text = subprocess.run([*DESCRIBE, *options, library], stdout=subprocess.PIPE, text=True,
                          check=True).stdout
    if "<class-decl" not in text:
        sys.exit(f"{library} has no debugging information: build it with -g")
    return text


def describe_all(build, folder):
    for name in PROBES:
        yield name, describe(build_probe(name, folder))
    for name, place in LIBRARIES.items():
        yield name, describe(build / place / f".libs/{name}.so", "--drop-private-types",
                             "--headers-dir", ROOT / "include/phalanstery")


def remove_growth(old, new):
    """Takes away what was appended to structs and enums, so that any difference is a break."""
    sizes = {item.get("name"): item.get("size-in-bits") for item in old.iter("class-decl")
             if item.get("size-in-bits") and GROWING.fullmatch(item.get("name"))}
    for item in new.iter("class-decl"):
        size = sizes.get(item.get("name"))
        if size and int(item.get("size-in-bits", 0)) > int(size):
            item.set("size-in-bits", size)
            item[:] = [member for member in item
                       if int(member.get("layout-offset-in-bits")) < int(size)]
    # The control page of the rings gets new fields in its unused bytes.
    control = ".//class-decl[@name='session_memory']"
    fields = {item.get("name") for item in old.iterfind(f"{control}/*/var-decl")}
    for item in new.iterfind(control):
        item[:] = [member for member in item if member.find("var-decl").get("name") in fields]
    known = {item.get("name") for item in old.iter("enumerator")}
    for item in new.iter("enum-decl"):
        item[:] = [part for part in item if part.tag != "enumerator" or part.get("name") in known]


def keeps_constants(old, new):
    """abidiff overlooks a change to an enumerator whose value another one has too."""
    before, now = ({item.get("name")[1:]: item.get("value") for item in tree.iter("enumerator")}
                   for tree in (old, new))
    changed = [name for name in before if now.get(name) != before[name]]
    for name in changed:
        print(f"{name} was {before[name]}, and is now {now.get(name, 'gone')}")
    return not changed


def compare(baseline, text, folder):
    old, new = ElementTree.parse(baseline).getroot(), ElementTree.fromstring(text)
    remove_growth(old, new)
    current = folder / baseline.name
    current.write_bytes(ElementTree.tostring(new))
    status = subprocess.run(["abidiff", "--no-default-suppression", "--no-added-syms", "--harmless",
                             baseline, current]).returncode
    return keeps_constants(old, new) and status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["check", "update"])
    parser.add_argument("build", type=Path, help="the folder of a build with -g and with MPI")
    arguments = parser.parse_args()
    verdicts = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in describe_all(arguments.build, Path(folder)):
            baseline = HERE / f"abi/{name}.abi"
            if arguments.mode == "update":
                baseline.write_text(text)
            verdicts[name] = compare(baseline, text, Path(folder))
    sources = [*COMPILE, "-fsyntax-only", "-Werror=implicit-function-declaration",
               "-Werror=incompatible-pointer-types", *HERE.glob("v1/*.c")]
    verdicts["the first version's sources"] = subprocess.run(sources, cwd=ROOT).returncode == 0
    for name, passed in verdicts.items():
        print("PASS:" if passed else "FAIL:", name)
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
