#include "daemon/inspect/pause.h"

#include "daemon/inspect/search.h"

bool pause_begin(void)
{
    return !atomic_exchange(&pause_on, true);
}

static void unpause(struct job *job, void *context)
{
    (void)context;
    job_unpause(job);
}

bool pause_end(void)
{
    if (!atomic_exchange(&pause_on, false))
        return false;
    search_visit(unpause, NULL);
    return true;
}
