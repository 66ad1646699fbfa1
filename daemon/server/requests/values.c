/* Requests about values and their names. */
#include "daemon/runtime/builtin/builtin.h"
#include "daemon/runtime/user/names.h"
#include "daemon/server/admit/create.h"
#include "daemon/server/requests/call_bulk.h"
#include "daemon/server/requests/route.h"
#include "proto/type_tag.h"

#include <errno.h>
#include <inttypes.h>

static struct user *user_of(const struct call *call)
{
    return call->session->owner.user;
}

/* Reserves the handle `*needed` unless that pointer is NULL, and `optional` unless it is 0. */
static struct error *reserve(struct call *call, const uint64_t *needed, uint64_t optional)
{
    struct error *error = needed ? handles_reserve(call->handles, *needed) : NULL;
    return error ? error : handles_reserve_optional(call->handles, optional);
}

/* Gives the request's new job its handle, unless there is an error. Returns the error. */
static struct error *put_job(struct call *call, struct error *error, uint64_t bits,
                             struct outcome *const *outcome)
{
    if (!error)
        handles_put_outcome(call->handles, bits, HANDLE_OUTCOME, *outcome);
    return error;
}

struct creation {
    struct bulk_call bulk;
    Phlwire__ValueNew request; /* a copy whose `name` and `type` do not last */
    char name[PHL_NAME_MAX + 1];
    char type[PHL_NAME_MAX + 1];
    struct value *value;
    struct error *full; /* if the store has no room for its contents */
};

/* Reserves the handles, and opens the value that has the name. Sets *exists if there is one. */
static struct error *open_existing(struct call *call, const struct creation *creation, bool *exists)
{
    const Phlwire__ValueNew *request = &creation->request;
    handles_begin_request(call->handles);
    struct error *error = reserve(call, &request->value, request->buffer);
    struct value *value = names_find(user_of(call), creation->name, NULL);
    if (error || !value)
        return error;
    if (request->exclusive)
        return error_new(-EEXIST, "a value named \"%s\" exists", creation->name);
    if (*creation->type && (!value->type || !type_tags_match(value->type, creation->type)))
        return error_new(-EPROTOTYPE, "the value \"%s\" has the type \"%s\", not \"%s\"",
                         creation->name, value->type ? value->type : "", creation->type);
    handles_put_value(call->handles, request->value, value_ref(value));
    *exists = true;
    return NULL;
}

static void construct(struct bulk_call *bulk)
{
    struct creation *creation = container_of(bulk, struct creation, bulk);
    const Phlwire__ValueNew *request = &creation->request;
    if (request->constructed)
        creation->full = value_resize(creation->value, request->size, false);
    if (!creation->full && request->data.len > 0)
        memcpy(creation->value->data, request->data.data, request->data.len);
}

static struct error *no_room(struct call *call, const struct creation *creation)
{
    struct account *account = call->session->account;
    bool is_total = error_is_of_total(creation->full);
    return error_new(
        -ENOSPC,
        "the store is full: it has no room for %" PRIu64 " bytes, with %zu in use under %s",
        creation->request.size, is_total ? total_used() : credit_pool_usage(&account->credit).store,
        limit_describe(is_total ? DAEMON_TOTAL : USER_STORE,
                       is_total ? limit_of(DAEMON_TOTAL) : store_capacity(account->store)));
}

static struct error *install(struct call *call, const struct creation *creation,
                             struct value *value)
{
    const Phlwire__ValueNew *request = &creation->request;
    struct user *user = user_of(call);
    struct lease *lease = NULL;
    if (request->buffer)
        lease = lease_new(value, PHL_WRITE, future_spec_of(&call->session->owner));
    if (request->buffer && !lease)
        return error_no_memory();
    struct error *error = *creation->name ? names_bind(user, creation->name, value) : NULL;
    if (error) {
        if (lease)
            handles_put_outcome(call->handles, 0, HANDLE_BUFFER, &lease->future.outcome);
        return error;
    }
    handles_put_value(call->handles, request->value, value_ref(value));
    if (lease) {
        uint64_t view[4];
        lease_view(lease, view);
        call_reply_view(call, view);
        handles_put_outcome(call->handles, request->buffer, HANDLE_BUFFER, &lease->future.outcome);
    }
    call->reply.number = 1;
    return NULL;
}

