/* An executor is a set of worker threads and the scheduler that feeds them. */
#pragma once

#include "daemon/core/scheduler.h"

#include <stdbool.h>
#include <stdint.h>

/* Where jobs come from: the clients' rings. Workers call these between steps. */
struct feed {
    /* Admits one batch. False if there was nothing. */
    bool (*poll)(struct feed *feed);
    /* Whether some client relies on being polled. */
    bool (*is_polled)(struct feed *feed);
    /* Makes clients ring from now on. False, with some still polled, if there is work to admit. */
    bool (*rest)(struct feed *feed);
    /* An executor that holds jobs back has run all that were ready. */
    void (*ran_dry)(struct feed *feed);
};

struct executor {
    struct scheduler scheduler;
    char description[32];
    unsigned workers;
    /* The feed has just come to rely on being polled. */
    void (*feed_woke)(struct executor *executor);
    /*
     * NULL unless the executor holds back the jobs that its creator's thread makes ready. Lets them
     * run, and returns whether any is ready or running. If so, the feed's `ran_dry` follows.
     */
    bool (*let_run)(struct executor *executor);
    /* Joins the workers. No job is unfinished. */
    void (*free)(struct executor *executor);
};

/* `let_run`, for any executor. */
static inline bool executor_let_run(struct executor *executor)
{
    return executor->let_run && executor->let_run(executor);
}

/* Both return 0 or a negative errno. With 0 workers, the pool has one for each usable core. */
int pool_new(unsigned workers, struct feed *feed, struct executor **executor);
int debug_executor_new(uint64_t seed, struct feed *feed, struct executor **executor);
