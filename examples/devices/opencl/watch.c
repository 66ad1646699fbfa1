/*
 * The event's callback completes the promise. The specification has it called for a failed event
 * too, but PoCL 3.1 never does that, so a thread looks for failed events while any is watched.
 *
 * Whoever takes a watch off the list completes its promise, under the mutex. A callback gets no
 * pointer to its watch, and so may come at once, late or never.
 */
#include "watch.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

enum {
    PATROL_NANOSECONDS = 100000000,
    SECOND = 1000000000,
};

struct watch {
    cl_event event;
    phl_promise *promise;
    TAILQ_ENTRY(watch) link;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, watch) watches = TAILQ_HEAD_INITIALIZER(watches);
static size_t watch_count;
static pthread_t patroller;
static bool patrolling;

cl_int opencl_event_status(cl_event event)
{
    cl_int status;
    cl_int error =
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return error ? error : status;
}

void opencl_unwatch(cl_event event)
{
    pthread_mutex_lock(&mutex);
    struct watch *watch = TAILQ_FIRST(&watches);
    while (watch && watch->event != event)
        watch = TAILQ_NEXT(watch, link);
    if (watch) {
        TAILQ_REMOVE(&watches, watch, link);
        watch_count--;
        phl_promise_done(watch->promise, NULL, 0);
        free(watch);
    }
    pthread_mutex_unlock(&mutex);
}

/* The job asks the event for its status: PoCL 3.1 can pass CL_COMPLETE for one that has failed. */
static void CL_CALLBACK event_ended(cl_event event, cl_int status, void *unused)
{
    (void)status;
    (void)unused;
    opencl_unwatch(event);
}

/* Lets go of the mutex to ask, because a driver may hold its own lock while it calls back. */
static void look_for_failures(void)
{
    for (size_t left = watch_count; left > 0 && watch_count > 0; left--) {
        struct watch *watch = TAILQ_FIRST(&watches);
        TAILQ_REMOVE(&watches, watch, link);
        TAILQ_INSERT_TAIL(&watches, watch, link);
        cl_event event = watch->event;
        clRetainEvent(event);
        pthread_mutex_unlock(&mutex);
        if (opencl_event_status(event) < 0)
            opencl_unwatch(event);
        clReleaseEvent(event);
        pthread_mutex_lock(&mutex);
    }
}

static void rest(void)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += PATROL_NANOSECONDS;
    until.tv_sec += until.tv_nsec / SECOND;
    until.tv_nsec %= SECOND;
    while (patrolling && pthread_cond_clockwait(&changed, &mutex, CLOCK_MONOTONIC, &until) == 0)
        ;
}

static void *patrol(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (patrolling) {
        if (watch_count == 0) {
            pthread_cond_wait(&changed, &mutex);
        } else {
            rest();
            look_for_failures();
        }
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

static bool enter(struct watch *watch)
{
    pthread_mutex_lock(&mutex);
    TAILQ_INSERT_TAIL(&watches, watch, link);
    if (watch_count++ == 0)
        pthread_cond_signal(&changed);
    if (!patrolling)
        patrolling = pthread_create(&patroller, NULL, patrol, NULL) == 0;
    bool patrolled = patrolling;
    pthread_mutex_unlock(&mutex);
    return patrolled;
}

bool opencl_watch(phl_job *job, cl_event event, phl_outcome *outcome)
{
    struct watch *watch = malloc(sizeof *watch);
    if (!watch || phl_promise_new(job, &watch->promise, outcome) < 0) {
        free(watch);
        return false;
    }
    watch->event = event;
    return enter(watch) && clSetEventCallback(event, CL_COMPLETE, event_ended, NULL) == CL_SUCCESS;
}

void opencl_watch_stop(void)
{
    pthread_mutex_lock(&mutex);
    bool started = patrolling;
    patrolling = false;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
    if (started)
        pthread_join(patroller, NULL);
}
