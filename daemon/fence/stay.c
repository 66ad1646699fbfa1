#include "daemon/fence/stay.h"

#include <errno.h>
#include <stdlib.h>

static void set_stay(struct job *job, struct stay *stay)
{
    ((struct stay_slot *)job_state(job))->stay = stay;
}

int stay_begin(struct stays *stays, struct job *job, struct host *host)
{
    struct stay *stay = malloc(sizeof *stay);
    if (!stay)
        return -ENOMEM;
    *stay = (struct stay){.job = job, .host = host};
    pthread_mutex_lock(&stays->mutex);
    bool closed = stays->closed;
    if (!closed)
        LIST_INSERT_HEAD(&stays->list, stay, link);
    pthread_mutex_unlock(&stays->mutex);
    if (closed) {
        free(stay);
        return -EOWNERDEAD;
    }
    set_stay(job, stay);
    return 0;
}

void stay_end(struct stays *stays, struct job *job)
{
    struct stay *stay = stay_of(job);
    pthread_mutex_lock(&stays->mutex);
    LIST_REMOVE(stay, link);
    pthread_mutex_unlock(&stays->mutex);
    set_stay(job, NULL);
    free(stay);
}

bool stays_include(struct stays *stays, const struct job *job)
{
    pthread_mutex_lock(&stays->mutex);
    const struct stay *stay = LIST_FIRST(&stays->list);
    while (stay && stay->job != job)
        stay = LIST_NEXT(stay, link);
    pthread_mutex_unlock(&stays->mutex);
    return stay;
}

void stays_close(struct stays *stays, fault_maker *blame, void *context)
{
    struct stay *stay;
    pthread_mutex_lock(&stays->mutex);
    stays->closed = true;
    LIST_FOREACH (stay, &stays->list, link) {
        struct fault *fault = blame(&stay->job->outcome, context);
        job_abort(stay->job, fault);
        fault_unref(fault);
    }
    pthread_mutex_unlock(&stays->mutex);
}
