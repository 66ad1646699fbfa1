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

/* It logs more than is kept. */
static phl_step chatter(phl_job *job)
{
    for (int line = 0; line < 70; line++)
        phl_log(job, "%1000d", line);
    phl_progress(job, 3, 4);
    return phl_return(job, "said", 4);
}

/* It needs new memory in each step. */
static phl_step churn(phl_job *job)
{
    int error = phl_resize(job, 0, 0);
    if (!error)
        error = phl_resize(job, 0, 1 << 20);
    if (error)
        return phl_fail(job, -error, "no memory");
    return phl_canceled(job) ? PHL_CANCELED : PHL_YIELD;
}

static phl_step stumble(phl_job *job)
{
    return phl_fail(job, EDOM, "the child stumbled");
}

/* Lends its buffer, if it has one, to a child that fails. */
static phl_step delegate(phl_job *job)
{
    phl_job_spec child = {.size = sizeof child, .kernel = phl_kernel_named(job, "stumble")};
    phl_access lent = phl_write(phl_held(0));
    child.label = "the little one";
    child.accesses = &lent;
    child.access_count = phl_data(job, 0) ? 1 : 0;
    return phl_spawn(job, &child, NULL) < 0 ? phl_fail(job, ENOMEM, "no child") : PHL_DONE;
}

PHL_PLUGIN_WITH_HOOKS(name, init, NULL, PHL_KERNEL(who), PHL_KERNEL(gate), PHL_KERNEL(has_variable),
                      PHL_KERNEL(fail_behind_gate), PHL_KERNEL(make_folder), PHL_KERNEL(crash),
                      PHL_KERNEL(chatter), PHL_KERNEL(churn), PHL_KERNEL(stumble),
                      PHL_KERNEL(delegate));
