#include "client/mpi/transfer/engine.h"

#include <signal.h>
#include <time.h>

/* In microseconds. */
enum {
    BACKOFF_FIRST = 16,
    BACKOFF_MOVING = 64,    /* some transports move data only while they are polled */
    BACKOFF_WAITING = 1000, /* and one more for each transfer, since a pass looks at them all */
    BACKOFF_IDLE = 20000,   /* only a query or a break can need an answer */
    QUERY_AFTER = 250000,   /* of no progress */
};

/* Takes what other threads have added. Returns false when it is time to stop. */
static bool take_input(struct engine *engine)
{
    struct exchange *exchange = &engine->exchange;
    struct transfer_list added = TAILQ_HEAD_INITIALIZER(added);
    pthread_mutex_lock(&engine->lock);
    TAILQ_CONCAT(&added, &engine->incoming, link);
    exchange->position = engine->position;
    exchange->finishing = engine->finishing;
    if (engine->broken.code)
        exchange_break(exchange, &engine->broken);
    engine->woken = false;
    bool stopping = engine->stopping;
    pthread_mutex_unlock(&engine->lock);

    for (struct transfer *next, *transfer = TAILQ_FIRST(&added); transfer; transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        exchange_add(exchange, transfer);
    }
    return !stopping;
}

static void report(struct engine *engine, struct transfer_list *finished)
{
    pthread_mutex_lock(&engine->lock);
    if (!engine->broken.code && engine->exchange.broken.code)
        engine->broken = engine->exchange.broken;
    for (struct transfer *next, *transfer = TAILQ_FIRST(finished); transfer; transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        engine->open[transfer->route.category]--;
        transfer_free(transfer);
        pthread_cond_broadcast(&engine->changed);
    }
    pthread_mutex_unlock(&engine->lock);
}

static long longest_backoff(struct engine *engine)
{
    bool delivered = endpoint_reap(&engine->context.endpoint);
    if (streams_are_busy(&engine->context.streams))
        return BACKOFF_MOVING;
    long count = g_hash_table_size(engine->exchange.by_key);
    return count || !delivered ? BACKOFF_WAITING + count : BACKOFF_IDLE;
}

/* Sleeps. Returns whether another thread woke it early. */
static bool back_off(struct engine *engine, long microseconds)
{
    gint64 end = g_get_monotonic_time() + microseconds;
    struct timespec until = {end / G_USEC_PER_SEC, end % G_USEC_PER_SEC * 1000};
    pthread_mutex_lock(&engine->lock);
    if (!engine->woken)
        (void)pthread_cond_timedwait(&engine->wake, &engine->lock, &until);
    bool woken = engine->woken;
    pthread_mutex_unlock(&engine->lock);
    return woken;
}

static void *run(void *context)
{
    struct engine *engine = context;
    long pause = BACKOFF_FIRST;
    gint64 quiet_since = g_get_monotonic_time();
    while (take_input(engine)) {
        struct transfer_list finished = TAILQ_HEAD_INITIALIZER(finished);
        bool moved = exchange_advance(&engine->exchange, &finished);
        if (!TAILQ_EMPTY(&finished)) /* or a release would wait in the ring for a free worker */
            (void)phl_flush(engine->context.connection);
        report(engine, &finished);

        gint64 now = g_get_monotonic_time();
        if (moved || TAILQ_EMPTY(&engine->exchange.active)) {
            quiet_since = now;
        } else if (now - quiet_since >= QUERY_AFTER) {
            exchange_query(&engine->exchange);
            quiet_since = now;
        }
        long longest = longest_backoff(engine);
        pause = MIN(pause, longest);
        pause = moved || back_off(engine, pause) ? BACKOFF_FIRST : 2 * pause;
    }
    return NULL;
}

/* The program's signals are for its own threads. */
static int start(struct engine *engine)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&engine->thread, NULL, run, engine);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code) {
        engine->stopping = true;
        return FAIL(-code, "cannot start a thread: %s", g_strerror(code));
    }
    (void)pthread_setname_np(engine->thread, "phalanstery-mpi");
    return 0;
}

int engine_init(struct engine *engine, phl_connection *connection, MPI_Comm communicator)
{
    int ranks;
    MPI_Comm_size(communicator, &ranks);
    MPI_Comm_rank(communicator, &engine->context.rank);
    engine->context.connection = connection;
    endpoint_init(&engine->context.endpoint, communicator);
    streams_init(&engine->context.streams, &engine->context.endpoint, ranks);
    exchange_init(&engine->exchange, &engine->context, ranks);
    TAILQ_INIT(&engine->incoming);

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&engine->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_cond_init(&engine->changed, NULL);
    pthread_mutex_init(&engine->lock, NULL);
    return start(engine);
}

static void wake_and_unlock(struct engine *engine)
{
    engine->woken = true;
    pthread_cond_signal(&engine->wake);
    pthread_mutex_unlock(&engine->lock);
}

void engine_deinit(struct engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    bool runs = !engine->stopping;
    engine->stopping = true;
    wake_and_unlock(engine);
    if (runs)
        pthread_join(engine->thread, NULL);
    streams_deinit(&engine->context.streams);
    endpoint_deinit(&engine->context.endpoint);
    exchange_deinit(&engine->exchange);
    pthread_cond_destroy(&engine->wake);
    pthread_cond_destroy(&engine->changed);
    pthread_mutex_destroy(&engine->lock);
}

void engine_add(struct engine *engine, struct transfer *transfer)
{
    pthread_mutex_lock(&engine->lock);
    transfer->position.round = engine->position.round;
    TAILQ_INSERT_TAIL(&engine->incoming, transfer, link);
    engine->open[transfer->route.category]++;
    wake_and_unlock(engine);
}

void engine_reach(struct engine *engine, struct position position)
{
    pthread_mutex_lock(&engine->lock);
    engine->position.step = position.step;
    pthread_mutex_unlock(&engine->lock);
}

void engine_await(struct engine *engine, enum category category, size_t limit)
{
    pthread_mutex_lock(&engine->lock);
    while (engine->open[category] >= limit)
        pthread_cond_wait(&engine->changed, &engine->lock);
    pthread_mutex_unlock(&engine->lock);
}

void engine_close_round(struct engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    engine->finishing = true;
    pthread_mutex_unlock(&engine->lock);
}

void engine_open_round(struct engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    engine->finishing = false;
    engine->position.round++;
    pthread_mutex_unlock(&engine->lock);
}

int engine_check(struct engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    int code = rank_error_report(&engine->broken);
    pthread_mutex_unlock(&engine->lock);
    return code;
}

int engine_break(struct engine *engine, struct rank_error failure)
{
    pthread_mutex_lock(&engine->lock);
    if (!engine->broken.code)
        engine->broken = failure;
    wake_and_unlock(engine);
    return engine_check(engine);
}
