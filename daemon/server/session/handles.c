#include "daemon/server/session/handles.h"

#include "daemon/runtime/slab/slab.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_SLOTS = 64,
    /* What a slot is charged: its entry, a report, its slot in shared memory and an external. */
    SLOT_COST = 256,
};

/*
 * A report tells the client of one outcome. It does so under that outcome's lock, so the client
 * never hears of an effect before its cause, and nothing is written for a handle after its release.
 * The system call that an event needs is deferred, and releasing the handle takes it over.
 */
enum report_state {
    REPORT_IDLE,
    REPORT_QUEUED,
    REPORT_SENDING,
    REPORT_DROPPED, /* its work is on another thread's list, and frees it */
};

/* It comes from the slabs, as its job does. */
struct report {
    _Atomic uint32_t refs; /* stays 0, so a walk of the slabs passes over it */
    atomic_int state;
    struct waiter waiter;
    struct outcome *outcome;
    struct channel *channel;
    uint64_t handle;
};

enum {
    REPORT_CACHE_LINES = (sizeof(struct report) + CACHE_LINE - 1) / CACHE_LINE
};

static void report_send(struct work *work)
{
    struct report *report = container_of(work, struct report, waiter.work);
    int state = REPORT_QUEUED;
    if (!atomic_compare_exchange_strong(&report->state, &state, REPORT_SENDING)) {
        slab_free(report, REPORT_CACHE_LINES);
        return;
    }
    channel_flush(report->channel);
    atomic_store_explicit(&report->state, REPORT_IDLE, memory_order_release);
}

static void report_write(struct work *work)
{
    struct report *report = container_of(work, struct report, waiter.work);
    if (channel_settled(report->channel, report->handle, report->outcome)) {
        atomic_store_explicit(&report->state, REPORT_QUEUED, memory_order_relaxed);
        work->run = report_send;
        defer(work);
    }
}

static void report_free(struct report *report)
{
    struct channel *channel = report->channel;
    outcome_unsubscribe(report->outcome, &report->waiter);
    int state = atomic_load_explicit(&report->state, memory_order_acquire);
    if (state == REPORT_QUEUED &&
        atomic_compare_exchange_strong(&report->state, &state, REPORT_DROPPED)) {
        channel_flush(channel);
        return;
    }
    for (unsigned tries = 0; state == REPORT_SENDING; lock_back_off(&tries))
        state = atomic_load_explicit(&report->state, memory_order_acquire);
    slab_free(report, REPORT_CACHE_LINES);
}

COLD_PATH static struct error *grow(struct handles *handles, size_t index, bool may_overdraw)
{
    if (index >= handles->limit)
        return error_new(-E2BIG, "the slot of a new handle is past %s",
                         limit_describe(SESSION_HANDLES, handles->limit));
    size_t capacity = handles->capacity ? handles->capacity : FIRST_SLOTS;
    while (capacity <= index)
        capacity *= 2;
    if (capacity > handles->limit)
        capacity = handles->limit;
    size_t cost = (capacity - handles->capacity) * SLOT_COST;
    size_t charged = handles->charge.amount;
    struct error *error = NULL;
    if (may_overdraw)
        budget_overdraw(handles->budget, &handles->charge, cost);
    else
        error = budget_charge(handles->budget, &handles->charge, cost);
    if (error)
        return error;
    /* With calloc() in place of realloc(), the pages above the last handle are never touched. */
    struct handle *slots = calloc(capacity, sizeof *slots);
    if (!slots) {
        charge_set(&handles->charge, charged);
        return error_no_memory();
    }
    if (handles->slots)
        memcpy(slots, handles->slots, handles->capacity * sizeof *slots);
    free(handles->slots);
    handles->slots = slots;
    handles->capacity = capacity;
    atomic_store(&handles->channel->handle_slots, capacity);
    if (handles->channel->memory)
        atomic_store(&handles->channel->memory->handle_slots, capacity);
    return NULL;
}

static struct error *reserve(struct handles *handles, uint64_t bits, bool may_overdraw)
{
    size_t index = bits & HANDLE_SLOT_MASK;
    if (bits == 0)
        return error_new(-EINVAL, "a new handle cannot be 0");
    if (index >= handles->capacity) {
        struct error *error = grow(handles, index, may_overdraw);
        if (error)
            return error;
    }
    struct handle *handle = &handles->slots[index];
    if (handle->kind != HANDLE_FREE || handle->reserved_by == handles->request)
        return error_new(-EEXIST, "the slot of a new handle is in use");
    handle->reserved_by = handles->request;
    return NULL;
}

