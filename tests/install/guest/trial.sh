#!/bin/bash
# Runs in the guest that run.sh boots, as root, and changes that machine. The user "member" is in the
# group phalanstery, and "outsider" is not. Each trial starts from what those before it have left.
# shellcheck disable=SC2317 # the trials are called by name
set -uo pipefail

if [[ ! -d /trial || $(</proc/cmdline) != *systemd.wants=trial.service* ]]; then
    echo "This script is for the guest of run.sh." >&2
    exit 2
fi

export HOME=/root LANG=C.UTF-8 SYSTEMD_PAGER='' SYSTEMD_COLORS=0 DEBIAN_FRONTEND=noninteractive
socket=/run/phalanstery/socket
configuration=/etc/phalanstery/phalansteryd.conf
drop_in=/etc/systemd/system/phalansteryd.service.d/trial.conf

as() {
    setpriv --reuid="$1" --regid="$1" --init-groups env --chdir="/home/$1" HOME="/home/$1" \
        XDG_RUNTIME_DIR="/run/user/$(id -u "$1")" "${@:2}"
}

property() {
    systemctl show --value --property="$1" phalansteryd.service
}

# is EXPECTED COMMAND...: what the command prints matches the pattern.
is() {
    local actual
    actual=$("${@:2}" 2>&1) || true
    echo "${*:2}: $actual"
    # shellcheck disable=SC2053 # a pattern
    [[ $actual == $1 ]]
}

exits_with() {
    local status=0
    "${@:2}" || status=$?
    echo "${*:2}: exit code $status"
    ((status == $1))
}

# systemd tells a script nothing of most changes, so this looks until the command succeeds.
soon() {
    local deadline=$((SECONDS + 120))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || break
        sleep 0.5
    done
    "$@"
}

runs_in_place_of() {
    [[ $(property ActiveState) == active && $(property MainPID) != "$1" ]]
}

# log_of USER [OPTION] KERNEL: runs the kernel, and prints its log.
log_of() {
    local id
    id=$(as "$1" phalanstery submit "${@:2}") && as "$1" phalanstery wait "$id" >&2 &&
        as "$1" phalanstery log "$id"
}

journal() {
    journalctl --quiet --unit=phalansteryd "$@"
}

# configure LINE...: the settings, and the probe once fenced and once trusted.
configure() {
    printf '%s\n' '[plugin fenced]' 'path = /usr/local/lib/fenced.so' \
        '[plugin trusted]' 'path = /usr/local/lib/trusted.so' 'trusted = yes' '[daemon]' "$@" \
        >$configuration
}

# override [LINE...]: restarts with these lines added to the unit.
override() {
    mkdir -p "${drop_in%/*}"
    printf '%s\n' '[Service]' "$@" >$drop_in
    systemctl daemon-reload
    systemctl reset-failed # these starts should not count against the limit
    systemctl restart phalansteryd
}

the_guest_is_alone() {
    is systemd cat /proc/1/comm
    is lo ls /sys/class/net
    systemctl --version | sed -n 1p
}

installing_opens_the_socket_and_starts_nothing() {
    apt-get -qq install --no-install-recommends -o Dpkg::Use-Pty=0 "${packages[@]}" | tail -n 8
    useradd --create-home --groups phalanstery member
    useradd --create-home outsider
    is 'socket root:phalanstery 660' stat -c '%F %U:%G %a' $socket
    is enabled systemctl is-enabled phalansteryd.socket
    is disabled systemctl is-enabled phalansteryd.service
    is disabled systemctl --global is-enabled phalansteryd.socket
    is inactive property ActiveState
}

an_outsider_is_refused() {
    exits_with 6 as outsider phalanstery run std.noop
    is inactive property ActiveState
}

a_member_activates_the_daemon() {
    as member phalanstery run std.noop
    is active property ActiveState
    is phalanstery stat -c %U "/proc/$(property MainPID)"
    exits_with 6 as member phalanstery pause
    systemctl status --lines=0 phalansteryd
    systemd-analyze security phalansteryd | tail -n 1
}

a_user_follows_the_readme() {
    as member bash /trial/installed.sh /usr/bin /usr/lib/x86_64-linux-gnu /usr/share/man \
        /usr/share/doc/phalanstery
}

# With neither with-daemon nor a change of the unit.
a_member_runs_the_first_program_on_the_service() {
    local number=0 file
    for file in kernels.c client.c; do
        number=$((number + 1))
        awk -v wanted=$number '/^```$/ { on = 0 } on; /^```c$/ { on = ++seen == wanted }' \
            /usr/share/doc/phalanstery/README | as member tee $file >/dev/null
    done
    as member cc -shared -fPIC kernels.c -o kernels.so
    as member cc client.c -o client -lphalanstery
    is 60 as member ./client
    exits_with 6 as member phalanstery plugin load kernels.so
}

