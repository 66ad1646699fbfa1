#!/bin/bash
# usage: tests/models/check.sh [--full]
# Searches every state of each model. The model as it is and its SOUND_ variants must have no error,
# and each BROKEN_ variant must have one. --full adds larger sizes, which take minutes and 10 GB.
set -euo pipefail

if [[ $* != '' && $* != --full ]]; then
    echo "usage: $0 [--full]" >&2
    exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "${BASH_SOURCE[0]}")"/*.pml "$scratch"
cd "$scratch"
status=0

# search NAME NUMBER. Each model ends in an assertion of its own, so -E loses nothing.
search() {
    local report states verdict=WRONG
    report=$(VARIANT=$2 ./pan -E -n -m1000000 -w22)
    states=$(awk '/states, stored/ { print $1 }' <<<"$report")
    if [[ $1 == BROKEN_* ]]; then
        [[ $report == *'pan:1: assertion violated'* ]] && verdict=caught
    elif [[ $report == *'errors: 0'* && ! $report =~ too\ small|not\ completed|out\ of\ memory ]]; then
        verdict=holds
    fi
    echo "  $1: $verdict, $states states"
    if [[ $verdict == WRONG ]]; then
        echo "$report"
        status=1
    fi
}

# check MODEL PATTERN [-DSIZE=N...]: the model as it is, and the variants whose numbers match.
check() {
    local name number
    echo "$1" "${@:3}"
    spin "${@:3}" -a "$1.pml"
    gcc -O1 -w -DSAFETY -DNOFAIR -DVECTORSZ=256 -o pan pan.c
    search as-it-is 0
    while read -r _ name number; do
        [[ ! $number =~ ^($2)$ ]] || search "$name" "$number"
    done < <(grep -E '^#define (BROKEN|SOUND)_' "$1.pml")
}

check deque '.*'
check settle '.*'
check forward '.*'
check lend '.*'
check idle '[1-7]' -DWORKERS=1 -DRECORDS=2
check idle 1 -DWORKERS=2 -DRECORDS=1
if (($#)); then
    check deque '' -DJOBS=6
    check forward '' -DUPSETS=2
    check forward '' -DCANCELS=2
    check idle '8|9|10' -DWORKERS=2 -DRECORDS=2
fi
exit $status
