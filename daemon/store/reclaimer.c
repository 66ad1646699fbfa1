#include "daemon/store/reclaimer.h"

#include "daemon/store/thread.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, reclaimer) reclaimers;
static uint64_t requests;
static atomic_uint waiters;

/* The caller holds the mutex, which is dropped during each round. */
static void run_rounds(struct reclaimer *reclaimer)
{
    while ((reclaimer->serving = atomic_exchange(&reclaimer->due, 0))) {
        pthread_mutex_unlock(&mutex);
        reclaimer->run_round(reclaimer);
        pthread_mutex_lock(&mutex);
        pthread_cond_broadcast(&changed);
    }
    reclaimer->has_thread = false;
}

static void *thread_main(void *reclaimer)
{
    pthread_setname_np(pthread_self(), "reclaim");
    pthread_mutex_lock(&mutex);
    run_rounds(reclaimer);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

/* The caller holds the mutex. If no thread can be started, the caller does the work. */
static void request(struct reclaimer *reclaimer)
{
    if (!atomic_load(&reclaimer->due))
        atomic_store(&reclaimer->due, ++requests);
    if (reclaimer->has_thread)
        return;
    reclaimer->has_thread = true;
    cpu_set_t cores = store_thread_cores();
    pthread_t thread;
    if (store_thread_start(&cores, thread_main, reclaimer, &thread))
        pthread_detach(thread);
    else
        run_rounds(reclaimer);
}

void reclaimer_request(struct reclaimer *reclaimer)
{
    if (atomic_load(&reclaimer->due))
        return;
    pthread_mutex_lock(&mutex);
    request(reclaimer);
    pthread_mutex_unlock(&mutex);
}

void reclaimer_add(struct reclaimer *reclaimer)
{
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&reclaimers, reclaimer, link);
    pthread_mutex_unlock(&mutex);
}

void reclaimer_remove(struct reclaimer *reclaimer)
{
    pthread_mutex_lock(&mutex);
    while (reclaimer->has_thread)
        pthread_cond_wait(&changed, &mutex);
    LIST_REMOVE(reclaimer, link);
    pthread_mutex_unlock(&mutex);
}

static bool has_pending_round(const struct reclaimer *only, uint64_t last_request)
{
    struct reclaimer *each;
    LIST_FOREACH (each, &reclaimers, link) {
        uint64_t first = each->serving ? each->serving : atomic_load(&each->due);
        if ((!only || each == only) && first > 0 && first <= last_request)
            return true;
    }
    return false;
}

bool reclaim_until(struct reclaimer *only, bool (*attempt)(void *context), void *context)
{
    struct reclaimer *each;
    pthread_mutex_lock(&mutex);
    atomic_fetch_add(&waiters, 1);
    LIST_FOREACH (each, &reclaimers, link)
        if ((!only || each == only) && each->has_work(each))
            request(each);
    uint64_t last_request = requests;
    bool has_succeeded;
    while (!(has_succeeded = attempt(context)) && has_pending_round(only, last_request))
        pthread_cond_wait(&changed, &mutex);
    atomic_fetch_sub(&waiters, 1);
    pthread_mutex_unlock(&mutex);
    return has_succeeded;
}

void reclaim_note_progress(void)
{
    if (atomic_load(&waiters) == 0)
        return;
    pthread_mutex_lock(&mutex);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
}