a_members_own_kernels_are_not_confined() {
    as member cc -g -shared -fPIC /trial/probe.c -o probe.so
    is '*home=allowed*write=allowed*network=allowed*device=allowed*jit=allowed*' \
        log_of member --plugin=probe.so probe.confinement
    is "*uid=$(id -u member) cgroup=$(</proc/self/cgroup)*" log_of member --plugin=probe.so probe.place
    is '*SIGSEGV* in crash at probe.c:*' as member phalanstery run --plugin=probe.so probe.crash
    rm /run/lock/probe
}

a_reload_loads_plugins() {
    local name pid
    pid=$(property MainPID)
    for name in fenced trusted; do
        cc -shared -fPIC -DNAME="\"$name\"" /trial/probe.c -o /usr/local/lib/$name.so
    done
    configure
    systemctl reload phalansteryd
    soon is '*trusted.place*' phalanstery kernels
    is "$pid" property MainPID
}

a_bad_reload_fails_and_changes_nothing() {
    local pid
    pid=$(property MainPID)
    configure 'wrokers = 2'
    exits_with 1 systemctl reload phalansteryd
    soon is "*$configuration:7*wrokers*" journal --output=cat --priority=err
    is "$pid" property MainPID
    as member phalanstery run fenced.place
    configure
}

kept_kernels_are_confined() {
    local pid name
    pid=$(property MainPID)
    is "*pid=$pid cores=2*" log_of member trusted.place
    is "*pid=!($pid) cores=2*" log_of member fenced.place
    for name in fenced trusted; do
        is '*home=EACCES*write=EROFS*network=EAFNOSUPPORT*device=ENOENT*cpuinfo=allowed*jit=EPERM*' \
            log_of member $name.confinement
    done
}

root_loads_a_plugin_that_the_daemon_cannot_see() {
    cc -shared -fPIC /trial/probe.c -o /root/probe.so
    phalanstery plugin load /root/probe.so
    as member phalanstery run probe.place
    phalanstery plugin unload probe
}

a_crash_of_a_host_is_in_the_journal() {
    local pid
    pid=$(property MainPID)
    exits_with 1 as member phalanstery run fenced.crash
    soon is '*SIGSEGV* in crash *' journal --output=cat PHALANSTERY_PLUGIN=fenced
    as member phalanstery run fenced.place
    is "$pid" property MainPID
}

a_long_step_is_in_the_journal_with_its_job() {
    local id
    configure 'long-step = 0.5'
    systemctl restart phalansteryd
    id=$(as member phalanstery submit trusted.stall)
    soon is '*has held worker*' journal --output=cat --priority=warning PHALANSTERY_JOB="$id" \
        PHALANSTERY_KERNEL=trusted.stall PHALANSTERY_PLUGIN=trusted
    as member phalanstery wait "$id"
    configure
}

the_watchdog_is_fed() {
    local fed pid
    fed=$(property WatchdogTimestampMonotonic) pid=$(property MainPID)
    echo "last fed at $fed"
    soon is "!($fed)" property WatchdogTimestampMonotonic
    is "$pid" property MainPID
}

the_daemon_returns_after_a_kill() {
    local pid inode
    is active property ActiveState
    pid=$(property MainPID) inode=$(stat -c %i $socket)
    kill -9 "$pid"
    soon runs_in_place_of "$pid"
    is 1 property NRestarts
    is "$inode" stat -c %i $socket
    as member phalanstery run fenced.place
}

the_watchdog_ends_a_daemon_that_hangs() {
    local pid
    override WatchdogSec=10
    pid=$(property MainPID)
    kill -STOP "$pid"
    soon runs_in_place_of "$pid"
    soon is '*Watchdog timeout*' journal --output=cat --grep=Watchdog
    as member phalanstery run fenced.place
}

# The lines are those of the table in docs/service.md.
the_hardening_can_be_loosened() {
    override ProtectHome=read-only ReadWritePaths=/run/lock PrivateNetwork=no IPAddressDeny= \
        'RestrictAddressFamilies=AF_INET AF_INET6' PrivateDevices=no 'DeviceAllow=/dev/fuse rw' \
        MemoryDenyWriteExecute=no
    is '*home=allowed*write=allowed*network=allowed*device=allowed*jit=allowed*' \
        log_of member fenced.confinement
}

the_daemon_heeds_its_share_of_the_cores() {
    override CPUQuota=100%
    is '*with 1 worker' property StatusText
    override
    is '*with 2 workers' property StatusText
}

# The job takes longer than systemd would wait by itself.
a_stop_waits_for_a_fenced_job() {
    local client
    override TimeoutStopSec=2
    as member phalanstery run fenced.linger &
    client=$!
    soon is '*fenced.linger*' phalanstery jobs
    systemctl stop phalansteryd
    exits_with 0 wait $client
    is inactive property ActiveState
    is success property Result
    journal --output=short-monotonic --lines=6
}

a_stop_cancels_what_outlasts_the_drain() {
    local client
    configure 'drain = 1'
    as member phalanstery run std.sleep ms=600000 || exit &
    client=$!
    soon is '*std.sleep*' phalanstery jobs
    systemctl stop phalansteryd
    exits_with 7 wait $client
    soon is '*canceling 1 job*' journal --output=cat --priority=warning --grep=canceling
    is success property Result
    journal --output=short-monotonic --lines=6
}

