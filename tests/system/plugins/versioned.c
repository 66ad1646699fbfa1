/* Built once for each EDITION. Its hooks write to the daemon's standard error. */
#include <phalanstery/plugin.h>

#include <errno.h>
#include <stdio.h>

#ifndef EDITION
#define EDITION 1
#endif

static uint64_t edition_after_init;
static phl_promise *for_fini;

static int init(void)
{
    edition_after_init += EDITION;
    fprintf(stderr, "init %d\n", EDITION);
    return 0;
}

static void fini(void)
{
    fprintf(stderr, "fini %d\n", EDITION);
    if (for_fini && phl_promise_done(for_fini, NULL, 0) == -ECANCELED)
        fputs("fini found the promise canceled\n", stderr);
}

static phl_step edition(phl_job *job)
{
    return phl_return(job, &edition_after_init, sizeof edition_after_init);
}

/* Leaves two promises open. Nobody ever completes the second. */
static phl_step make_promises(phl_job *job)
{
    phl_promise *abandoned;
    phl_outcome outcome;
    if (phl_promise_new(job, &for_fini, &outcome) || phl_promise_new(job, &abandoned, &outcome))
        return phl_fail(job, ENOMEM, "cannot make a promise");
    return PHL_DONE;
}

PHL_PLUGIN_WITH_HOOKS("versioned", init, fini, PHL_KERNEL(edition), PHL_KERNEL(make_promises));
