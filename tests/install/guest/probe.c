/* Kernels that report on the place where they run. Each logs what it finds. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <phalanstery/plugin.h>

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef NAME
#define NAME "probe"
#endif

static phl_step place(phl_job *job)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) < 0)
        return phl_fail(job, errno, "cannot read the affinity");
    char cgroup[256] = "";
    int fd = open("/proc/self/cgroup", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, cgroup, sizeof cgroup - 1) < 0 || close(fd) < 0)
        return phl_fail(job, errno, "cannot read the cgroup");
    phl_log(job, "pid=%d cores=%d uid=%u cgroup=%s", getpid(), CPU_COUNT(&cores), getuid(), cgroup);
    return PHL_DONE;
}

static void report(phl_job *job, const char *what, int fd)
{
    phl_log(job, "%s=%s", what, fd < 0 ? strerrorname_np(errno) : "allowed");
    if (fd >= 0)
        close(fd);
}

static phl_step confinement(phl_job *job)
{
    report(job, "home", open("/home", O_RDONLY | O_CLOEXEC));
    report(job, "write", open("/run/lock/probe", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    report(job, "network", socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    report(job, "device", open("/dev/fuse", O_RDONLY | O_CLOEXEC));
    report(job, "cpuinfo", open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC));

    void *code = mmap(NULL, 1, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    phl_log(job, "jit=%s", code == MAP_FAILED ? strerrorname_np(errno) : "allowed");
    if (code != MAP_FAILED)
        munmap(code, 1);
    return PHL_DONE;
}

/* Takes eight seconds, in which the service is told to stop. */
static phl_step linger(phl_job *job)
{
    unsigned *steps = phl_state(job);
    usleep(10000);
    return ++*steps < 800 ? PHL_YIELD : PHL_DONE;
}

static phl_step stall(phl_job *job)
{
    (void)job;
    sleep(3);
    return PHL_DONE;
}

static phl_step crash(phl_job *job)
{
    (void)job;
    raise(SIGSEGV);
    return PHL_DONE;
}

PHL_PLUGIN(NAME, PHL_KERNEL(place), PHL_KERNEL(confinement),
           PHL_KERNEL(linger, PHL_STATE(unsigned)), PHL_KERNEL(stall), PHL_KERNEL(crash));
