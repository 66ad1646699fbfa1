#!/bin/bash
# usage: installed.sh BINDIR LIBDIR MANDIR DOCDIR
# Does what a new user would with an installation: builds and runs the first programs.
set -euxo pipefail

bindir=$1 libdir=$2 mandir=$3 docdir=$4
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# The lines of the Nth literal block of phalanstery(7), as man shows them.
in_manual() {
    awk -v wanted="$1" '/^\.Ed/ { on = 0 } on; /^\.Bd/ { on = ++seen == wanted }' \
        "$mandir/man7/phalanstery.7" | sed 's/\\e/\\/g'
}

in_readme() {
    awk -v wanted="$1" '/^```$/ { on = 0 } on; /^```(c|console)$/ { on = ++seen == wanted }' \
        "$docdir/README"
}

for listing in in_manual in_readme; do
    $listing 1 >kernels.c
    $listing 2 >client.c
    $listing 3 | sed '$d; s/^\$ //' >commands
    output=$(PATH=$bindir:$PATH PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir \
        sh -e commands)
    [[ -n $output && $output == "$($listing 3 | tail -n 1)" ]]
done

# The command finds its daemon without $PATH.
LD_LIBRARY_PATH=$libdir PATH=$folder "$bindir/phalanstery" with-daemon -- "$bindir/phalanstery" status

for name in phl_submit phl_disconnect phl_take_and_release PHL_JOB; do
    grep -q "^\.Nm $name\b" "$mandir/man3/$name.3"
done
[[ -s $docdir/model.md ]]
