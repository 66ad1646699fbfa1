#include "daemon/io/event/helper_thread.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/thread/thread.h"

#include <signal.h>

/* These are static, because a thread that hangs outlasts the server. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, helper_thread) running, hanging;

/* The new thread takes no signals, and may run on any processor. */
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
    struct helper_thread *helper = context;
    pthread_setname_np(pthread_self(), "file");
    helper->run(helper);
    pthread_mutex_lock(&mutex);
    if (helper->ended)
        event_active(helper->ended, EV_READ, 0);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void retire(struct helper_thread *helper)
{
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(helper, link);
    event_free(helper->ended);
    helper->ended = NULL;
    pthread_mutex_unlock(&mutex);
}

static void ended(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct helper_thread *helper = context;
    retire(helper);
    pthread_join(helper->thread, NULL);
    helper->done(helper);
}

bool helper_thread_start(struct helper_thread *helper, struct event_base *loop)
{
    helper->ended = event_new(loop, -1, 0, ended, helper);
    if (!helper->ended)
        return false;
    pthread_mutex_lock(&mutex);
    int code = start_thread(work, helper, &helper->thread);
    if (code)
        event_free(helper->ended);
    else
        LIST_INSERT_HEAD(&running, helper, link);
    pthread_mutex_unlock(&mutex);
    return !code;
}

static struct helper_thread *first_running(void)
{
    pthread_mutex_lock(&mutex);
    struct helper_thread *helper = LIST_FIRST(&running);
    pthread_mutex_unlock(&mutex);
    return helper;
}

void helper_threads_end(void)
{
    struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + NS_PER_SECOND);
    for (struct helper_thread *helper; (helper = first_running());) {
        retire(helper);
        if (pthread_timedjoin_np(helper->thread, NULL, &deadline) == 0) {
            helper->done(helper);
        } else {
            pthread_detach(helper->thread);
            LIST_INSERT_HEAD(&hanging, helper, link);
        }
    }
}
