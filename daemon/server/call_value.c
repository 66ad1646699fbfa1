/* Requests about values and their names. */
#include "daemon/runtime/builtin/builtin.h"
#include "daemon/runtime/user/names.h"
#include "daemon/server/call_bulk.h"
#include "daemon/server/create.h"
#include "daemon/server/log.h"
#include "daemon/server/server.h"

#include <errno.h>
#include <inttypes.h>

static struct user *user_of(const struct call *call)
{
    return call->session->owner.user;
}

/* Reserves a handle that the request must have, unless it is NULL, and one that it may. */
static int reserve(struct call *call, const uint64_t *needed, uint64_t optional)
{
    struct refusal refusal = needed ? handles_reserve(call->handles, *needed) : ACCEPTED;
    return call_check(call,
                      refusal.code ? refusal : handles_reserve_optional(call->handles, optional));
}

/* Ends a request that has made a job, or was refused. */
static int conclude(struct call *call, struct refusal refusal, uint64_t bits,
                    struct outcome *const *outcome)
{
    if (!refusal.code)
        handles_put_outcome(call->handles, bits, HANDLE_OUTCOME, *outcome);
    return call_check(call, refusal);
}

struct creation {
    struct bulk_call bulk;
    Phlwire__ValueNew request; /* a copy that lasts, but for its name and type */
    char name[PHL_NAME_MAX + 1];
    char type[PHL_NAME_MAX + 1];
    struct value *value;
    enum limit passed; /* that left no room for its contents, or LIMIT_COUNT */
};

/* Reserves the handles. Returns 1 if it opened the value that has the name, and 0 if none has. */
static int open_existing(struct call *call, const struct creation *creation)
{
    const Phlwire__ValueNew *request = &creation->request;
    handles_begin_request(call->handles);
    int error = reserve(call, &request->value, request->buffer);
    struct value *value = names_find(user_of(call), creation->name, NULL);
    if (error || !value)
        return error;
    if (request->exclusive)
        return call_fail(call, -EEXIST, "a value named \"%s\" exists", creation->name);
    if (*creation->type && (!value->type || strcmp(value->type, creation->type) != 0))
        return call_fail(call, -EPROTOTYPE, "the value \"%s\" has the type \"%s\", not \"%s\"",
                         creation->name, value->type ? value->type : "", creation->type);
    handles_put_value(call->handles, request->value, value_ref(value));
    return 1;
}

static void construct(struct bulk_call *bulk)
{
    struct creation *creation = container_of(bulk, struct creation, bulk);
    const Phlwire__ValueNew *request = &creation->request;
    creation->passed = LIMIT_COUNT;
    if (request->constructed && value_resize(creation->value, request->size, false) < 0)
        creation->passed = total_has_refused ? DAEMON_TOTAL : USER_STORE;
    else if (request->data.len > 0)
        memcpy(creation->value->data, request->data.data, request->data.len);
}

static int no_room(struct call *call, const struct creation *creation)
{
    struct account *account = call->session->account;
    bool is_total = creation->passed == DAEMON_TOTAL;
    return call_fail(
        call, -ENOSPC,
        "the store is full: it has no room for %" PRIu64 " bytes, with %zu in use under %s",
        creation->request.size, is_total ? total_used() : credit_pool_usage(&account->credit).store,
        limit_words(creation->passed,
                    is_total ? limit_of(DAEMON_TOTAL) : store_capacity(account->store)));
}

static int bind_to_node(struct call *call, struct value *value, uint32_t number)
{
    int error = server_bind_value(call->session->account, value, number);
    if (error == -ENODEV)
        return call_fail(call, error, "there is no NUMA node %u", number);
    return error ? call_fail(call, error, "the daemon cannot bind memory to the NUMA node %u: %s",
                             number, errno_text(error))
                 : 0;
}

static int install(struct call *call, const struct creation *creation, struct value *value)
{
    const Phlwire__ValueNew *request = &creation->request;
    struct user *user = user_of(call);
    struct lease *lease = NULL;
    if (request->buffer)
        lease = lease_new(value, PHL_WRITE, provenance_of(&call->session->owner));
    if ((request->buffer && !lease) ||
        (*creation->name && names_bind(user, creation->name, value) < 0)) {
        if (lease)
            handles_put_outcome(call->handles, 0, HANDLE_BUFFER, &lease->future.outcome);
        return call_check(call, shortage());
    }
    handles_put_value(call->handles, request->value, value_ref(value));
    if (lease) {
        call_reply_view(call, lease);
        handles_put_outcome(call->handles, request->buffer, HANDLE_BUFFER, &lease->future.outcome);
    }
    call->reply.number = 1;
    return 0;
}

