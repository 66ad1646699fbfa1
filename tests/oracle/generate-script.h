/* Random scripts for a job and its descendants. */
#pragma once

#include "tests/oracle/dice.h"
#include "tests/oracle/program.h"

/* Something that a job may name: a value of the client, or a buffer of its parent. */
struct offer {
    int target;
    int family;     /* the storage behind it */
    int part;       /* of the family, or NONE if it is on all of its queues */
    int part_count; /* that a child may name in it */
    bool writable;
    bool blank; /* an overwrite's buffer, which children must overwrite before they read it */
    bool gone;  /* naming it gets the job refused */
};

struct brief {
    struct offer offers[MAX_VALUES];
    int offer_count;
    int after[MAX_AFTER];
    int after_count;
    bool may_hang; /* the client will cancel the job */
};

/* Adds a script, and those of its descendants. The program must have room for one. */
struct script *generate_script(struct dice *dice, struct program *program,
                               const struct brief *brief);

/* Makes parents take the outcomes of all descendants, which shows whom a cancel reached. */
void watch_descendants(struct program *program, const struct script *script);
