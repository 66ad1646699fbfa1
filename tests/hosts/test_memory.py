"""The daemon and its hosts in a memory cgroup, under resource limits, and with locked memory."""
import mmap
import os
import time
import unittest
from pathlib import Path

from case import SANITIZED, Plugins, main

MIB = 1 << 20
GUARD_INSTALL = 102
KERNELS = """
#include <phalanstery/plugin.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static phl_step give(phl_job *job, long number)
{
    phl_return(job, &number, sizeof number);
    return PHL_DONE;
}

static long number_in(const char *path, const char *format)
{
    long number = -1;
    FILE *file = fopen(path, "r");
    fscanf(file, format, &number);
    fclose(file);
    return number;
}

static phl_step score(phl_job *job)
{
    return give(job, number_in("/proc/self/oom_score_adj", "%ld"));
}

/* Returns the resident pages, or 0 if it may not lock them. */
static phl_step lock(phl_job *job)
{
    return give(job, mlockall(MCL_CURRENT) ? 0 : number_in("/proc/self/statm", "%*s %ld"));
}

static phl_step leak(phl_job *job)
{
    for (int i = 0; i < 512; i++)
        memset(malloc(1 << 20), 1, 1 << 20);
    return PHL_DONE;
}

static phl_step fill(phl_job *job)
{
    long mib = 0;
    while (phl_resize(job, 0, (mib + 8) << 20) == 0)
        mib += 8;
    return give(job, mib);
}

PHL_PLUGIN("k", PHL_KERNEL(score), PHL_KERNEL(lock), PHL_KERNEL(leak), PHL_KERNEL(fill));
"""


def own_memory_cgroup():
    """Its folder, and the name of the file with the limit."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    groups = dict(line.split(":", 2)[1:] for line in lines)
    if "memory" in groups:
        return Path("/sys/fs/cgroup/memory" + groups["memory"]), "memory.limit_in_bytes"
    return Path("/sys/fs/cgroup" + groups.get("", "/")), "memory.max"


def remove_cgroup(group):
    """The daemon's launchers and hosts end after it, and no event says when."""
    while (group / "cgroup.procs").read_text():
        time.sleep(0.001)
    group.rmdir()


class Memory(Plugins):
    options = ("--limit=store=16M",)

    def kernels(self):
        return self.build("k.so", "-w", source=KERNELS)

    def limits(self):
        return {limit["name"]: limit["value"] for limit in self.ask("limits")}

    def restart_in_cgroup(self, size):
        parent, limit = own_memory_cgroup()
        group = parent / f"phalanstery-test-{os.getpid()}"
        try:
            group.mkdir()
            self.addCleanup(remove_cgroup, group)
            (group / limit).write_text(str(size))
        except OSError as error:
            self.skipTest(f"cannot make a memory cgroup: {error}")
        for swap in "memory.swappiness", "memory.swap.max":
            if (group / swap).exists():
                (group / swap).write_text("0")
        self.restart("--workers=2",
                     launcher=("sh", "-c", 'echo $$ >"$0"; exec "$@"', group / "cgroup.procs"))

    def test_hosts_of_both_launchers_volunteer_for_the_oom_killer(self):
        plugin = self.kernels()
        self.assertEqual(self.number_from(plugin, "k.score"), 1000)
        self.cli("plugin", "load", plugin)
        self.assertEqual(self.number("k.score"), 1000)
        self.assertEqual(Path(f"/proc/{self.daemon.pid}/oom_score_adj").read_text(),
                         Path("/proc/self/oom_score_adj").read_text())

    @unittest.skipIf(SANITIZED, "a sanitizer's own memory is beyond the limit")
    def test_in_a_cgroup_the_store_is_full_first_and_a_host_dies_before_the_daemon(self):
        self.restart_in_cgroup(128 * MIB)
        limits = self.limits()
        self.assertEqual([limits[name] for name in ("store", "memory", "total", "jobs")],
                         [64 * MIB, 32 * MIB, 96 * MIB, 65536])
        self.cli("plugin", "load", self.kernels())
        self.assertIn(self.number("k.fill", "--overwrite", "x"), range(32, 65))
        self.fails(1, "SIGKILL", "run", "k.leak")
        self.assertEqual(self.ask("status")["values"], 1)

    @unittest.skipIf(SANITIZED, "the sanitizers ignore mlockall()")
    def test_a_kernel_that_locks_its_memory_fills_no_mapping(self):
        try:
            mmap.mmap(-1, mmap.PAGESIZE).madvise(GUARD_INSTALL)
        except OSError:
            self.skipTest("Linux has no guard pages in shared memory")
        pages = self.number_from(self.kernels(), "k.lock")
        if pages == 0:
            self.skipTest("that takes CAP_IPC_LOCK")
        self.assertLess(pages * mmap.PAGESIZE, 128 * MIB)
        self.assertEqual(self.ask("status")["users"][0]["store_resident"], 0)

    def check_store_fits(self, resource_limit, most):
        plugin = self.kernels()
        self.restart("--workers=2", "--limit=store=1T", launcher=("prlimit", resource_limit))
        capacity = self.ask("status")["store_capacity"]
        self.assertIn(capacity, range(most // 16, most))
        self.cli("plugin", "load", plugin)
        self.assertGreaterEqual(self.number("k.fill", "--overwrite", "x") * MIB, capacity // 3)

    @unittest.skipIf(SANITIZED, "a sanitizer needs terabytes of addresses")
    def test_the_store_fits_under_a_limit_on_addresses(self):
        self.check_store_fits(f"--as={1024 * MIB}", 1024 * MIB)

    def test_the_store_fits_under_a_limit_on_files(self):
        self.check_store_fits(f"--fsize={100 * MIB}", 100 * MIB)


main()
