/* The plugin "asker" returns what a function with that name does, which it is linked with. */
#include <phalanstery/plugin.h>

#ifndef FUNCTION
#define FUNCTION helper
#endif

long FUNCTION(void);

static phl_step ask(phl_job *job)
{
    long number = FUNCTION();
    return phl_return(job, &number, sizeof number);
}

PHL_PLUGIN("asker", PHL_KERNEL(ask));