a_restart_keeps_values_and_records() {
    local id
    configure
    as member phalanstery run std.append text=kept --write notes
    id=$(as member phalanstery submit std.sleep ms=3000)
    systemctl restart --no-block phalansteryd
    soon is 'Draining*' property StatusText
    is '*pending*' as member phalanstery show "$id"
    as member phalanstery run std.append text=! --write notes # waits for the next daemon
    is 'kept!' as member phalanstery value get notes
    as member phalanstery wait "$id"
    is 'phalanstery 700' stat -c '%U %a' /var/lib/phalanstery/saved
    systemctl stop phalansteryd
}

a_bad_configuration_closes_the_socket() {
    configure 'workers = many'
    exits_with 7 timeout 100 phalanstery status
    soon is "*$configuration:7*many*" journal --output=cat --grep=many
    soon is 'failed?failed' systemctl is-active phalansteryd.{service,socket}
    configure
    systemctl reset-failed phalansteryd.{service,socket}
    systemctl start phalansteryd
    as member phalanstery run std.noop
}

a_user_has_a_daemon_that_lingers() {
    local uid own
    uid=$(id -u outsider)
    own=/run/user/$uid/phalanstery
    loginctl enable-linger outsider
    soon systemctl is-active "user@$uid"
    as outsider systemctl --user enable --now phalansteryd.socket
    is 'outsider 700?outsider 600' stat -c '%U %a' "$own" "$own/socket"

    as outsider phalanstery run std.append text=kept --write notes
    systemctl restart "user@$uid" # as at boot, with nobody logged in
    soon test -S "$own/socket"
    is kept as outsider phalanstery value get notes
    install -o outsider /root/probe.so /home/outsider
    as outsider phalanstery run --plugin probe.so probe.place
    is "Listening on $own/socket *" \
        as outsider systemctl --user show --value --property=StatusText phalansteryd
    exits_with 6 as member phalanstery --socket "$own/socket" status

    as outsider mkdir -p .config/phalanstery
    printf '%s\n' '[plugin probe]' 'path = /home/outsider/probe.so' 'trusted = yes' |
        as outsider tee .config/phalanstery/phalansteryd.conf
    as outsider systemctl --user reload phalansteryd
    soon is '*probe.place*' as outsider phalanstery kernels
    is '*cores=2*' log_of outsider probe.place

    as outsider systemctl --user disable --now phalansteryd.socket
    is inactive as outsider systemctl --user is-active phalansteryd
}

an_upgrade_keeps_the_daemon_and_its_configuration() {
    local pid
    pid=$(property MainPID)
    dpkg --install "${packages[@]}" >/dev/null
    is "$pid" property MainPID
    grep 'plugin fenced' $configuration
    exits_with 1 as member phalanstery run fenced.crash
    as member phalanstery run fenced.place # in a new host, from the file that was replaced
}

removal_stops_all_and_a_purge_leaves_nothing() {
    local pid
    pid=$(property MainPID)
    rm -r "${drop_in%/*}"
    systemctl daemon-reload
    systemctl enable phalansteryd
    dpkg --remove phalanstery | cat
    [[ ! -e /proc/$pid && ! -e $socket && -f $configuration ]]
    dpkg --purge phalanstery libphalanstery{-dev,-host0,0} | cat
    is '' find /etc /usr /var/lib/systemd -iname '*phalanster*'
}

shopt -s extglob
packages=(/trial/*.deb)
passed=0 failed=0
for trial in the_guest_is_alone installing_opens_the_socket_and_starts_nothing \
    an_outsider_is_refused a_member_activates_the_daemon a_user_follows_the_readme \
    a_member_runs_the_first_program_on_the_service a_members_own_kernels_are_not_confined \
    a_reload_loads_plugins a_bad_reload_fails_and_changes_nothing kept_kernels_are_confined \
    root_loads_a_plugin_that_the_daemon_cannot_see a_crash_of_a_host_is_in_the_journal \
    a_long_step_is_in_the_journal_with_its_job the_watchdog_is_fed \
    the_daemon_returns_after_a_kill the_watchdog_ends_a_daemon_that_hangs \
    the_hardening_can_be_loosened the_daemon_heeds_its_share_of_the_cores \
    a_stop_waits_for_a_fenced_job a_stop_cancels_what_outlasts_the_drain \
    a_restart_keeps_values_and_records \
    a_bad_configuration_closes_the_socket a_user_has_a_daemon_that_lingers \
    an_upgrade_keeps_the_daemon_and_its_configuration removal_stops_all_and_a_purge_leaves_nothing; do
    printf '\n== %s\n' "${trial//_/ }"
    # Not in a condition, where errexit would have no effect.
    (
        set -eE
        trap 'echo "line $LINENO failed: $BASH_COMMAND"' ERR
        $trial
    )
    status=$?
    if ((status == 0)); then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        journal --lines=15
        echo "FAILED: $trial"
        [[ $trial != installing_* ]] || break
    fi
done
printf '\n%s\n' "$passed passed, $failed failed"
