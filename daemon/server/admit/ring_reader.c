#include "daemon/server/admit/ring_reader.h"

#include "daemon/base/bytes.h"
#include "daemon/server/admit/admit.h"
#include "daemon/server/admit/create.h"

#include <errno.h>
#include <inttypes.h>

enum {
    BATCH_RECORDS = 32,
    BATCH_PARTS = 1024, /* a batch ends early once its jobs have joined so many parts */
    PREFETCH_BYTES = 512,
    TYPICAL_RECORD = 128,
};

union record {
    struct record_header header;
    struct record_submit submit;
    struct record_release release;
    struct record_acquire acquire;
    struct record_value value;
    struct record_alias alias;
    struct record_copy copy;
    struct record_combine combine;
    struct record_external external;
    uint64_t words[RING_RECORD_MAX / sizeof(uint64_t)];
};

/* False if the parts do not add up to the record. */
static bool decode_submit(const union record *record, struct module_ref_cache *module_refs,
                          struct submission *submission)
{
    const struct record_submit *fixed = &record->submit;
    if (record->header.size < sizeof *fixed)
        return false;
    size_t after_at = sizeof *fixed + fixed->access_count * sizeof(struct record_access);
    size_t args_at = after_at + fixed->after_count * sizeof(uint64_t);
    size_t label_at = args_at + fixed->args_size;
    size_t executor_at = label_at + fixed->label_size;
    if (executor_at + fixed->executor_size > record->header.size)
        return false;
    const char *bytes = (const char *)record;
    /* With a field left out, GCC first clears it all with a string instruction, which is slow. */
    *submission = (struct submission){
        .spec = {.kernel = NULL,
                 .args = bytes + args_at,
                 .args_size = fixed->args_size,
                 .access_count = fixed->access_count,
                 .after_count = fixed->after_count,
                 .label = bytes + label_at,
                 .label_size = fixed->label_size,
                 .executor = bytes + executor_at,
                 .executor_size = fixed->executor_size,
                 .node_plus_one = fixed->node_plus_one,
                 .timeout = fixed->timeout,
                 .priority = fixed->priority,
                 .flags = fixed->flags,
                 .module_refs = module_refs,
                 .is_small = false,
                 .extra_size = 0},
        .kernel = fixed->kernel,
        .outcome = fixed->outcome,
        .accesses = (const struct record_access *)(bytes + sizeof *fixed),
        .after = record->words + after_at / sizeof(uint64_t),
    };
    return true;
}

static const char *value_data_of(const union record *record)
{
    return (const char *)record + sizeof record->value;
}

static bool value_is_valid(const union record *record)
{
    const struct record_value *value = &record->value;
    return record->header.size >= sizeof *value &&
           record->header.size - sizeof *value >= (size_t)value->data_size + value->type_size &&
           value->constructed <= 1 && value->size <= (value->constructed ? RECORD_VALUE_MAX : 0) &&
           value->data_size <= value->size && value->type_size <= PHL_NAME_MAX &&
           !memchr(value_data_of(record) + value->data_size, 0, value->type_size);
}

static bool combine_is_valid(const struct session *session, const struct record_combine *combine)
{
    return combine->header.size >= sizeof *combine && combine->member_count <= RECORD_MEMBERS_MAX &&
           combine->member_count <= session->max_members &&
           combine->header.size == sizeof *combine + combine->member_count * sizeof(uint64_t);
}

/* Sets the record's cost in credit. False if its type costs none, or if it is malformed. */
static bool find_cost(const struct session *session, const union record *record,
                      struct credit_amount *cost)
{
    *cost = CREDIT_ONE_UNIT;
    switch (record->header.type) {
    case RECORD_VALUE:
        if (!value_is_valid(record))
            return false;
        *cost = credit_for_value(record->value.size);
        return true;
    case RECORD_COMBINE:
        if (!combine_is_valid(session, &record->combine))
            return false;
        *cost = credit_for_members(record->combine.member_count);
        return true;
    case RECORD_ALIAS:
        return record->header.size == sizeof record->alias;
    case RECORD_COPY:
        return record->header.size == sizeof record->copy;
    case RECORD_EXTERNAL:
        return record->header.size == sizeof record->external;
    default:
        return false;
    }
}

static struct error *create(struct session *session, const union record *record)
{
    const struct record_value *value = &record->value;
    const struct record_combine *combine = &record->combine;
    char type[PHL_NAME_MAX + 1];
    struct outcome *found[RECORD_MEMBERS_MAX];
    switch (record->header.type) {
    case RECORD_VALUE:
        *(char *)mempcpy(type, value_data_of(record) + value->data_size, value->type_size) = '\0';
        return create_value(session, value, type, value_data_of(record));
    case RECORD_COMBINE:
        return create_composite(session, combine->outcome, combine->rule,
                                record->words + sizeof *combine / sizeof(uint64_t),
                                combine->member_count, found);
    case RECORD_ALIAS:
        return create_alias(session, &record->alias);
    case RECORD_COPY:
        return create_copy(session, &record->copy);
    default:
        return create_external(session, record->external.outcome);
    }
}

OWN_PATH static struct error *create_on_credit(struct session *session, const union record *record,
                                               struct credit_amount cost)
{
    if (!credit_begin_spending(&session->credit, cost)) {
        channel_fail(&session->channel, -EBADMSG,
                     "a ring record of type %u costs more credit than the session has",
                     record->header.type);
        return NULL;
    }
    struct error *error = create(session, record);
    credit_end_spending(&session->credit);
    if (record->header.type == RECORD_COPY)
        admit_end_if_far_over_limit(session);
    /* The client has been told that the call succeeded. */
    if (error && error->code == -ENOMEM)
        channel_fail(&session->channel, error->code, "%s", error->message);
    return error;
}

