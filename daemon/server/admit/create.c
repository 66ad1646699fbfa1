#include "daemon/server/admit/create.h"

#include "daemon/runtime/builtin/builtin.h"
#include "daemon/runtime/outcome/composite.h"

#include <errno.h>

static struct error *reserve(struct session *session, uint64_t bits)
{
    handles_begin_request(&session->handles);
    return handles_reserve(&session->handles, bits);
}

struct error *create_value(struct session *session, const struct record_value *record,
                           const char *type, const void *data)
{
    struct error *error = reserve(session, record->value);
    if (error)
        return error;
    struct value *value = value_new(session->owner.user->storage, type, &error);
    if (!value)
        return error;
    /* Credit has kept the room in the store, so only the machine can be short of pages. */
    if (record->constructed && error_into_code(value_resize(value, record->size, false)) < 0) {
        value_unref(value);
        return error_no_memory();
    }
    if (record->data_size > 0)
        memcpy(value->data, data, record->data_size);
    handles_put_value(&session->handles, record->value, value);
    return NULL;
}

struct error *create_alias(struct session *session, const struct record_alias *record)
{
    struct value *parent = handles_value(&session->handles, record->parent);
    if (!parent)
        return error_new(-ESTALE, "the handle of the parent is stale");
    struct error *error = reserve(session, record->alias);
    if (error)
        return error;
    struct value *alias =
        value_alias(parent, record->offset, record->size, record->writable, &error);
    if (alias)
        handles_put_value(&session->handles, record->alias, alias);
    return error;
}

struct error *create_copy(struct session *session, const struct record_copy *record)
{
    struct handles *handles = &session->handles;
    struct value *source = handles_value(handles, record->source);
    if (!source)
        return error_new(-ESTALE, "the handle of the source is stale");
    struct error *error = reserve(session, record->target);
    if (!error)
        error = handles_reserve_optional(handles, record->outcome);
    if (error)
        return error;
    struct value *copy;
    struct outcome *outcome;
    error = builtin_copy(&session->owner, source, &copy, &outcome);
    if (error)
        return error;
    handles_put_value(handles, record->target, copy);
    handles_put_outcome(handles, record->outcome, HANDLE_OUTCOME, outcome);
    return NULL;
}

struct error *create_external(struct session *session, uint64_t handle)
{
    struct error *error = reserve(session, handle);
    if (error)
        return error;
    struct outcome *external = future_new_external(future_spec_of(&session->owner));
    if (!external)
        return error_no_memory();
    handles_put_outcome(&session->handles, handle, HANDLE_EXTERNAL, external);
    return NULL;
}

struct error *create_composite(struct session *session, uint64_t handle, uint32_t rule,
                               const uint64_t *members, size_t count, struct outcome **found)
{
    static const enum composite_rule rules[] = {
        [PHLWIRE__COMBINE__RULE__ALL] = COMPOSITE_ALL,
        [PHLWIRE__COMBINE__RULE__ANY] = COMPOSITE_ANY,
        [PHLWIRE__COMBINE__RULE__STOPPED] = COMPOSITE_STOPPED,
    };
    if (rule < PHLWIRE__COMBINE__RULE__ALL || rule > PHLWIRE__COMBINE__RULE__STOPPED)
        return error_new(-EINVAL, "the rule is unknown");
    if (rule == PHLWIRE__COMBINE__RULE__ANY && count == 0)
        return error_new(-EINVAL, "any needs at least one member");
    struct error *error = reserve(session, handle);
    if (error)
        return error;
    for (size_t i = 0; i < count; i++) {
        found[i] = handles_outcome(&session->handles, members[i]);
        if (!found[i])
            return error_new(-ESTALE, "the handle of a member is stale");
    }
    struct owner *owner = &session->owner;
    struct outcome *composite = composite_new(rules[rule], found, count, future_spec_of(owner),
                                              user_budget(owner->user), &error);
    if (composite)
        handles_put_outcome(&session->handles, handle, HANDLE_OUTCOME, composite);
    return error;
}
