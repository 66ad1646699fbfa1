#include "daemon/remote/forward/window.h"

#include "daemon/base/invariant.h"
#include "daemon/remote/forward/frontier.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/resources/loan.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/value/access.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    EXACT_CLASSES = 32, /* records of up to so many units, and then powers of two */
    UNITS_KEPT = 1 << 15,
    LOGS_MAX = 64, /* jobs that get the last output and the backtrace of one host */
};

/* Slots */

static unsigned class_of(size_t units)
{
    if (units <= EXACT_CLASSES)
        return (unsigned)units;
    return EXACT_CLASSES + (unsigned)(64 - __builtin_clzll((units - 1) / EXACT_CLASSES));
}

static uint32_t units_in(unsigned size_class)
{
    return size_class <= EXACT_CLASSES ? size_class
                                       : (unsigned)EXACT_CLASSES << (size_class - EXACT_CLASSES);
}

static void interrupted(struct work *work);

COLD_PATH static struct window_slot *slot_new(struct host *host, unsigned size_class)
{
    struct window *window = &host->window;
    if (units_in(size_class) > window->records_size - window->records_used)
        return NULL;
    if (window->slot_count == window->slot_capacity) {
        uint32_t capacity = 2 * window->slot_capacity + 64;
        struct window_slot **slots =
            reallocarray(window->slots, capacity, sizeof(struct window_slot *));
        if (!slots)
            return NULL;
        window->slots = slots;
        window->slot_capacity = capacity;
    }
    struct window_slot *slot = aligned_alloc(alignof(struct window_slot), sizeof *slot);
    if (!slot)
        return NULL;
    char *record = window->records + (size_t)window->records_used * RECORD_UNIT;
    *slot = (struct window_slot){
        .record = size_class ? (struct job_record *)record : NULL,
        .index = window->slot_count,
        .record_number = window->records_used,
        .size_class = (uint8_t)size_class,
        .host = host,
        .interruption.run = interrupted,
    };
    window->records_used += units_in(size_class);
    return window->slots[window->slot_count++] = slot;
}

struct window_slot *window_take_slot(struct host *host, size_t size)
{
    if (unlikely(size > RECORDS_SIZE / 2))
        return NULL;
    struct window *window = &host->window;
    unsigned size_class = class_of((size + RECORD_UNIT - 1) / RECORD_UNIT);
    struct window_slot *slot = window->free[size_class];
    if (likely(slot))
        window->free[size_class] = slot->next_free;
    else if (!(slot = slot_new(host, size_class)))
        return NULL;

    /* Another core may have had these lines, which are needed soon. */
    const struct window_slot *next = window->free[size_class];
    if (next && next->next_free)
        prefetch_lines(next->next_free, 2);
    if (next && size_class > 0 && size_class <= EXACT_CLASSES)
        prefetch_lines(&next->record->status,
                       size_class - sizeof next->record->host_area / RECORD_UNIT);
    if (slot->record_number + units_in(size_class) > window->units_touched)
        window->units_touched = slot->record_number + units_in(size_class);
    slot->sequence = ++window->sequence;
    slot->successor = slot->errors_allowed = 0;
    slot->is_early = slot->refuses_successors = slot->has_messages = slot->has_claims =
        slot->is_stopping = slot->is_batched = false;
    return slot;
}

static void free_if_unused(struct window_slot *slot)
{
    if (slot->job || slot->is_out || slot->is_pinned)
        return;
    struct window_slot **first = &slot->host->window.free[slot->size_class];
    slot->next_free = *first;
    *first = slot;
}

void window_trim(struct window *window)
{
    if (window->out > 0 || window->units_touched <= UNITS_KEPT)
        return;
    madvise(window->records, (size_t)window->units_touched * RECORD_UNIT, MADV_REMOVE);
    window->units_touched = 0;
}

/* Jobs come and go */

void window_weigh(struct host *host, uint16_t flow, int weight)
{
    struct window *window = &host->window;
    uint32_t *sum = &window->weights[flow];
    bool had_any = *sum > 0;
    *sum += (uint32_t)weight;
    if (unlikely(had_any != (*sum > 0))) {
        window->owners += had_any ? -1U : 1;
        atomic_store_explicit(&host->memory->has_several_owners, window->owners > 1,
                              memory_order_relaxed);
        for (uint16_t other = 0; window->owners > 0 && !window->weights[host->loans.flow]; other++)
            host->loans.flow = other;
    }
}

