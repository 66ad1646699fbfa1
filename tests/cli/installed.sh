#!/bin/bash
# usage: installed.sh BINDIR LIBDIR MANDIR DOCDIR
# Does what a new user would with an installation: builds and runs the first programs, types the
# README's other examples, and follows the guide.
set -euo pipefail
trap 'echo "installed.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR

bindir=$1 libdir=$2 mandir=$3 docdir=$4
export PATH=$bindir:$PATH PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# A package compresses its pages.
page() {
    zcat --force "$mandir/man${1##*.}/$1"*
}

# The lines of the Nth literal block of phalanstery(7), as man shows them.
in_manual() {
    page phalanstery.7 |
        awk -v wanted="$1" '/^\.Ed/ { on = 0 } on; /^\.Bd/ { on = ++seen == wanted }' | sed 's/\\e/\\/g'
}

in_readme() {
    awk -v wanted="$1" '/^```$/ { on = 0 } on; /^```(c|cpp|console)$/ { on = ++seen == wanted }' \
        "$docdir/README"
}

# What is typed in the console blocks after the two of the programs. A backslash continues a line.
later_commands() {
    awk '/^```$/ { on = 0 }
         on && (sub(/^\$ /, "") || continued) { print; continued = /\\$/ }
         /^```console$/ { on = ++seen > 2 }' "$docdir/README"
}

# Types the commands of a listing, whose last line is their output.
follow() {
    "$@" | sed '$d; s/^\$ //' >commands
    output=$(sh -ex commands)
    [[ -n $output && $output == "$("$@" | tail -n 1)" ]]
}

for listing in in_manual in_readme; do
    $listing 1 >kernels.c
    $listing 2 >client.c
    follow $listing 3
done
in_readme 4 >first.cc
follow in_readme 5

# Another installation on this machine must not have stood in for this one.
[[ $(ldd client) == *"=> $libdir/libphalanstery.so."* ]]
[[ $(pkg-config --variable=pcfiledir phalanstery) == *"$libdir/pkgconfig" ]]

later_commands >commands
phalanstery with-daemon -- bash -ex -o pipefail commands </dev/null

# The guide's listings name their files in their first lines, and its consoles show all output.
mkdir guide
(
    cd guide
    awk '/^```/ { kind = $0; file = ""; next }
         kind == "```c" { if (!file) file = $2; print >file }
         kind == "```console" { file = sub(/^\$ /, "") ? "commands" : "expected"; print >file }' \
        "$docdir/guide.md"
    phalanstery with-daemon -- bash -e -o pipefail commands </dev/null 2>&1 | diff expected -
)

# The command finds its daemon without $PATH.
PATH=$folder "$bindir/phalanstery" with-daemon -- "$bindir/phalanstery" status

for name in phl_submit phl_disconnect phl_take_and_release PHL_JOB; do
    page $name.3 | grep "^\.Nm $name\b"
done
[[ -s $docdir/model.md && -s $docdir/service.md ]]
