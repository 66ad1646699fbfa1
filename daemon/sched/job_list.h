/* Ready jobs, first come first served, linked through the jobs. All zeros is empty. */
#pragma once

#include "daemon/core/job.h"

struct job_list {
    struct job *first, *last;
};

static inline void job_list_append(struct job_list *list, struct job *job)
{
    job->next = NULL;
    if (list->first)
        list->last->next = job;
    else
        list->first = job;
    list->last = job;
}

static inline struct job *job_list_take(struct job_list *list)
{
    struct job *job = list->first;
    if (job)
        list->first = job->next;
    return job;
}