static void vacate(struct window_slot *slot)
{
    if (unlikely(slot->errors)) {
        error_table_free(slot->errors);
        slot->errors = NULL;
    }
    slot->job = NULL;
    free_if_unused(slot);
}

bool window_attach(struct window_slot *slot, struct job *job)
{
    debug_assert(!slot->job && !slot->is_out);
    slot->job = job;
    bool is_pending = job_forward(job, slot);
    if (!is_pending)
        vacate(slot);
    return is_pending;
}

struct window_slot *window_keep_waiting(struct host *host, struct job *job)
{
    struct window *window = &host->window;
    struct overflow *overflow;
    TAILQ_FOREACH (overflow, &window->waiting, link)
        if (overflow->flow == job->task.flow)
            break;
    struct overflow *fresh = overflow ? NULL : malloc(sizeof *fresh);
    struct window_slot *slot = overflow || fresh ? window_take_slot(host, 0) : NULL;
    if (!slot || !window_attach(slot, job)) {
        free(fresh);
        return NULL;
    }
    if (!overflow) {
        overflow = fresh;
        overflow->flow = job->task.flow;
        TAILQ_INIT(&overflow->slots);
        TAILQ_INSERT_HEAD(&window->waiting, overflow, link);
    }
    slot->overflow = overflow;
    TAILQ_INSERT_TAIL(&overflow->slots, slot, link);
    return slot;
}

static void stop_waiting(struct window_slot *slot)
{
    struct overflow *overflow = slot->overflow;
    TAILQ_REMOVE(&overflow->slots, slot, link);
    if (TAILQ_EMPTY(&overflow->slots)) {
        TAILQ_REMOVE(&slot->host->window.waiting, overflow, link);
        free(overflow);
    }
}

/* For a slot whose job is no longer forwarded. */
static void detach(struct window_slot *slot)
{
    struct window *window = &slot->host->window;
    if (slot->is_early)
        TAILQ_REMOVE(&window->early, slot, link);
    else if (unlikely(slot->is_batched))
        TAILQ_REMOVE(&window->batched, slot, link);
    else if (!slot->record)
        stop_waiting(slot);
    vacate(slot);
}

void window_refuse_successors(struct window_slot *slot)
{
    if (!slot->refuses_successors && slot->record)
        frontier_forget(slot->job);
    slot->refuses_successors = true;
}

struct job *window_detach(struct window_slot *slot)
{
    struct job *job = slot->job;
    window_refuse_successors(slot);
    job_take_back(job);
    detach(slot);
    return job;
}

/* Queues an unstarted job in the daemon again. forward.c limits how often it then goes early. */
COLD_PATH static void hand_back(struct window_slot *slot)
{
    slot->host->window.batch_left += slot->is_batched;
    struct job *job = window_detach(slot);
    job->hand_backs += job->hand_backs < UINT8_MAX;
    job_enqueue(job);
}

/* This holds whatever the record's status says. A job with messages may have closed buffers. */
static bool has_started_for_sure(const struct window_slot *slot)
{
    return slot->has_messages || (outcome_word(&slot->job->outcome) & OUTCOME_STARTED);
}

static bool revoke_record(struct window_slot *slot)
{
    uint32_t status = RECORD_QUEUED;
    return !slot->record ||
           (!has_started_for_sure(slot) &&
            atomic_compare_exchange_strong(&slot->record->status, &status, RECORD_REVOKED));
}

/* Only the host knows which jobs they are, so this takes every early job that came later. */
COLD_PATH void window_revoke_successors(struct window_slot *slot)
{
    if (!slot->successor)
        return;
    slot->successor = 0;
    struct window_slot *later = TAILQ_LAST(&slot->host->window.early, window_slots);
    for (struct window_slot *earlier; later && later->sequence > slot->sequence; later = earlier) {
        earlier = TAILQ_PREV(later, window_slots, link);
        if (revoke_record(later))
            hand_back(later);
    }
}