/* The lock was not held while its pages were reserved, so the name may have been bound since. */
static int conclude_creation(struct bulk_call *bulk)
{
    struct creation *creation = container_of(bulk, struct creation, bulk);
    struct call *call = bulk->call;
    int result = 0;
    if (call->session && creation->passed != LIMIT_COUNT) {
        result = no_room(call, creation);
    } else if (call->session) {
        session_lock(call->session);
        result = open_existing(call, creation);
        if (!result)
            result = install(call, creation, creation->value);
        session_unlock(call->session);
    }
    value_unref(creation->value);
    if (call->session && !*creation->name)
        credit_grant(&call->session->credit);
    return result < 0 ? result : 0;
}

static int begin_creation(struct call *call, struct creation *creation)
{
    Phlwire__ValueNew *request = &creation->request;
    if (request->data.len > (request->constructed ? request->size : 0))
        return call_fail(call, -EINVAL, "the data is longer than the value");
    request->data = call_copy(call, request->data);
    if (call->arena.is_starved)
        return -ENOMEM;
    creation->value = value_new(user_of(call)->storage, creation->type);
    if (!creation->value)
        return call_check(call, shortage());
    uint32_t node_plus_one = request->node_plus_one;
    int error = node_plus_one ? bind_to_node(call, creation->value, node_plus_one - 1) : 0;
    if (error) {
        value_unref(creation->value);
        return error;
    }
    creation->bulk = (struct bulk_call){.run = construct, .conclude = conclude_creation};
    return call_do_bulk(call, &creation->bulk, request->constructed ? request->size : 0);
}

int call_value_new(struct call *call)
{
    struct creation *creation = call_alloc(call, sizeof *creation);
    if (!creation)
        return -ENOMEM;
    creation->request = *call->request->value_new;
    int result = call_text(call, creation->request.name, "value's name", creation->name);
    if (!result)
        result = call_text(call, creation->request.type, "type tag", creation->type);
    if (result)
        return result;
    session_lock(call->session);
    result = open_existing(call, creation);
    session_unlock(call->session);
    if (result)
        return result < 0 ? result : 0;
    return begin_creation(call, creation);
}

static int no_such_name(struct call *call, const char *name)
{
    return call_fail(call, -ENOENT, "there is no value named \"%s\"", name);
}

int call_value_open(struct call *call)
{
    const Phlwire__Named *open = call->request->value_open;
    char name[PHL_NAME_MAX + 1];
    int error = call_name(call, open->name, "value's name", name);
    if (!error)
        error = reserve(call, &open->handle, 0);
    if (error)
        return error;
    struct value *value = names_find(user_of(call), name, &call->reply.number);
    if (!value)
        return no_such_name(call, name);
    handles_put_value(call->handles, open->handle, value_ref(value));
    return 0;
}

int call_value_unlink(struct call *call)
{
    char name[PHL_NAME_MAX + 1];
    int error = call_name(call, call->request->value_unlink->name, "value's name", name);
    return error || names_unlink(user_of(call), name) == 0 ? error : no_such_name(call, name);
}

int call_value_copy(struct call *call)
{
    const Phlwire__Transfer *transfer = call->request->value_copy;
    struct record_copy record = {
        .source = transfer->source, .target = transfer->target, .outcome = transfer->outcome};
    credit_grant(&call->session->credit);
    return call_check(call, create_copy(call->session, &record));
}

int call_value_assign(struct call *call)
{
    const Phlwire__Transfer *transfer = call->request->value_assign;
    int error = reserve(call, NULL, transfer->outcome);
    if (error)
        return error;
    struct value *source = handles_value(call->handles, transfer->source);
    struct handle *target = handles_find_kind(call->handles, transfer->target, HANDLE_VALUE);
    if (!source || !target)
        return call_stale(call, source ? "target" : "source");
    struct outcome *outcome = NULL;
    return conclude(call, builtin_assign(&call->session->owner, &target->value, source, &outcome),
                    transfer->outcome, &outcome);
}

