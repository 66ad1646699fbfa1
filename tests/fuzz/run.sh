#!/bin/bash
# usage: tests/fuzz/run.sh frame|host|ring|request [LIBFUZZER-OPTION...]
# Builds a target with libFuzzer, ASan and UBSan in build/fuzz, and runs it there until it fails or
# is interrupted. What it learns stays in build/fuzz/corpus/TARGET, and what fails in findings/.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
target=${1-}
if [[ ! -f $root/tests/fuzz/corpus/$target.txt ]]; then
    echo "usage: $0 frame|host|ring|request [LIBFUZZER-OPTION...]" >&2
    exit 2
fi
checks='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'

[[ -f $root/configure ]] || autoreconf --install "$root"
mkdir -p "$root/build/fuzz/"{findings,corpus/"$target"}
cd "$root/build/fuzz"
[[ -f Makefile ]] || "$root/configure" --quiet --disable-lto CC=clang CXX=clang++ \
    CFLAGS="$checks -fsanitize=fuzzer-no-link"
make -s proto/phalanstery.pb-c.h proto/host.pb-c.h
# libFuzzer would go on reading the counters of a plugin that has been unloaded.
make -s tests/fuzz/plugin.la CFLAGS="$checks"
make -s -j"$(nproc)" tests/fuzz/seeds
make -s "tests/fuzz/$target" LDFLAGS=-fsanitize=fuzzer

PHL_TEST_SRCDIR=$root tests/fuzz/seeds "$target" "corpus/$target"
exec "tests/fuzz/$target" -max_len=2048 -timeout=60 -print_final_stats=1 -close_fd_mask=2 \
    -artifact_prefix="findings/$target-" "${@:2}" "corpus/$target"