/* False if the record is malformed. */
static bool admit_record(struct session *session, const union record *record,
                         struct module_ref_cache *module_refs)
{
    const struct record_header *header = &record->header;
    const struct record_acquire *acquire = &record->acquire;
    struct submission submission;
    struct credit_amount cost;
    struct error *error;
    if (header->type == RECORD_SUBMIT && decode_submit(record, module_refs, &submission))
        error = admit_submit(session, &submission);
    else if (header->type == RECORD_RELEASE && header->size == sizeof record->release)
        error = admit_release(session, record->release.handle, record->release.used, NULL);
    else if (header->type == RECORD_ACQUIRE && header->size == sizeof *acquire &&
             acquire->mode <= UINT32_MAX)
        error = admit_acquire(session, acquire->value, (uint32_t)acquire->mode, acquire->buffer,
                              acquire->outcome);
    else if (find_cost(session, record, &cost))
        error = create_on_credit(session, record, cost);
    else
        return false;
    if (unlikely(error)) {
        channel_refuse(&session->channel, error);
        error_unref(error);
    }
    return true;
}

/* Admits the record at `head`. Returns its size, or 0 if it is malformed. */
static size_t admit_at(struct session *session, uint64_t head, uint64_t tail,
                       struct module_ref_cache *module_refs)
{
    const unsigned char *ring = session->channel.memory->ring;
    size_t offset = head % RING_BYTES;
    union record record;
    /* One load, so that the client cannot change the size between its check and its use. */
    uint64_t word = atomic_load_explicit((_Atomic uint64_t *)(ring + offset), memory_order_relaxed);
    record.words[0] = word;
    struct record_header header = record.header;
    if (tail - head > PREFETCH_BYTES + 2 * CACHE_LINE) {
        __builtin_prefetch(ring + (offset + PREFETCH_BYTES) % RING_BYTES);
        __builtin_prefetch(ring + (offset + PREFETCH_BYTES + CACHE_LINE) % RING_BYTES);
    }

    if (header.size >= sizeof header && header.size % sizeof word == 0 &&
        header.size <= tail - head && header.size <= RING_BYTES - offset) {
        if (header.type == RECORD_PAD)
            return header.size;
        if (header.size <= sizeof record) {
            bytes_copy(record.words + 1, ring + offset + sizeof word, header.size - sizeof word);
            if (admit_record(session, &record, module_refs))
                return header.size;
        }
    }
    channel_fail(&session->channel, -EBADMSG,
                 "malformed ring record at position %" PRIu64 ": type %u, size %u", head,
                 header.type, header.size);
    return 0;
}

/* Returns true while there is more to admit before `limit`, which is UINT64_MAX for the tail. */
HOT_PATH static bool admit_batch(struct session *session, uint64_t limit)
{
    struct channel *channel = &session->channel;
    uint64_t head = atomic_load_explicit(&session->head, memory_order_relaxed);
    uint64_t tail = atomic_load_explicit(&channel->memory->tail, memory_order_acquire);
    if (tail - head > RING_BYTES) {
        channel_fail(channel, -EBADMSG,
                     "malformed ring: the tail is at %" PRIu64 " and the head at %" PRIu64, tail,
                     head);
        return false;
    }
    if (limit == UINT64_MAX) {
        limit = tail;
    } else if (limit > tail) {
        channel_fail(channel, -EBADMSG,
                     "malformed ring: a request follows position %" PRIu64
                     ", but the tail is at %" PRIu64,
                     limit, tail);
        return false;
    }
    struct module_ref_cache module_refs = {0};
    parts_joined = 0;
    for (size_t i = 0; i < BATCH_RECORDS && head < limit && !channel_is_silent(channel) &&
                       likely(parts_joined < BATCH_PARTS);
         i++)
        head += admit_at(session, head, tail, &module_refs);
    module_ref_cache_flush(&module_refs);
    atomic_store_explicit(&session->owner.coming, (tail - head) / TYPICAL_RECORD,
                          memory_order_relaxed);
    atomic_store_explicit(&session->head, head, memory_order_relaxed);
    /* Release: the records have been copied out before the client reuses their space. */
    atomic_store_explicit(&channel->memory->head, head, memory_order_release);
    return head < limit && !channel_is_silent(channel);
}

/*
 * Drops the user's lock and runs the worklist, which parks or forwards the batch's jobs. Batches do
 * that in the order of their admission, so that jobs reach a host in order and a later request
 * finds each where it belongs.
 */
static void unlock_and_place(struct session *session)
{
    uint32_t turn = session->batches_admitted++;
    user_unlock(session->owner.user);
    unsigned tries = 0;
    while (atomic_load_explicit(&session->batches_placed, memory_order_acquire) != turn)
        lock_back_off(&tries);
    defer_run();
    inheritance_check(&session->account->inheritance);
    atomic_store_explicit(&session->batches_placed, turn + 1, memory_order_release);
}

void ring_admit_batch(struct session *session)
{
    admit_batch(session, UINT64_MAX);
    unlock_and_place(session);
}

bool ring_admit_some(struct session *session, uint64_t position)
{
    session_lock(session);
    bool more = admit_batch(session, position);
    unlock_and_place(session);
    return more;
}

void ring_admit_all(struct session *session)
{
    struct session_memory *memory = session->channel.memory;
    uint64_t tail = memory ? atomic_load(&memory->tail) : 0;
    while (tail > 0 && ring_admit_some(session, tail))
        continue;
}
