"""Runs across hosts that are network namespaces, started as docs/mpi.md says from a further one."""
import re
import sys
import unittest

from network import SUBNET, Network
from runs import CHOLESKY, CLI, Runs, tiles_moved

# mpirun and its child both set the child's process group. mpirun warns if the child was faster.
LOST_RACE = re.compile(r"^\[.*\] plm:rsh: Warning: setpgid\(.*Permission denied.*\n", re.M)


class Hosts(Runs):
    def finish(self, *words, **options):
        output, errors = super().finish(*words, **options)
        return output, LOST_RACE.sub("", errors)

    def make_hosts(self, count):
        self.network = Network(self, count)
        agent, self.hostfile = self.folder / "agent", self.folder / "hosts"
        self.network.write_agent(
            agent, [f"PHALANSTERY_SOCKET={self.folder}/socket{index}" for index in range(count)])
        self.hostfile.write_text("".join(f"{address}\n" for address in self.network.addresses))
        # Open MPI may choose shared memory, and would if it took the hosts for one.
        self.settings.update(
            btl="self,vader,tcp", btl_tcp_if_include=SUBNET, oob_tcp_if_include=SUBNET, plm="rsh",
            plm_rsh_agent=f"/bin/sh {agent}", plm_rsh_no_tree_spawn=1)

    def daemon_launcher(self, index):
        return self.network.enter(self.network.hosts[index])

    def mpirun(self, sockets, *command):
        """One rank on each host, which finds its daemon in the host's environment."""
        return self.start_mpirun("--hostfile", self.hostfile, "--map-by", "ppr:1:node", "env",
                                 *self.sanitizer_options(), *command,
                                 launcher=self.network.enter(self.network.switch))

    def test_two_hosts(self):
        self.make_hosts(2)
        self.play(self.daemons(2, {1: ["--limit=store=16M"]}), "transfers", "programs", "anywhere",
                  "roomy")

    def test_a_killed_daemon_fails_every_host(self):
        self.make_hosts(3)
        self.kill_a_daemon(self.daemons(3))

    def test_cholesky_on_four_hosts_with_private_daemons(self):
        self.make_hosts(4)
        self.check_factor(self.mpirun([], CLI, "with-daemon", "--", CHOLESKY, 500, 200),
                          500, 200, (2, 2))
        self.assertGreater(self.network.bytes_received(), tiles_moved(500, 200, 2, 2)[1])


if __name__ == "__main__":
    result = unittest.main(verbosity=2, exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) == result.testsRun else 0)  # to Automake, a skip
