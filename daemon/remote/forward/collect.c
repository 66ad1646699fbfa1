#include "daemon/remote/forward/collect.h"

#include "daemon/remote/forward/forward.h"
#include "daemon/remote/forward/messages.h"
#include "daemon/remote/forward/window.h"
#include "daemon/remote/resources/loan.h"

/* For prefetching: the slot of the completion that is `ahead` places after the next, or NULL. */
static const struct window_slot *completed_slot(const struct host *host, unsigned index,
                                                uint32_t completed, uint32_t ahead)
{
    uint32_t next = host->loans.threads[index].collected;
    if (completed - next <= ahead)
        return NULL;
    uint32_t slot = atomic_load_explicit(
        &host->memory->threads[index].completions[(next + ahead) % COMPLETIONS_LENGTH],
        memory_order_relaxed);
    return slot < host->window.slot_count ? host->window.slots[slot] : NULL;
}

/*
 * Takes a thread's completions up to `completed`, unless another collector has done so. Returns
 * false if one is invalid.
 */
static bool take_completions(struct host *host, unsigned index, uint32_t completed,
                             struct task_list *ended)
{
    enum {
        AHEAD = 4
    };
    struct host_thread *shared = &host->memory->threads[index];
    struct lent_thread *thread = &host->loans.threads[index];
    for (; (int32_t)(completed - thread->collected) > 0; thread->collected++) {
        const struct window_slot *later = completed_slot(host, index, completed, 2 * AHEAD);
        const struct window_slot *soon = completed_slot(host, index, completed, AHEAD);
        if (later)
            prefetch_lines(later, 2);
        if (soon && soon->record && soon->job) {
            __builtin_prefetch(&soon->record->status);
            prefetch_lines(soon->job, 3);
        }
        uint32_t slot = atomic_load_explicit(
            &shared->completions[thread->collected % COMPLETIONS_LENGTH], memory_order_relaxed);
        if (!window_complete(host, slot, ended))
            return false;
    }
    atomic_store_explicit(&shared->collected, thread->collected, memory_order_release);
    return true;
}

/* `ends_batch` is for the worker that has lent its core: see forward.h. */
static void collect(struct host *host, struct task_list *ended, bool ends_batch)
{
    struct host_memory *memory = host->memory;
    if (atomic_load(&memory->doorbell))
        atomic_store(&memory->doorbell, 0);
    bool is_valid = loans_note_returns(host);

    /* Read the counts before the messages, so that a job's messages precede its completion. */
    unsigned thread_count = host->loans.threads_used;
    uint32_t completed[thread_count + 1];
    for (unsigned i = 0; i < thread_count; i++) {
        const struct lent_thread *thread = &host->loans.threads[i];
        completed[i] =
            thread->state == THREAD_UNSTARTED ? 0 : atomic_load(&memory->threads[i].completed);
        is_valid &= completed[i] - thread->collected <= COMPLETIONS_LENGTH;
    }
    if (is_valid)
        messages_serve(host);
    for (unsigned i = 0; is_valid && !host_is_lost(host) && i < thread_count; i++)
        is_valid = completed[i] == host->loans.threads[i].collected ||
                   take_completions(host, i, completed[i], ended);

    if (!is_valid)
        host_reject(host);
    if (host_is_lost(host))
        return;
    if (unlikely(host->is_single_threaded) && ends_batch)
        forward_end_batch(host);
    if (!TAILQ_EMPTY(&host->window.waiting))
        forward_waiting(host, host->loans.has_run_out);
    if (host->window.was_full && host->window.out <= WINDOW_JOBS * 3 / 4)
        forward_followers(host);
    host->loans.has_run_out = false;
    loans_review(host);
    window_trim(&host->window);
    loans_check_idle(host);
}

HOT_PATH static bool collect_and_retire(struct host *host, bool ends_batch)
{
    struct task_list ended = {0};
    host_lock(host);
    if (!host_is_lost(host))
        collect(host, &ended, ends_batch);
    host_unlock(host);
    bool has_ended = ended.first;
    window_retire(&ended);
    return has_ended;
}

bool collect_host(struct host *host)
{
    return collect_and_retire(host, false);
}

bool collect_at_tick(struct host *host)
{
    return collect_and_retire(host, true);
}

static void collect_offloaded(struct work *work)
{
    struct host *host = container_of(work, struct host, collection);
    atomic_store(&host->is_to_be_collected, false);
    collect_host(host);
    host_unref(host);
}

void collect_host_soon(struct host *host)
{
    if (!offload_is_needed(host->user->uid)) {
        collect_host(host);
    } else if (!atomic_exchange(&host->is_to_be_collected, true)) {
        host_ref(host)->collection.run = collect_offloaded;
        offload(host->user->uid, &host->collection);
    }
}

void messages_collect_job(struct job *job)
{
    struct window_slot *slot = window_find(job);
    if (!slot)
        return;
    struct host *host = slot->host;
    struct task_list ended = {0};
    uint32_t status = slot_status(slot);
    if (!host_is_lost(host))
        collect(host, &ended, false);
    if (!host_is_lost(host) && slot->job == job)
        window_take_if_ended(slot, status, &ended);
    window_let_go(slot);
    window_retire(&ended);
}

void collect_after_loan(struct host *host, bool was_occupied)
{
    this_worker.is_busy = false;
    loans_give_way = worker_threads_needs_thread(was_occupied) != NEED_NONE;
    collect_and_retire(host, true);
    loans_give_way = false;
}
