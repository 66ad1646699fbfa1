/* The plugin "decoy", whose one kernel "act" tells the test of each run and waits where it says. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum {
    CUE_HOLDS = 1 << 0,  /* it does its work, and then stays in its step until a byte comes */
    CUE_FAILS = 1 << 1,  /* with EDOM, after that */
    CUE_BREEDS = 1 << 2, /* it does its work, and waits for a child that holds */
    CUE_WRITES = 1 << 3, /* its work is to stamp its buffer anew. It always returns the stamp */
};

enum role {
    ROLE_HEAD,
    ROLE_TARGET,
    ROLE_READER,
    ROLE_TAIL,
    ROLE_CHILD, /* of the target */
    ROLES,
};

struct act_args {
    pid_t test;
    int notes, go; /* that process's descriptors of two pipes */
    uint32_t role, cues;
    uint32_t salt;
};

/* One for each run, after its work. */
struct note {
    uint32_t role;
    pid_t host, thread;
};
