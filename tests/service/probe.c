/* A plugin of which tests make variants, by replacing these texts in a copy of its file. */
#include <phalanstery/plugin.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char name[] = "alpha";
static volatile char edition[] = "edition:1";
static volatile char mood[] = "mood:calm"; /* or fail, boom or wait */

/* Returns once the test has opened and closed this FIFO. */
static int pass_gate(void)
{
    const char *path = getenv("PROBE_GATE");
    char byte;
    int gate = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (gate < 0)
        return -ENOENT;
    ssize_t got = read(gate, &byte, 1);
    close(gate);
    return got < 0 ? -EIO : 0;
}

static int init(void)
{
    char first = mood[strlen("mood:")];
    if (first == 'b')
        raise(SIGKILL);
    return first == 'w' ? pass_gate() : first == 'f' ? -EDOM : 0;
}

static phl_step who(phl_job *job)
{
    int32_t facts[] = {edition[strlen("edition:")] - '0', getpid()};
    return phl_return(job, facts, sizeof facts);
}

static phl_step gate(phl_job *job)
{
    int error = pass_gate();
    return error ? phl_fail(job, -error, "no gate") : PHL_DONE;
}

/* Its arguments are a text with its terminator. */
static phl_step has_variable(phl_job *job)
{
    char answer = getenv(phl_args(job)) ? 'y' : 'n';
    return phl_return(job, &answer, 1);
}

static phl_step fail_behind_gate(phl_job *job)
{
    pass_gate();
    return phl_fail(job, EDOM, "%.*s", (int)phl_args_size(job), (const char *)phl_args(job));
}

/* Its arguments are a path with its terminator. */
static phl_step make_folder(phl_job *job)
{
    return mkdir(phl_args(job), 0700) < 0 ? phl_fail(job, errno, "no folder") : PHL_DONE;
}

static phl_step crash(phl_job *job)
{
    (void)job;
    abort();
}

PHL_PLUGIN_WITH_HOOKS(name, init, NULL, PHL_KERNEL(who), PHL_KERNEL(gate), PHL_KERNEL(has_variable),
                      PHL_KERNEL(fail_behind_gate), PHL_KERNEL(make_folder), PHL_KERNEL(crash));
