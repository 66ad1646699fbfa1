#!/bin/bash
# usage: installed.sh BINDIR LIBDIR DOCDIR
# Builds and runs the first program of mpi.md against an installation, over shared memory.
set -euo pipefail
trap 'echo "installed.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR

bindir=$1 libdir=$2 docdir=$3
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

export PATH=$bindir:$PATH PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir \
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 MPIEXEC_TIMEOUT=120 \
    OMPI_MCA_plm=isolated OMPI_MCA_ras=^slurm,gridengine OMPI_MCA_oob_tcp_if_include=lo \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_mtl=^ofi,psm,psm2 \
    OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_orte_tmpdir_base=$folder \
    OMPI_MCA_btl_vader_backing_directory=$folder HWLOC_COMPONENTS=-gl,-opencl

block() {
    awk -v start="\`\`\`$1" '/^```$/ { on = 0 } on; $0 == start { on = 1 }' "$docdir/mpi.md"
}

block c >relay.c
block console | sed '$d; s/^\$ //' >commands
output=$(sh -ex commands </dev/null)
[[ -n $output && $output == "$(block console | tail -n 1)" ]]
[[ $(ldd relay) == *"=> $libdir/libphalanstery-mpi.so."* ]]
