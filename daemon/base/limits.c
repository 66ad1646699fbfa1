#include "daemon/base/limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define TIB (UINT64_C(1) << 40)

/* clang-format off */
const struct limit_rule limit_rules[LIMIT_COUNT] = {
    [USER_STORE] =      {"store",    "user",    "bytes of values",          true,  1,        16 * TIB,       16 * TIB,   2},
    [USER_MEMORY] =     {"memory",   "user",    "bytes of bookkeeping",     true,  MIB,      16 * TIB,       16 * TIB,   4},
    [USER_JOBS] =       {"jobs",     "user",    "unfinished jobs",          false, 1,        1 << 30,        1 << 22,    2048},
    [USER_RECORDS] =    {"records",  "user",    "records of detached jobs", false, 0,        1 << 30,        1 << 16,    0},
    [USER_SESSIONS] =   {"sessions", "user",    "sessions",                 false, 1,        1 << 20,        4096,       256 * KIB},
    [USER_FILES] =      {"files",    "user",    "open files",               false, 0,        1 << 20,        4096,       0},
    [USER_HOSTS] =      {"hosts",    "user",    "hosts of fenced plugins",  false, 1,        1 << 20,        1024,       0},
    [SESSION_HANDLES] = {"handles",  "session", "handles",                  false, 16,       LIMIT_HANDLES,  1 << 22,    0},
    [REQUEST_FRAME] =   {"frame",    "request", "bytes",                    true,  64 * KIB, LIMIT_FRAME,    32 * MIB,   0},
    [REQUEST_MEMBERS] = {"members",  "request", "members",                  false, 1,        LIMIT_MEMBERS,  1 << 21,    0},
    [REQUEST_PARTS] =   {"parts",    "request", "parts",                    false, 1,        LIMIT_PARTS,    1 << 16,    0},
    [JOB_ARGS] =        {"args",     "job",     "bytes of arguments",       true,  4 * KIB,  LIMIT_ARGS,     64 * KIB,   0},
    [JOB_ACCESSES] =    {"accesses", "job",     "accesses",                 false, 1024,     LIMIT_ACCESSES, 4096,       0},
    [JOB_AFTER] =       {"after",    "job",     "dependencies",             false, 1024,     LIMIT_AFTER,    1 << 16,    0},
    [DAEMON_TOTAL] =    {"total",    "daemon",  "bytes",                    true,  1,        64 * TIB,       64 * TIB,   1},
};
/* clang-format on */

_Atomic uint64_t limit_values[LIMIT_COUNT];

uint64_t limit_default(enum limit limit, uint64_t memory)
{
    const struct limit_rule *rule = &limit_rules[limit];
    if (!rule->memory_share)
        return rule->default_value;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    memory = MIN(memory, (uint64_t)sysconf(_SC_PHYS_PAGES) * page);
    /* The rest is for hosts, and for what the daemon needs whatever its users do. */
    if (limit == DAEMON_TOTAL)
        memory -= memory / 4;
    uint64_t share = memory / rule->memory_share;
    return MAX(MIN(rule->in_bytes ? share - share % page : share, rule->default_value),
               rule->least);
}

__attribute__((constructor)) static void set_defaults(void)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        limit_set(limit, limit_default(limit, UINT64_MAX));
}

const char *limit_describe(enum limit limit, uint64_t value)
{
    static _Thread_local char text[128];
    const struct limit_rule *rule = &limit_rules[limit];
    (void)snprintf(text, sizeof text, "the limit \"%s\" of %" PRIu64 " %s per %s", rule->name,
                   value, rule->counted, rule->per);
    return text;
}