int call_value_alias(struct call *call)
{
    const Phlwire__Alias *request = call->request->value_alias;
    struct record_alias record = {.parent = request->parent,
                                  .alias = request->alias,
                                  .offset = request->offset,
                                  .size = request->size,
                                  .writable = request->writable != 0};
    credit_grant(&call->session->credit);
    return call_check(call, create_alias(call->session, &record));
}

static struct refusal lay_out(const Phlwire__Partition *request, struct partition **partition)
{
    if (request->n_offsets == 0 && request->n_sizes == 0 && request->n_parts > 0)
        return partition_of_tiles(
            (struct region){.rows = request->rows, .row_size = request->row_size},
            (struct region){.rows = request->tile_rows, .row_size = request->tile_row_size},
            request->n_parts, partition);
    if (request->n_offsets != request->n_parts || request->n_sizes != request->n_parts)
        return REFUSED(EINVAL, "a partition needs one offset and one size for each part");
    return partition_of_ranges(request->offsets, request->sizes, request->n_parts, partition);
}

static int split(struct call *call, struct value *whole, struct partition *partition)
{
    const Phlwire__Partition *request = call->request->value_partition;
    struct value **parts = call_alloc(call, request->n_parts * sizeof(void *));
    if (!parts)
        return -ENOMEM;
    struct refusal refusal = ACCEPTED;
    for (size_t i = 0; !refusal.code && i < request->n_parts; i++) {
        refusal = handles_reserve(call->handles, request->parts[i]);
        if (!refusal.code) {
            parts[i] = value_part(whole->base, partition, i);
            refusal = parts[i] ? ACCEPTED : shortage();
        }
    }
    struct outcome *outcome = NULL;
    if (!refusal.code)
        refusal = builtin_split(&call->session->owner, whole, partition, &outcome);
    for (size_t i = 0; i < request->n_parts; i++) {
        if (refusal.code)
            value_unref(parts[i]);
        else
            handles_put_value(call->handles, request->parts[i], parts[i]);
    }
    return conclude(call, refusal, request->outcome, &outcome);
}

int call_value_partition(struct call *call)
{
    const Phlwire__Partition *request = call->request->value_partition;
    struct value *whole = handles_value(call->handles, request->whole);
    if (!whole)
        return call_stale(call, "value");
    struct partition *partition = NULL;
    int error = call_within(call, request->n_parts, REQUEST_PARTS);
    if (!error)
        error = reserve(call, NULL, request->outcome);
    if (!error)
        error = call_check(call, lay_out(request, &partition));
    if (error)
        return error;
    error = partition_charge(partition, user_budget(user_of(call))) ? split(call, whole, partition)
                                                                    : call_check(call, shortage());
    partition_unref(partition);
    return error;
}

int call_value_merge(struct call *call)
{
    const Phlwire__Merge *merge = call->request->value_merge;
    struct value *whole = handles_value(call->handles, merge->whole);
    int error = whole ? reserve(call, NULL, merge->outcome) : call_stale(call, "value");
    if (error)
        return error;
    struct outcome *outcome = NULL;
    return conclude(call, builtin_merge(&call->session->owner, whole, &outcome), merge->outcome,
                    &outcome);
}

int call_publish(struct call *call)
{
    const Phlwire__Publish *publish = call->request->publish;
    struct value *value = handles_value(call->handles, publish->value);
    char name[PHL_NAME_MAX + 1];
    int error = call_name(call, publish->name, "value's name", name);
    if (!error)
        error = value ? reserve(call, NULL, publish->outcome) : call_stale(call, "value");
    if (error)
        return error;
    struct outcome *outcome = NULL;
    return conclude(call, builtin_publish(&call->session->owner, value, name, &outcome),
                    publish->outcome, &outcome);
}

int call_watch(struct call *call)
{
    const Phlwire__Watch *watch = call->request->watch;
    char name[PHL_NAME_MAX + 1];
    int error = call_name(call, watch->name, "value's name", name);
    if (!error)
        error = reserve(call, &watch->outcome, 0);
    if (error)
        return error;
    struct outcome *outcome =
        names_watch(user_of(call), name, watch->seen, provenance_of(&call->session->owner));
    return conclude(call, outcome ? ACCEPTED : shortage(), watch->outcome, &outcome);
}