/* The lock was not held while its pages were reserved, so the name may have been bound since. */
static struct error *conclude_creation(struct bulk_call *bulk)
{
    struct creation *creation = container_of(bulk, struct creation, bulk);
    struct call *call = bulk->call;
    struct error *error = NULL;
    if (call->session && creation->full) {
        error = no_room(call, creation);
    } else if (call->session) {
        session_lock(call->session);
        bool exists = false;
        error = open_existing(call, creation, &exists);
        if (!error && !exists)
            error = install(call, creation, creation->value);
        session_unlock(call->session);
    }
    error_unref(creation->full);
    value_unref(creation->value);
    if (call->session && !*creation->name)
        credit_grant(&call->session->credit);
    return error;
}

static struct error *begin_creation(struct call *call, struct creation *creation)
{
    Phlwire__ValueNew *request = &creation->request;
    if (request->data.len > (request->constructed ? request->size : 0))
        return error_new(-EINVAL, "the data is longer than the value");
    request->data = call_copy(call, request->data);
    if (call->arena.is_out_of_memory)
        return error_no_memory();
    struct error *error = NULL;
    creation->value = value_new(user_of(call)->storage, creation->type, &error);
    if (!creation->value)
        return error;
    uint32_t node_plus_one = request->node_plus_one;
    if (node_plus_one)
        error = account_bind_value(call->session->account, creation->value, node_plus_one - 1);
    if (error) {
        value_unref(creation->value);
        return error;
    }
    creation->bulk = (struct bulk_call){.run = construct, .conclude = conclude_creation};
    return call_do_bulk(call, &creation->bulk, request->constructed ? request->size : 0);
}

static struct error *serve_value_new(struct call *call)
{
    struct creation *creation = call_alloc(call, sizeof *creation);
    if (!creation)
        return error_no_memory();
    creation->request = *call->request->value_new;
    struct error *error = call_text(creation->request.name, "value's name", creation->name);
    if (!error)
        error = call_text(creation->request.type, "type tag", creation->type);
    if (error)
        return error;
    bool exists = false;
    session_lock(call->session);
    error = open_existing(call, creation, &exists);
    session_unlock(call->session);
    return error || exists ? error : begin_creation(call, creation);
}

static struct error *no_such_name(const char *name)
{
    return error_new(-ENOENT, "there is no value named \"%s\"", name);
}

static struct error *serve_value_open(struct call *call)
{
    const Phlwire__Named *open = call->request->value_open;
    char name[PHL_NAME_MAX + 1];
    struct error *error = call_name(open->name, "value's name", name);
    if (!error)
        error = reserve(call, &open->handle, 0);
    if (error)
        return error;
    struct value *value = names_find(user_of(call), name, &call->reply.number);
    if (!value)
        return no_such_name(name);
    handles_put_value(call->handles, open->handle, value_ref(value));
    return NULL;
}

static struct error *serve_value_unlink(struct call *call)
{
    char name[PHL_NAME_MAX + 1];
    struct error *error = call_name(call->request->value_unlink->name, "value's name", name);
    return error || names_unlink(user_of(call), name) ? error : no_such_name(name);
}

static struct error *serve_value_copy(struct call *call)
{
    const Phlwire__Transfer *transfer = call->request->value_copy;
    struct record_copy record = {
        .source = transfer->source, .target = transfer->target, .outcome = transfer->outcome};
    credit_grant(&call->session->credit);
    return create_copy(call->session, &record);
}

static struct error *serve_value_assign(struct call *call)
{
    const Phlwire__Transfer *transfer = call->request->value_assign;
    struct error *error = reserve(call, NULL, transfer->outcome);
    if (error)
        return error;
    struct value *source = handles_value(call->handles, transfer->source);
    struct handle *target = handles_find_kind(call->handles, transfer->target, HANDLE_VALUE);
    if (!source || !target)
        return call_stale(source ? "target" : "source");
    struct outcome *outcome = NULL;
    return put_job(call, builtin_assign(&call->session->owner, &target->value, source, &outcome),
                   transfer->outcome, &outcome);
}

static struct error *serve_value_alias(struct call *call)
{
    const Phlwire__Alias *request = call->request->value_alias;
    struct record_alias record = {.parent = request->parent,
                                  .alias = request->alias,
                                  .offset = request->offset,
                                  .size = request->size,
                                  .writable = request->writable != 0};
    credit_grant(&call->session->credit);
    return create_alias(call->session, &record);
}