static void take_ended(struct window_slot *slot, struct task_list *ended)
{
    struct job *job = slot->job;
    if (unlikely(job->error || outcome_state(&job->outcome) != PHL_PENDING))
        window_refuse_successors(slot);
    if (unlikely(slot->has_claims))
        job_withdraw_claims(job);
    slot->host->has_run_kernel = true;
    job_end_in_host(job);
    detach(slot);
    task_list_append(ended, &job->task);
}

/* Copies the result into the job's outcome. Returns false if its size is invalid. */
static bool take_result(struct window_slot *slot)
{
    struct outcome *outcome = &slot->job->outcome;
    uint8_t size = *(volatile uint8_t *)&slot->record->result_size;
    if (size > PHL_RESULT_MAX)
        return size == RESULT_OF_FAILURE && slot->job->error;
    if (size > 0) {
        memcpy(outcome->result, slot->record->result, PHL_RESULT_MAX);
        outcome->result_size = size;
    }
    return true;
}

static bool says_unstarted(uint32_t status)
{
    return status == RECORD_QUEUED || status == RECORD_REVOKED || status == RECORD_RETURNED;
}

static bool is_unstarted(const struct window_slot *slot, uint32_t status)
{
    return says_unstarted(status) && !has_started_for_sure(slot);
}

void window_take_if_ended(struct window_slot *slot, uint32_t status, struct task_list *ended)
{
    if (status == RECORD_ENDED && take_result(slot))
        take_ended(slot, ended);
}

/* Returns false if the status cannot be that of a record which is complete. */
static bool take_completed(struct window_slot *slot, struct task_list *ended)
{
    uint32_t status = slot_status(slot);
    if (likely(status == RECORD_ENDED))
        window_take_if_ended(slot, status, ended);
    else if (status == RECORD_INTERRUPTED &&
             (outcome_word_stable(&slot->job->outcome) & OUTCOME_STARTED))
        take_ended(slot, ended);
    else if (status != RECORD_QUEUED && is_unstarted(slot, status))
        hand_back(slot);
    return !slot->job;
}

bool window_complete(struct host *host, uint32_t index, struct task_list *ended)
{
    struct window *window = &host->window;
    struct window_slot *slot = index < window->slot_count ? window->slots[index] : NULL;
    if (unlikely(!slot || !slot->is_out || (slot->job && !take_completed(slot, ended))))
        return false;
    slot->is_out = false;
    window->out--;
    window_weigh(host, slot->flow, -slot->weight);
    free_if_unused(slot);
    return true;
}

/* Adds the host's last output to the job's log. Returns whether that includes a backtrace. */
static bool log_ending(struct job *job, const Phlwire__MonitorReport *ending,
                       const char *exit_reason)
{
    if (ending->output.len > 0)
        metadata_append_text(job, (const char *)ending->output.data, ending->output.len);
    if (ending->backtrace.len == 0)
        return false;
    g_autofree char *head = g_strdup_printf("the plugin's host %s", exit_reason);
    metadata_append_text(job, head, strlen(head));
    metadata_append_text(job, (const char *)ending->backtrace.data, ending->backtrace.len);
    return true;
}

void window_close(struct host *host, struct task_list *ended)
{
    assert(host_is_dead(host));
    const Phlwire__MonitorReport *ending = host->monitor.ending;
    unsigned logs = 0;
    for (uint32_t i = 0; i < host->window.slot_count; i++) {
        struct window_slot *slot = host->window.slots[i];
        uint32_t status = slot_status(slot);
        if (slot->job && is_unstarted(slot, status))
            hand_back(slot);
        /* A host that was rejected may have said more of the job than was read. */
        if (slot->job && !atomic_load(&host->is_rejected))
            window_take_if_ended(slot, status, ended);
        if (!slot->job)
            continue;
        struct job *job = slot->job;
        error_replace(&job->error, NULL); /* the host's death outranks what it had reported */
        window_refuse_successors(slot);
        take_ended(slot, ended);
        bool has_backtrace =
            ending && logs++ < LOGS_MAX && log_ending(job, ending, host->exit_reason);
        if (outcome_state(&job->outcome) == PHL_PENDING)
            job_fail(job, outcome_error(&job->outcome, -EOWNERDEAD, "the plugin's host %s%s",
                                        host->exit_reason,
                                        has_backtrace ? "; the job's log has the backtrace" : ""));
    }
    host->window.out = 0;
}