struct error *handles_reserve(struct handles *handles, uint64_t bits)
{
    return reserve(handles, bits, false);
}

struct error *handles_reserve_anyway(struct handles *handles, uint64_t bits)
{
    return reserve(handles, bits, true);
}

static struct handle *fill(struct handles *handles, uint64_t bits, enum handle_kind kind)
{
    struct handle *handle = &handles->slots[bits & HANDLE_SLOT_MASK];
    debug_assert(handle->kind == HANDLE_FREE);
    handle->bits = bits;
    handle->kind = (uint8_t)kind;
    return handle;
}

void handles_put_kernel(struct handles *handles, uint64_t bits, const struct kernel *kernel)
{
    fill(handles, bits, HANDLE_KERNEL)->kernel = kernel;
}

void handles_put_value(struct handles *handles, uint64_t bits, struct value *value)
{
    fill(handles, bits, HANDLE_VALUE)->value = value;
}

void handles_put_file(struct handles *handles, uint64_t bits, struct file *file)
{
    fill(handles, bits, HANDLE_FILE)->file = file;
}

/* Drops a handle's reference. An external outcome fails, since nobody else could complete it. */
static void drop_outcome(enum handle_kind kind, struct outcome *outcome)
{
    if (kind == HANDLE_EXTERNAL && outcome_state(outcome) == PHL_PENDING) {
        struct error *error = outcome_error(
            outcome, -EOWNERDEAD, "the creator of an external outcome went without completing it");
        outcome_fail_with(outcome, error);
    }
    outcome_unref(outcome);
}

OWN_PATH void handles_put_outcome(struct handles *handles, uint64_t bits, enum handle_kind kind,
                                  struct outcome *outcome)
{
    struct report *report = bits ? slab_alloc(REPORT_CACHE_LINES) : NULL;
    if (!report) {
        if (bits)
            channel_fail(handles->channel, -ENOMEM, "the daemon is out of memory");
        if (kind == HANDLE_BUFFER)
            lease_abandon(lease_of(outcome));
        drop_outcome(kind, outcome);
        return;
    }
    atomic_init(&report->state, REPORT_IDLE);
    report->waiter = (struct waiter){.work.run = report_write, .is_immediate = true};
    report->outcome = outcome;
    report->channel = handles->channel;
    report->handle = bits;
    fill(handles, bits, kind)->report = report;
    if (!outcome_subscribe(outcome, &report->waiter))
        report_write(&report->waiter.work);
}

struct outcome *handles_outcome(const struct handles *handles, uint64_t bits)
{
    const struct handle *handle = handles_find(handles, bits);
    return handle && handle->kind >= HANDLE_OUTCOME ? handle->report->outcome : NULL;
}

struct lease *handles_buffer(const struct handles *handles, uint64_t bits)
{
    const struct handle *handle = handles_find_kind(handles, bits, HANDLE_BUFFER);
    return handle ? lease_of(handle->report->outcome) : NULL;
}

void handle_release(struct handle *handle, const struct owner *owner, bool used,
                    struct error *error)
{
    if (handle->kind == HANDLE_KERNEL) {
        module_unref(handle->kernel->module, 1);
    } else if (handle->kind == HANDLE_VALUE) {
        value_unref(handle->value);
    } else if (handle->kind == HANDLE_FILE) {
        file_unref(handle->file);
    } else {
        struct outcome *outcome = handle->report->outcome;
        report_free(handle->report);
        if (used && outcome_state(outcome) > PHL_DONE)
            error_mark_seen(outcome->error, owner->number);
        if (handle->kind == HANDLE_BUFFER)
            lease_release(lease_of(outcome), used, error);
        drop_outcome(handle->kind, outcome);
    }
    *handle = (struct handle){0};
}

void handles_deinit(struct handles *handles)
{
    for (size_t i = 0; i < handles->capacity; i++) {
        struct handle *handle = &handles->slots[i];
        if (handle->kind == HANDLE_BUFFER)
            lease_abandon(lease_of(handle->report->outcome));
        if (handle->kind != HANDLE_FREE)
            handle_release(handle, NULL, false, NULL);
    }
    free(handles->slots);
    charge_release(&handles->charge);
    handles->slots = NULL;
    handles->capacity = 0;
}
