#!/bin/bash
# The library exports what its headers declare, with a version, and needs only libc and protobuf-c.
set -euo pipefail

library=$PHL_TEST_BUILDDIR/client/lib/.libs/libphalanstery.so

declared() {
    sed -En 's/^PHL_EXPORT [^(]*\b(phl_[a-z_]+)\(.*/\1/p' \
        "$PHL_TEST_SRCDIR"/include/phalanstery/*.h | grep -v '^phl_mpi_' # those have their own
}

# A symbol without a version gets a line that matches no declaration.
exported() {
    nm --dynamic --defined-only "$library" |
        awk '$2 != "A" { print sub(/@@.*/, "", $3) ? $3 : $3 " has no version" }'
}

needed() {
    objdump --private-headers "$library" | awk '$1 == "NEEDED" { sub(/\.so.*/, "", $2); print $2 }' |
        grep -Ev '^(ld-|lib(a|t|ub)san$)'
}

diff <(declared | sort) <(exported | sort)
diff <(printf '%s\n' libc libprotobuf-c) <(needed | sort)
