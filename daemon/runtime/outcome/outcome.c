#include "daemon/runtime/outcome/outcome.h"

#include "daemon/base/limits.h"
#include "daemon/runtime/slab/slab.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

/* The ids of exported outcomes. An entry holds no reference. */
static void *exported;
static pthread_mutex_t exported_mutex = PTHREAD_MUTEX_INITIALIZER;

int outcome_compare_ids(const void *left, const void *right)
{
    phl_id a = *(const phl_id *)left;
    phl_id b = *(const phl_id *)right;
    return (a > b) - (a < b);
}

COLD_PATH bool outcome_export(struct outcome *outcome)
{
    pthread_mutex_lock(&exported_mutex);
    bool added = tsearch(&outcome->id, &exported, outcome_compare_ids);
    pthread_mutex_unlock(&exported_mutex);
    if (!added)
        return false;
    outcome_unlock(outcome, outcome_lock(outcome) | OUTCOME_EXPORTED);
    return true;
}

struct outcome *outcome_find(phl_id id)
{
    pthread_mutex_lock(&exported_mutex);
    phl_id **entry = tfind(&id, &exported, outcome_compare_ids);
    struct outcome *outcome = entry ? container_of(*entry, struct outcome, id) : NULL;
    if (outcome && !ref_if_alive(&outcome->refs))
        outcome = NULL;
    pthread_mutex_unlock(&exported_mutex);
    return outcome;
}

void outcome_free(struct outcome *outcome)
{
    assert(!outcome->waiters); /* whoever waits holds a reference */
    if (outcome->error)
        error_unref(outcome->error);
    outcome->type->free(outcome);
}

OWN_PATH void outcome_destroy(struct outcome *outcome)
{
    if (outcome_word(outcome) & OUTCOME_EXPORTED) {
        pthread_mutex_lock(&exported_mutex);
        tdelete(&outcome->id, &exported, outcome_compare_ids);
        pthread_mutex_unlock(&exported_mutex);
    }
    if (outcome->type->unreferenced)
        outcome->type->unreferenced(outcome);
    else
        outcome_free(outcome);
}

static struct waiter *waiter_of(struct work *work)
{
    return container_of(work, struct waiter, work);
}

static void waiter_unlink(struct waiter *waiter)
{
    *waiter->link = waiter->work.next;
    if (waiter->work.next)
        waiter_of(waiter->work.next)->link = waiter->link;
    waiter->link = NULL;
}

static bool is_due(const struct waiter *waiter, uint32_t word)
{
    return word & (waiter->until_stopped ? OUTCOME_STOPPED : OUTCOME_STATE);
}

/* Stores the new word, still locked, and runs or defers the due waiters, oldest first. */
static void wake(struct outcome *outcome, uint32_t word)
{
    outcome_unlock(outcome, word | OUTCOME_LOCKED);
    struct work *due = NULL;
    for (struct work *work = outcome->waiters, *next; work; work = next) {
        next = work->next;
        if (is_due(waiter_of(work), word)) {
            waiter_unlink(waiter_of(work));
            work->next = due;
            due = work;
        }
    }
    for (struct work *next; due; due = next) {
        next = due->next;
        if (waiter_of(due)->is_immediate)
            due->run(due);
        else
            defer(due);
    }
}

OWN_PATH static bool start_locked(struct outcome *outcome)
{
    uint32_t word = outcome_lock(outcome);
    bool pending = !(word & OUTCOME_STATE);
    outcome_unlock(outcome, pending ? word | OUTCOME_STARTED : word);
    return pending;
}

bool outcome_start(struct outcome *outcome)
{
    uint32_t word = outcome_word(outcome) & OUTCOME_WATCHED;
    return outcome_swap(outcome, word, word | OUTCOME_STARTED) || start_locked(outcome);
}

OWN_PATH static bool finish_locked(struct outcome *outcome, struct error *error, const void *result,
                                   size_t size)
{
    uint32_t word = outcome_lock(outcome);
    bool settles = !(word & OUTCOME_STATE);
    if (settles && error) {
        outcome->error = error_ref(error);
        word |= error->state;
    } else if (settles) {
        if (result) {
            memcpy(outcome->result, result, size);
            outcome->result_size = (uint8_t)size;
        }
        word |= PHL_DONE;
    }
    word = (word | OUTCOME_STOPPED) & ~(uint32_t)OUTCOME_DECIDED;
    if (outcome->waiters)
        wake(outcome, word);
    outcome_unlock(outcome, word);
    return settles;
}