void window_take_back(struct window_slot *slot)
{
    if (!revoke_record(slot))
        return;
    window_revoke_successors(slot);
    hand_back(slot);
}

void window_take_batch_back(struct window *window)
{
    for (struct window_slot *slot; (slot = TAILQ_FIRST(&window->batched));) {
        TAILQ_REMOVE(&window->batched, slot, link);
        slot->is_batched = false;
        window_take_back(slot);
        window->batch_left += !slot->job;
    }
}

void window_take_all_back(struct window *window)
{
    assert(window->is_closed);
    for (uint32_t i = 0; i < window->slot_count; i++)
        if (window->slots[i]->job)
            window_take_back(window->slots[i]);
}

HOT_PATH void window_retire(struct task_list *ended)
{
    for (struct task *task; (task = task_list_take(ended));) {
        struct job *job = job_of_task(task);
        if (ended->first)
            prefetch_lines(job_of_task(ended->first), job->cache_lines);
        job_finish_in_turn(job);
    }
    defer_run();
}

/* Cancels and timeouts */

int window_intercept(struct job *job, bool only_unstarted)
{
    struct window_slot *slot = slot_of(job);
    uint32_t status = slot_status(slot);
    uint32_t next;
    do {
        if (status == RECORD_ENDED)
            return PHL_AFTER_END;
        if (only_unstarted && !says_unstarted(status))
            return PHL_AFTER_START;
        next = says_unstarted(status) ? RECORD_REVOKED : RECORD_INTERRUPTED;
    } while (slot->record && !atomic_compare_exchange_strong(&slot->record->status, &status, next));

    slot->is_pinned = true;
    host_ref(slot->host);
    defer(&slot->interruption);
    return next == RECORD_REVOKED ? PHL_BEFORE_START : PHL_AFTER_START;
}

static void send_interrupt(struct host *host, struct window_slot *slot)
{
    struct outcome *outcome = &slot->job->outcome;
    struct error_copy copy = {0};
    size_t size = error_table_pack(&slot->errors, SIDE_WORKER, outcome->error, &copy);
    control_send(host,
                 HOST_COMMAND(INTERRUPT, .id = outcome->id, .record = slot->record_number,
                              .data = {size, (uint8_t *)&copy}),
                 true);
}

/* The part of window_intercept() that needs the host's mutex. */
static void interrupted(struct work *work)
{
    struct window_slot *slot = container_of(work, struct window_slot, interruption);
    struct host *host = slot->host;
    host_lock(host);
    struct job *job = slot->job;
    if (job && (outcome_word(&job->outcome) & OUTCOME_STARTED)) {
        send_interrupt(host, slot);
        loans_want_for_command(host, job);
        host_note_interruption(host);
    } else if (job && slot->has_messages) {
        host_reject(host);
    } else if (job) {
        window_revoke_successors(slot);
        hand_back(slot);
    }
    slot->is_pinned = false;
    free_if_unused(slot);
    host_unlock(host);
    host_unref(host);
}

struct window_slot *window_find(struct job *job)
{
    if (!(outcome_word(&job->outcome) & OUTCOME_FORWARDED))
        return NULL;
    uint32_t word = outcome_lock(&job->outcome);
    struct window_slot *slot = word & OUTCOME_FORWARDED ? slot_of(job) : NULL;
    if (slot)
        host_ref(slot->host);
    outcome_unlock(&job->outcome, word);
    if (!slot)
        return NULL;
    host_lock(slot->host);
    if (slot->job == job)
        return slot;
    window_let_go(slot);
    return NULL;
}

bool window_pass_on_priority(struct job *job)
{
    struct window_slot *slot = window_find(job);
    if (!slot)
        return false;
    struct host *host = slot->host;
    int8_t priority = task_priority(&job->task);
    window_take_back(slot);
    if (slot->job == job && !host_is_dead(host)) {
        control_send(host,
                     HOST_COMMAND(RAISE, .id = job->outcome.id, .record = slot->record_number,
                                  .priority = priority),
                     false);
        loans_raise(host, job->task.flow, priority);
    }
    window_let_go(slot);
    return true;
}

void window_let_go(struct window_slot *slot)
{
    struct host *host = slot->host;
    host_unlock(host);
    host_unref(host);
}
