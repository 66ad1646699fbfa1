#!/usr/bin/python3
"""
Compares the binary interfaces of a build with those of the last release.

The release is not built. A probe library with one variable for each of its functions and structs
is compiled against its headers and against today's, and abidiff compares the two.
"""
import argparse
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

sys.dont_write_bytecode = True
import release  # noqa: E402

HEADERS = "include/phalanstery/*.h", "proto/ring.h", "proto/transfer.h"
# DWARF 4 has no atomic types, which libabigail would leave out.
COMPILE = ["cc", "-std=c11", "-gdwarf-4", "-shared", "-fPIC", "-Iinclude", "-I."]
DESCRIBE = ["abidw", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs",
            "--no-parameter-names", "--exported-interfaces-only"]

# docs/compatibility.md says why these may get members at their end. No other struct may change.
GROWING = re.compile(r"phl_(\w+_(spec|info|def)|error|status|ticket|blocker|trace_(step|page)|"
                     r"mpi_counters|field|operand|job|promise|api|chunk(_api)?|loop)")


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def symbols_in(script):
    """The functions of a linker's version script, as NAME@VERSION."""
    return {f"{name}@{version}"
            for version, body in re.findall(r"^(\S+) \{(.*?)\}", script.read_text(), re.M | re.S)
            for name in re.findall(r"phl_\w+", body)}


def keeps_symbols(script, build):
    """Each released symbol version must have exactly the functions that it had."""
    before = symbols_in(script)
    versions = {symbol.split("@")[1] for symbol in before}
    library, = build.glob(f"client/**/.libs/{script.stem}.so")
    exported = re.findall(r"(\w+)@+(\S+)", output_of("nm", "-D", "--defined-only", library))
    now = {f"{name}@{version}" for name, version in exported if version in versions}
    for symbol in sorted(before ^ now):
        print(symbol, "is gone" if symbol in before else "needs a new symbol version")
    return before == now


def write_probe(tree, scripts):
    """C that names every function, struct and numeric constant of that tree."""
    headers = [header for pattern in HEADERS for header in sorted(tree.glob(pattern))]
    text = "".join(header.read_text() for header in headers)
    functions = sorted(symbol.split("@")[0] for script in scripts for symbol in symbols_in(script))
    structs = re.findall(r"^(?:typedef )?struct (\w+) \{", text, re.M)
    constants = re.findall(r"^(?:    |#define )([A-Z][A-Z_]+)(?: =)? "
                           r"\(?(?:-?\d|\w+_MAX\b|U?INT64_C\()", text, re.M)
    return "\n".join([
        *(f'#include "{header.relative_to(tree)}"' for header in headers),
        *(f"__typeof__({name}) *function_{name};" for name in functions),
        *(f"struct {name} *struct_{name};" for name in structs),
        "enum constants {", *(f"_{name} = (int64_t)({name})," for name in constants),
        "} constants;"])


def describe(probe, tree, library):
    mpi_flags = output_of("pkg-config", "--cflags", "ompi-c").split()
    if subprocess.run([*COMPILE, *mpi_flags, "-xc", "-o", library, "-"], input=probe, text=True,
                      cwd=tree).returncode:
        sys.exit(f"FAIL: the headers in {tree} lack a name of the release, or do not compile")
    return ElementTree.fromstring(output_of(*DESCRIBE, library))


def remove_growth(old, new):
    """Takes away what was appended to structs, so that any difference is a break."""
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


def keeps_types(old, new, folder):
    remove_growth(old, new)
    files = folder / "old.abi", folder / "new.abi"
    for file, tree in zip(files, (old, new)):
        file.write_bytes(ElementTree.tostring(tree))
    return subprocess.run(["abidiff", "--no-default-suppression", "--harmless",
                           *files]).returncode == 0


def keeps_constants(old, new):
    """abidiff overlooks a change to an enumerator whose value another one has too."""
    before, now = ({item.get("name")[1:]: item.get("value") for item in tree.iter("enumerator")}
                   for tree in (old, new))
    changed = [name for name in before if now[name] != before[name]]
    for name in changed:
        print(f"{name} was {before[name]}, and is now {now[name]}")
    return not changed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of a build with MPI")
    build = parser.parse_args().build
    with release.unpack() as name:
        folder = Path(name)
        scripts = sorted(folder.rglob("libphalanstery*.sym"))
        probe = write_probe(folder, scripts)
        old = describe(probe, folder, folder / "probe.so")
        new = describe(probe, release.ROOT, folder / "probe.so")
        verdicts = {f"the symbols of {script.stem}": keeps_symbols(script, build)
                    for script in scripts}
        verdicts["the types of functions and structs"] = keeps_types(old, new, folder)
        verdicts["the constants"] = keeps_constants(old, new)
    for name, passed in verdicts.items():
        print("PASS:" if passed else "FAIL:", name)
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