bool outcome_finish(struct outcome *outcome, struct error *error, const void *result, size_t size)
{
    uint32_t word = outcome_word(outcome);
    return likely(!error && !result && (word & ~(uint32_t)OUTCOME_DECIDED) == OUTCOME_STARTED &&
                  outcome_swap(outcome, word, OUTCOME_STARTED | OUTCOME_STOPPED | PHL_DONE)) ||
           finish_locked(outcome, error, result, size);
}

COLD_PATH static int fail(struct outcome *outcome, struct error *error, bool only_unstarted)
{
    uint32_t word = outcome_lock(outcome);
    int when = word & OUTCOME_STARTED ? PHL_AFTER_START : PHL_BEFORE_START;
    if (word & (OUTCOME_STATE | OUTCOME_DECIDED))
        when = PHL_AFTER_END;
    else if (word & OUTCOME_FORWARDED)
        when = outcome->type->intercept(outcome, only_unstarted);
    if (when == PHL_AFTER_END || (when == PHL_AFTER_START && only_unstarted)) {
        outcome_unlock(outcome, word);
        return when;
    }
    outcome->error = error_ref(error);
    word |= error->state | (when == PHL_AFTER_START ? OUTCOME_STARTED : OUTCOME_STOPPED);
    wake(outcome, word);
    outcome_unlock(outcome, word);
    if (outcome->type->interrupted)
        outcome->type->interrupted(outcome);
    return when;
}

COLD_PATH int outcome_fail(struct outcome *outcome, struct error *error)
{
    return fail(outcome, error, false);
}

COLD_PATH int outcome_fail_with(struct outcome *outcome, struct error *error)
{
    int when = outcome_fail(outcome, error);
    error_unref(error);
    return when;
}

COLD_PATH static int cancel(struct outcome *outcome, struct canceler canceler, const char *why,
                            bool only_unstarted)
{
    if (outcome_state_stable(outcome) != PHL_PENDING)
        return PHL_AFTER_END;
    struct error *error = outcome_cancellation(outcome, canceler, "%s", why);
    int when = fail(outcome, error, only_unstarted);
    error_unref(error);
    return when;
}

COLD_PATH int outcome_cancel_by(struct outcome *outcome, struct canceler canceler, const char *why)
{
    return cancel(outcome, canceler, why, false);
}

COLD_PATH int outcome_cancel_for_client(struct outcome *outcome, struct canceler canceler,
                                        bool only_unstarted)
{
    return cancel(outcome, canceler, "canceled by a client", only_unstarted);
}

struct error *outcome_error(const struct outcome *outcome, int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    struct error *error =
        error_newv_at(PHL_ERROR, code, outcome->id, outcome->kernel, format, values);
    va_end(values);
    return error;
}

struct error *outcome_cancellation(const struct outcome *outcome, struct canceler canceler,
                                   const char *format, ...)
{
    char message[LIMIT_MESSAGE] = "";
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message, sizeof message, format, values);
    va_end(values);
    return error_new_cancel(canceler, outcome->id, outcome->kernel, message);
}

bool outcome_subscribe(struct outcome *outcome, struct waiter *waiter)
{
    uint32_t word = outcome_lock(outcome);
    bool waits = !is_due(waiter, word);
    if (waits) {
        waiter->work.next = outcome->waiters;
        if (outcome->waiters)
            waiter_of(outcome->waiters)->link = &waiter->work.next;
        waiter->link = &outcome->waiters;
        outcome->waiters = &waiter->work;
        word |= OUTCOME_WATCHED;
    }
    outcome_unlock(outcome, word);
    return waits;
}

bool outcome_unsubscribe(struct outcome *outcome, struct waiter *waiter)
{
    uint32_t word = outcome_lock(outcome);
    bool waiting = waiter->link;
    if (waiting)
        waiter_unlink(waiter);
    outcome_unlock(outcome, word);
    return waiting;
}

bool outcome_begin_grace(struct outcome *outcome)
{
    uint32_t word = outcome_lock(outcome);
    bool begins = (word & OUTCOME_STATE) && !(word & (OUTCOME_STOPPED | OUTCOME_FORCED));
    outcome_unlock(outcome, begins ? word | OUTCOME_FORCED : word);
    return begins;
}
