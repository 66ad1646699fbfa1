#!/bin/bash
# The library exports what its header declares, with a version.
set -euo pipefail

declared() {
    sed -En 's/^PHL_EXPORT [^(]*\b(phl_[a-z_]+)\(.*/\1@@PHALANSTERY_MPI/p' \
        "$PHL_TEST_SRCDIR/include/phalanstery/mpi.h"
}

exported() {
    nm --dynamic --defined-only "$PHL_TEST_BUILDDIR/client/mpi/.libs/libphalanstery-mpi.so" |
        awk '$2 != "A" { sub(/_[0-9.]+$/, "", $3); print $3 }'
}

diff <(declared | sort) <(exported | sort)
