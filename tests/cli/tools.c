/* Kernels that declare fields and operands, and that a test can hold up and let go. */
#include <phalanstery/plugin.h>

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

struct mixture {
    int8_t tiny;
    bool flag;
    uint16_t small;
    float single;
    int64_t large;
    double wide;
    char word[8];
};

struct lists {
    double weights[2];
    int16_t shifts[3];
    uint8_t only[1];
    bool mask[9];
};

struct amount {
    uint64_t n;
};

struct place {
    char path[256];
};

static phl_step echo(phl_job *job)
{
    return phl_return(job, phl_args(job), phl_args_size(job));
}

static phl_step mix(phl_job *job)
{
    return echo(job);
}

static phl_step list(phl_job *job)
{
    return echo(job);
}

static phl_step typed(phl_job *job)
{
    return phl_resize(job, 0, 1) == 0 ? PHL_DONE : phl_fail(job, ENOSPC, "no room");
}

static phl_step count(phl_job *job)
{
    return phl_return(job, &(size_t){phl_buffer_count(job)}, sizeof(size_t));
}

/* With the words of the daemon's refusals, and any errno. */
static phl_step feign(phl_job *job)
{
    const struct amount *code = phl_args(job);
    return phl_fail(job, (int)code->n, "the job is refused: so it says");
}

static phl_step chatter(phl_job *job)
{
    const struct amount *lines = phl_args(job);
    for (unsigned i = 0; i < lines->n; i++)
        phl_log(job, "line %094u", i);
    return PHL_DONE;
}

static phl_step say(phl_job *job)
{
    phl_log(job, "%s", ((const struct place *)phl_args(job))->path);
    return PHL_DONE;
}

/* The next three make a newcomer's mistakes. This one declares no state. */
static phl_step stateless(phl_job *job)
{
    return phl_state(job) ? phl_fail(job, EFAULT, "the state is another's memory") : PHL_DONE;
}

static phl_step zero(phl_job *job)
{
    (void)job;
    return 0;
}

static phl_step misname(phl_job *job)
{
    phl_spawn(job, PHL_JOB(phl_kernel_named(job, "ehco")), NULL);
    return PHL_DONE;
}

static bool is_there(phl_job *job)
{
    return access(((const struct place *)phl_args(job))->path, F_OK) == 0;
}

/* Waits until a file exists. */
static phl_step gate(phl_job *job)
{
    bool *has_begun = phl_state(job);
    if (!*has_begun)
        phl_log(job, "shut");
    *has_begun = true;
    phl_progress(job, 1, 4);
    phl_outcome timer;
    if (!is_there(job) && !phl_canceled(job) && phl_timer_new(job, PHL_MS(5), &timer) == 0)
        return phl_await(job, timer);
    phl_log(job, "open");
    return PHL_DONE;
}

/* The same in one step, whoever cancels it. */
static phl_step stubborn(phl_job *job)
{
    phl_progress(job, 1, 4);
    while (!is_there(job))
        usleep(2000);
    return PHL_DONE;
}

static phl_step block(phl_job *job)
{
    return stubborn(job);
}

static const phl_field mixture_fields[] = {
    PHL_FIELD(struct mixture, tiny, PHL_INT),   PHL_FIELD(struct mixture, flag, PHL_BOOL),
    PHL_FIELD(struct mixture, small, PHL_UINT), PHL_FIELD(struct mixture, single, PHL_FLOAT),
    PHL_FIELD(struct mixture, large, PHL_INT),  PHL_FIELD(struct mixture, wide, PHL_FLOAT),
    PHL_FIELD(struct mixture, word, PHL_TEXT),
};
static const phl_field lists_fields[] = {
    PHL_ARRAY_FIELD(struct lists, weights, PHL_FLOAT),
    PHL_ARRAY_FIELD(struct lists, shifts, PHL_INT),
    PHL_ARRAY_FIELD(struct lists, only, PHL_UINT),
    PHL_ARRAY_FIELD(struct lists, mask, PHL_BOOL),
};
static const phl_field amount_fields[] = {PHL_FIELD(struct amount, n, PHL_UINT)};
static const phl_field place_fields[] = {PHL_FIELD(struct place, path, PHL_TEXT)};
static const phl_operand typed_operands[] = {{"picture", PHL_OVERWRITE, "image"}};
static const phl_operand count_operands[] = {
    {"parts", PHL_OVERWRITE | PHL_REPEATED, "part"},
    {"index", PHL_OVERWRITE, "index"},
};

PHL_PLUGIN("tools", PHL_KERNEL(echo, PHL_SUMMARY("Return \033[1m the \xff arguments")),
           PHL_KERNEL(mix, PHL_FIELDS(struct mixture, mixture_fields)),
           PHL_KERNEL(list, PHL_FIELDS(struct lists, lists_fields)),
           PHL_KERNEL(typed, PHL_OPERANDS(typed_operands)),
           PHL_KERNEL(count, PHL_OPERANDS(count_operands)),
           PHL_KERNEL(feign, PHL_FIELDS(struct amount, amount_fields)),
           PHL_KERNEL(chatter, PHL_FIELDS(struct amount, amount_fields)),
           PHL_KERNEL(say, PHL_FIELDS(struct place, place_fields)), PHL_KERNEL(stateless),
           PHL_KERNEL(zero), PHL_KERNEL(misname),
           PHL_KERNEL(gate, PHL_FIELDS(struct place, place_fields), PHL_STATE(bool)),
           PHL_KERNEL(block, PHL_FIELDS(struct place, place_fields), PHL_FLAGS(PHL_BLOCKING),
                      PHL_SUMMARY("Wait for a file")),
           PHL_KERNEL(stubborn, PHL_FIELDS(struct place, place_fields)));
