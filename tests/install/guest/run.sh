#!/bin/bash
# Boots Debian under QEMU, with no network and with systemd as PID 1. There trial.sh installs the
# packages and tries the service. It takes minutes, and so is not part of CI.
set -euo pipefail

usage() {
    cat <<'EOF'
Usage: tests/install/guest/run.sh [--mirror URL] [--reuse] [BUILD-FOLDER]

Makes the packages in BUILD-FOLDER, by default build/, and tries them in a guest. The guest's files
come from the Debian mirror at URL, by default the one that apt uses, and stay in BUILD-FOLDER/guest
for the next run. --reuse takes the packages that are there. It needs root, an amd64 Debian, and:

    ./quickstart packages debhelper debootstrap dh-python e2fsprogs qemu-system-x86
EOF
}

say() {
    printf '\n== %s\n' "$*"
}

apt_mirror() {
    # shellcheck disable=SC2016 # a field of apt's
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' "Codename: $suite" | sed -n 1p
}

in_root() {
    chroot "$root" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
}

# None of the packages' own dependencies is named here, so a missing one shows in the guest.
bootstrap() {
    local base=systemd-sysv,dbus,libpam-systemd,udev,linux-image-cloud-amd64,gcc,libc6-dev,pkgconf
    [[ -f $work/bootstrapped ]] && return
    [[ -n $mirror ]] || mirror=$(apt_mirror)
    if [[ -z $mirror ]]; then
        echo "apt knows no mirror of Debian $suite: run apt-get update, or give --mirror" >&2
        exit 1
    fi
    say "Bootstrapping Debian $suite in $root"
    rm -rf --one-file-system "$root"
    debootstrap --variant=minbase --include="$base" "$suite" "$root" "$mirror"
    in_root apt-get -q update
    touch "$work/bootstrapped"
}

make_packages() {
    say "Making the packages"
    make -s -C "$build" deb >"$work/deb.log" 2>&1 || {
        tail -n 40 "$work/deb.log"
        exit 1
    }
}

# What the packages depend on goes into apt's cache, from where the guest installs it.
fill() {
    local version
    version=$(sed -n 's/^VERSION = //p' "$build/Makefile")
    rm -rf "$root/trial"
    mkdir "$root/trial"
    cp "$build"/{phalanstery,libphalanstery{0,-host0,-dev}}_"$version"_*.deb \
        "$here"/{trial.sh,probe.c,../../cli/installed.sh} "$root/trial"
    cp "$here/trial.service" "$root/etc/systemd/system"
    in_root sh -c 'apt-get -qq install --download-only --no-install-recommends /trial/*.deb'
    rm -f "$work/disk"
    mke2fs -q -t ext4 -d "$root" "$work/disk" 4G
}

# On a busy host the emulated timer ticks late, and the kernel's check of it would panic.
boot() {
    timeout --foreground 30m qemu-system-x86_64 -accel tcg -smp 2 -m 2G -nic none -display none \
        -monitor none -no-reboot -drive file="$work/disk",format=raw,if=virtio,cache=unsafe \
        -kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
        -append 'root=/dev/vda rw panic=-1 no_timer_check console=ttyS0 systemd.wants=trial.service' \
        -serial file:"$work/console.log" -serial stdio </dev/null | tee "$work/trial.log"
}

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
mirror='' reuse=false
while :; do
    if [[ ${1-} == --mirror && $# -ge 2 ]]; then
        mirror=$2
        shift 2
    elif [[ ${1-} == --reuse ]]; then
        reuse=true
        shift
    else
        break
    fi
done
build=$(realpath -m -- "${1-$here/../../../build}")
if [[ ${1-} == -h || ${1-} == --help ]]; then
    usage
    exit
elif (($# > 1 || EUID != 0)) || [[ ! -f $build/Makefile ]]; then
    usage >&2
    exit 2
fi
work=$build/guest root=$build/guest/root
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) # the packages are built for this one

mkdir -p "$work"
bootstrap
$reuse || make_packages
fill
say "Booting. The console goes to $work/console.log"
boot
if ! grep -q '^[0-9]* passed, ' "$work/trial.log"; then
    say "The guest went down before its trials ended. Its last lines:"
    tail -n 25 "$work/console.log"
    exit 1
fi
grep -q '^[1-9][0-9]* passed, 0 failed' "$work/trial.log"
