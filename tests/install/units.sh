#!/bin/bash
# usage: units.sh SYSTEM-UNITS USER-UNITS SYSUSERS MANDIR
# Has systemd's own tools judge what is installed in those folders.
set -euo pipefail
trap 'echo "units.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR

system=$1 user=$2 sysusers=$3 mandir=$4
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# An unknown key or a bad value is only a warning to systemd, so any word about our units fails.
verify() {
    local words status=0
    words=$(XDG_RUNTIME_DIR=$folder systemd-analyze verify --man=no "$@" 2>&1) || status=$?
    [[ -z $words ]] || echo "$words" >&2
    [[ $status == 0 && $words != *phalansteryd.s* ]]
}

verify "$system"/phalansteryd.{socket,service}
verify --user "$user"/phalansteryd.{socket,service}

# The threshold is in tenths. Each point is a protection that has gone.
systemd-analyze security --offline=yes --threshold=7 "$system/phalansteryd.service" | tail -n 1

grep -oh 'man:[^ ]*' {"$system","$user"}/phalansteryd.* | tr ':()' '   ' |
    while read -r _ name section; do
        ls "$mandir/man$section/$name.$section"
    done

# The configuration that the unit names is there and is good.
check=$(sed -n '/--check-config/ s/^ExecReload=//p' "$system/phalansteryd.service")
read -ra check <<<"$check"
"${check[@]}"

# The entry makes the user and the group that the units name.
mkdir "$folder/etc"
systemd-sysusers --root="$folder" - <"$sysusers/phalanstery.conf"
grep "^$(sed -n 's/^User=//p' "$system/phalansteryd.service"):" "$folder/etc/passwd"
grep "^$(sed -n 's/^SocketGroup=//p' "$system/phalansteryd.socket"):" "$folder/etc/group"
