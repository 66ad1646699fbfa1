#!/bin/bash
# The libraries export what their headers declare, with a version. The client's needs only libc and
# protobuf-c, and launchers and hosts only libc.
set -euo pipefail

library=$PHL_TEST_BUILDDIR/client/lib/.libs/libphalanstery.so
headers=$PHL_TEST_SRCDIR/include/phalanstery

declared() {
    sed -En 's/^PHL_EXPORT [^(]*\b(phl_[a-z_]+)\(.*/\1/p' "$@" | sort
}

# A symbol without a version gets a line that matches no declaration. The earlier versions of a
# symbol, which have a single "@", are left to tests/compat.
exported() {
    nm --dynamic --defined-only "$1" |
        awk '$2 != "A" && $3 !~ /^[^@]+@[^@]/ {
            print sub(/@@.*/, "", $3) ? $3 : $3 " has no version" }' | sort
}

needed() {
    objdump --private-headers "$1" | awk '$1 == "NEEDED" { sub(/\.so.*/, "", $2); print $2 }' |
        grep -Ev '^(ld-|lib(a|t|ub)san$)' | sort
}

diff <(declared "$headers"/*.h | comm -23 - <(declared "$headers"/{host,mpi}.h)) <(exported "$library")
diff <(declared "$headers/host.h") <(exported "$PHL_TEST_BUILDDIR/daemon/.libs/libphalanstery-host.so")
diff <(printf '%s\n' libc libprotobuf-c) <(needed "$library")
diff <(echo libc) <(needed "$PHL_TEST_BUILDDIR/daemon/phalanstery-host")
diff <(echo libc) <(needed "$PHL_TEST_BUILDDIR/daemon/phalanstery-launcher")
