"""Hosts on a bridge, each with a network and a name of its own.

The bridge is in a namespace too, so the machine's network never changes. No namespace has a name:
each lasts as long as its processes, and the one that keeps it ends when the test closes its pipe.
"""
import os
import shlex
import shutil
from pathlib import Path

SUBNET = "192.0.2.0/24"  # reserved for documentation


class Network:
    def __init__(self, case, count):
        """Skips the test if it cannot make namespaces, a bridge or links."""
        self.case = case
        self.ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
        if not (self.ip and all(map(shutil.which, ["unshare", "nsenter", "setpriv"]))):
            case.skipTest("it needs ip from iproute2, and unshare, nsenter and setpriv")
        as_user = os.geteuid() != 0
        self.user = ["--user", "--preserve-credentials"] if as_user else []
        self.switch = self.keep("unshare", *(["--map-root-user"] if as_user else []))
        self.addresses = [f"192.0.2.{index + 1}" for index in range(count)]
        self.hosts = [self.keep(*self.enter(self.switch), "unshare") for _ in range(count)]

        links = ["link add bridge0 type bridge"]
        for index, host in enumerate(self.hosts):
            links += [f"link add port{index} type veth peer name eth0 netns {host}",
                      f"link set port{index} master bridge0 up"]
        self.configure(self.switch, "bridge0", "192.0.2.254", links)
        for index, host in enumerate(self.hosts):
            self.configure(host, "eth0", self.addresses[index])
            case.succeed(*self.enter(host), "hostname", f"host{index}")

    def keep(self, *unshare):
        """Returns the id of a process in new namespaces."""
        keeper = self.case.start(*unshare, "--net", "--uts", "cat")
        try:
            keeper.stdin.write(b"made\n")
        except BrokenPipeError:
            pass
        if self.case.read_line(keeper.stdout) != "made":
            self.case.skipTest(f"cannot make namespaces: {keeper.stderr.read().decode().strip()}")
        return keeper.pid

    def enter(self, keeper):
        """The words that run a command in that process's namespaces, until the test ends."""
        return ["nsenter", f"--target={keeper}", *self.user, "--net", "--uts",
                "setpriv", "--pdeathsig=TERM"]

    def configure(self, keeper, link, address, first=()):
        lines = [*first, f"address add {address}/24 dev {link}", f"link set {link} up",
                 "link set lo up"]
        ip = self.case.start(*self.enter(keeper), self.ip, "-batch", "-")
        errors = ip.communicate("".join(f"{line}\n" for line in lines).encode())[1].decode()
        if "Unknown device type" in errors or "Operation not" in errors:
            self.case.skipTest(f"cannot make links: {errors.strip()}")
        self.case.assertEqual((ip.returncode, errors), (0, ""))

    def write_agent(self, path, variables):
        """Writes what mpirun uses in place of ssh. `variables` has an assignment for each host."""
        lines = ["host=$1", "shift", "case $host in"]
        for address, host, variable in zip(self.addresses, self.hosts, variables):
            # mpirun is in the user namespace already.
            words = ["nsenter", f"--target={host}", "--net", "--uts", "env", variable, "sh", "-c"]
            lines += [f'{address}) exec {shlex.join(words)} "$*" ;;']
        path.write_text("\n".join([*lines, "esac", "exit 255", ""]))

    def bytes_received(self):
        """By all hosts, on their links."""
        lines = [line.split() for host in self.hosts
                 for line in Path(f"/proc/{host}/net/dev").read_text().splitlines()]
        return sum(int(words[1]) for words in lines if words[0] == "eth0:")