static struct partition *partition_of_request(const Phlwire__Partition *request,
                                              struct error **error)
{
    if (request->n_offsets == 0 && request->n_sizes == 0 && request->n_parts > 0)
        return partition_of_tiles(
            (struct region){.rows = request->rows, .row_size = request->row_size},
            (struct region){.rows = request->tile_rows, .row_size = request->tile_row_size},
            request->n_parts, error);
    if (request->n_offsets != request->n_parts || request->n_sizes != request->n_parts)
        return error_set(
            error, error_new(-EINVAL, "a partition needs one offset and one size for each part"));
    return partition_of_ranges(request->offsets, request->sizes, request->n_parts, error);
}

static struct error *split(struct call *call, struct value *whole, struct partition *partition)
{
    const Phlwire__Partition *request = call->request->value_partition;
    struct value **parts = call_alloc(call, request->n_parts * sizeof(void *));
    if (!parts)
        return error_no_memory();
    struct error *error = NULL;
    for (size_t i = 0; !error && i < request->n_parts; i++) {
        error = handles_reserve(call->handles, request->parts[i]);
        if (!error)
            parts[i] = value_part(whole->base, partition, i, &error);
    }
    struct outcome *outcome = NULL;
    if (!error)
        error = builtin_split(&call->session->owner, whole, partition, &outcome);
    for (size_t i = 0; i < request->n_parts; i++) {
        if (error)
            value_unref(parts[i]);
        else
            handles_put_value(call->handles, request->parts[i], parts[i]);
    }
    return put_job(call, error, request->outcome, &outcome);
}

static struct error *serve_value_partition(struct call *call)
{
    const Phlwire__Partition *request = call->request->value_partition;
    struct value *whole = handles_value(call->handles, request->whole);
    if (!whole)
        return call_stale("value");
    struct error *error = call_within(request->n_parts, REQUEST_PARTS);
    if (!error)
        error = reserve(call, NULL, request->outcome);
    struct partition *partition = error ? NULL : partition_of_request(request, &error);
    if (!partition)
        return error;
    error = partition_charge(partition, user_budget(user_of(call)));
    if (!error)
        error = split(call, whole, partition);
    partition_unref(partition);
    return error;
}

static struct error *serve_value_merge(struct call *call)
{
    const Phlwire__Merge *merge = call->request->value_merge;
    struct value *whole = handles_value(call->handles, merge->whole);
    struct error *error = whole ? reserve(call, NULL, merge->outcome) : call_stale("value");
    if (error)
        return error;
    struct outcome *outcome = NULL;
    return put_job(call, builtin_merge(&call->session->owner, whole, &outcome), merge->outcome,
                   &outcome);
}

static struct error *serve_publish(struct call *call)
{
    const Phlwire__Publish *publish = call->request->publish;
    struct value *value = handles_value(call->handles, publish->value);
    char name[PHL_NAME_MAX + 1];
    struct error *error = call_name(publish->name, "value's name", name);
    if (!error)
        error = value ? reserve(call, NULL, publish->outcome) : call_stale("value");
    if (error)
        return error;
    struct outcome *outcome = NULL;
    return put_job(call, builtin_publish(&call->session->owner, value, name, &outcome),
                   publish->outcome, &outcome);
}

static struct error *serve_watch(struct call *call)
{
    const Phlwire__Watch *watch = call->request->watch;
    char name[PHL_NAME_MAX + 1];
    struct error *error = call_name(watch->name, "value's name", name);
    if (!error)
        error = reserve(call, &watch->outcome, 0);
    if (error)
        return error;
    struct outcome *outcome = names_watch(user_of(call), name, watch->seen,
                                          future_spec_of(&call->session->owner), &error);
    return put_job(call, error, watch->outcome, &outcome);
}

const struct route value_routes[] = {
    ROUTE(VALUE_NEW, serve_value_new, ROUTE_TAKES_LOCK),
    ROUTE(VALUE_OPEN, serve_value_open, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(VALUE_UNLINK, serve_value_unlink, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(VALUE_COPY, serve_value_copy, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(VALUE_ASSIGN, serve_value_assign, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(VALUE_ALIAS, serve_value_alias, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(VALUE_PARTITION, serve_value_partition, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(VALUE_MERGE, serve_value_merge, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(PUBLISH, serve_publish, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(WATCH, serve_watch, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    {0},
};
