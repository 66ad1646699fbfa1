/* Built once for each EDITION. Its hooks write to the daemon's standard error. */
#include <phalanstery/plugin.h>

#include <stdio.h>

#ifndef EDITION
#define EDITION 1
#endif

static uint64_t edition_after_init;

static int init(void)
{
    edition_after_init += EDITION;
    fprintf(stderr, "init %d\n", EDITION);
    return 0;
}

static void fini(void)
{
    fprintf(stderr, "fini %d\n", EDITION);
}

static phl_step edition(phl_job *job)
{
    return phl_return(job, &edition_after_init, sizeof edition_after_init);
}

PHL_PLUGIN_WITH_HOOKS("versioned", init, fini, PHL_KERNEL(edition));
