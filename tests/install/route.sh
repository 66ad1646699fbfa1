#!/bin/bash
# usage: route.sh tarball|package TARBALL
#        route.sh clone|pip REPOSITORY
# Takes one of the ways by which a user gets Phalanstery, in an empty folder and without root's
# rights, and then runs the README's examples. A clone has only what is committed.
# shellcheck disable=SC2317 # the routes are called by name
set -euo pipefail
trap 'echo "route.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR

export CONFIG_SHELL=/bin/sh # libtool is quicker than with bash
make=(make -s --no-print-directory -j"$(nproc)")
quickly=(--quiet --disable-examples --disable-lto --disable-dependency-tracking CFLAGS=)

unpack() {
    tar -xf source
    cd phalanstery-*/
}

# Builds beside the sources for one prefix, and then thinks of another. Both have all the
# punctuation that configure admits.
route_tarball() {
    local prefix=$HOME/a_b-c@1.0+d~e
    local configuration=$prefix/etc/phalanstery/phalansteryd.conf words
    unpack
    words=$(! ./configure --prefix="$HOME/two words" 2>&1)
    [[ $words == *'the prefix cannot contain " "'* ]]
    ./configure "${quickly[@]}" --prefix="$prefix.first"
    "${make[@]}"
    make+=(prefix="$prefix")
    "${make[@]}" install
    "$prefix/bin/phalanstery" --version # it finds its library by itself
    "${make[@]}" installcheck

    echo '# mine' >>"$configuration"
    "${make[@]}" install
    "${make[@]}" uninstall
    [[ $(find "$prefix" ! -type d) == "$configuration" && $(tail -n 1 "$configuration") == '# mine' ]]
}

# Makes the tarball, and goes on from that.
route_clone() {
    git clone --quiet "file://$HOME/source" clone
    (
        cd clone
        autoreconf --install
        mkdir build
        cd build
        ../configure "${quickly[@]}"
        "${make[@]}" dist XZ_OPT=-0
        [[ -z $(git status --porcelain | tee /dev/stderr) ]]
    )
    rm -rf source
    mv clone/build/phalanstery-*.tar.xz source
    route_tarball
}

# With no index to ask, the environments take NumPy and cloudpickle from the system. The second
# gets the wheel that pip has built for the first.
route_pip() {
    local name commit
    commit=$(git -C source rev-parse HEAD)
    git -C source show HEAD:README >README
    git -C source show HEAD:tests/python/installed.sh >installed.sh
    for name in 'from git' 'from wheel'; do
        python3 -m venv --system-site-packages --without-pip "$name"
    done
    'from git/bin/python' -m pip install --quiet --no-index "git+file://$HOME/source@$commit" \
        --config-settings 'configure=--disable-lto CFLAGS='
    'from wheel/bin/python' -m pip install --quiet --no-index "$(find .cache -name '*.whl')"
    rm -rf source .cache
    for name in 'from git' 'from wheel'; do
        bash installed.sh "$HOME/$name/bin/python" "$HOME/$name"/lib/*/site-packages README
        "$name/bin/phalanstery" with-daemon -- "$name/bin/phalanstery" run std.spin ms=1
    done
}

# These packages come exactly if Open MPI is installed.
try_mpi_packages() {
    local root=$1 libdir=$2 name
    if ! pkg-config --exists ompi-c; then
        [[ -z $(compgen -G '*mpi*.deb') ]]
        return
    fi
    for name in libphalanstery-mpi0 libphalanstery-mpi-dev; do
        dpkg-deb --extract "$name"_*.deb "$root"
    done
    ln -s "$libdir/openmpi" "$root$libdir" # pkg-config looks for it under the root too
    PKG_CONFIG_SYSROOT_DIR=$root bash tests/mpi/installed.sh "$root/usr/bin" "$root$libdir" \
        "$root/usr/share/doc/phalanstery"
    [[ -s $root/usr/share/man/man3/phl_mpi_receive.3.gz ]]
}

# Unpacks the packages and leaves the machine alone. guest/run.sh really installs them.
route_package() {
    local root=$HOME/root libdir name
    libdir=/usr/lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)
    unpack
    ./configure "${quickly[@]}"
    DEB_BUILD_OPTIONS=noopt "${make[@]}" deb
    for name in phalanstery libphalanstery{0,-host0,-dev}; do
        dpkg-deb --extract "$name"_*.deb "$root"
        [[ $(dpkg-deb --field "$name"_*.deb Depends Recommends) != *mpi* ]]
    done
    [[ -z $(find "$root" -name 'mpi.h' -o -name '*[-_]mpi[._]*') ]]
    PKG_CONFIG_SYSROOT_DIR=$root bash tests/cli/installed.sh "$root/usr/bin" "$root$libdir" \
        "$root/usr/share/man" "$root/usr/share/doc/phalanstery"
    try_mpi_packages "$root" "$libdir"
    dpkg-deb --extract python3-phalanstery_*.deb "$root"
    LD_LIBRARY_PATH=$root$libdir PYTHONPATH=$root/usr/lib/python3/dist-packages \
        bash tests/python/installed.sh python3 "$root/usr/lib/python3/dist-packages" README

    dpkg-deb --control phalanstery_*.deb control
    grep -x /etc/phalanstery/phalansteryd.conf control/conffiles
    grep '^ExecStart=/usr/bin/phalansteryd --config /etc/phalanstery/phalansteryd.conf ' \
        "$root/lib/systemd/system/phalansteryd.service"
    # The socket's group exists before the socket starts.
    [[ $(<control/postinst) == *systemd-sysusers*start*phalansteryd.socket* ]]
}

# The user gets a home with a copy of the source and of this script, and no other of our files.
as_user() {
    local -a become=()
    home=$(mktemp -d /tmp/phalanstery-user-XXXXXX)
    trap 'rm -rf "$home"' EXIT
    cp "${BASH_SOURCE[0]}" "$home/route.sh"
    if [[ $1 == clone || $1 == pip ]]; then
        git clone --quiet --bare --no-hardlinks "$2" "$home/source"
    else
        cp "$2" "$home/source"
    fi
    if ((EUID == 0)); then
        chown -R nobody: "$home"
        become=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
    fi
    "${become[@]}" env --ignore-environment --chdir="$home" HOME="$home" PATH=/usr/bin:/bin \
        LANG=C.UTF-8 bash route.sh --at-home "$1"
}

case $#:${1-} in
2:--at-home) "route_$2" ;;
2:tarball | 2:package | 2:clone | 2:pip) as_user "$@" ;;
*)
    sed -n '2,3s/^# //p' "${BASH_SOURCE[0]}" >&2
    exit 2
    ;;
esac
