#include "daemon/io/event/helper_thread.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/thread/thread.h"

#include <errno.h>
#include <signal.h>

/* These outlast the server, as a thread that hangs does. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, helper_thread) running, hanging;

/* It takes no signals, and may run on any processor. */
static int start_thread(void *(*run)(void *), void *context, pthread_t *thread)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int code = thread_start_on(CPU_ANY, run, context, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

static void *work(void *context)
{
    struct helper_thread *aside = context;
    pthread_setname_np(pthread_self(), "file");
    aside->run(aside);
    pthread_mutex_lock(&mutex);
    if (aside->ended)
        event_active(aside->ended, EV_READ, 0);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void retire(struct helper_thread *aside)
{
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(aside, link);
    event_free(aside->ended);
    aside->ended = NULL;
    pthread_mutex_unlock(&mutex);
}

static void ended(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct helper_thread *aside = context;
    retire(aside);
    pthread_join(aside->thread, NULL);
    aside->done(aside);
}

bool helper_thread_start(struct helper_thread *aside, struct event_base *loop)
{
    aside->ended = event_new(loop, -1, 0, ended, aside);
    if (!aside->ended)
        return false;
    pthread_mutex_lock(&mutex);
    int code = start_thread(work, aside, &aside->thread);
    if (code)
        event_free(aside->ended);
    else
        LIST_INSERT_HEAD(&running, aside, link);
    pthread_mutex_unlock(&mutex);
    return !code;
}

static struct helper_thread *first_running(void)
{
    pthread_mutex_lock(&mutex);
    struct helper_thread *aside = LIST_FIRST(&running);
    pthread_mutex_unlock(&mutex);
    return aside;
}

void helper_threads_end(void)
{
    struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + NS_PER_SECOND);
    for (struct helper_thread *aside; (aside = first_running());) {
        retire(aside);
        if (pthread_timedjoin_np(aside->thread, NULL, &deadline) == 0) {
            aside->done(aside);
        } else {
            pthread_detach(aside->thread);
            LIST_INSERT_HEAD(&hanging, aside, link);
        }
    }
}
