#include "daemon/server/create.h"

#include "daemon/runtime/builtin/builtin.h"
#include "daemon/runtime/outcome/composite.h"

#include <errno.h>

static struct refusal reserve(struct session *session, uint64_t bits)
{
    handles_begin_request(&session->handles);
    return handles_reserve(&session->handles, bits);
}

struct refusal create_value(struct session *session, const struct record_value *record,
                            const char *type, const void *data)
{
    struct refusal refusal = reserve(session, record->value);
    if (refusal.code)
        return refusal;
    struct value *value = value_new(session->owner.user->storage, type);
    if (!value)
        return shortage();
    /* Credit has kept the room in the store, so only the machine can be short of pages. */
    if (record->constructed && value_resize(value, record->size, false) < 0) {
        value_unref(value);
        return REFUSED_FOR_MEMORY;
    }
    if (record->data_size > 0)
        memcpy(value->data, data, record->data_size);
    handles_put_value(&session->handles, record->value, value);
    return ACCEPTED;
}

struct refusal create_alias(struct session *session, const struct record_alias *record)
{
    struct value *parent = handles_value(&session->handles, record->parent);
    if (!parent)
        return REFUSED(ESTALE, "the handle of the parent is stale");
    struct value *alias;
    struct refusal refusal = reserve(session, record->alias);
    if (refusal.code)
        return refusal;
    refusal = value_alias(parent, record->offset, record->size, record->writable, &alias);
    if (!refusal.code)
        handles_put_value(&session->handles, record->alias, alias);
    return refusal;
}

struct refusal create_copy(struct session *session, const struct record_copy *record)
{
    struct handles *handles = &session->handles;
    struct value *source = handles_value(handles, record->source);
    if (!source)
        return REFUSED(ESTALE, "the handle of the source is stale");
    struct refusal refusal = reserve(session, record->target);
    if (!refusal.code)
        refusal = handles_reserve_optional(handles, record->outcome);
    if (refusal.code)
        return refusal;
    struct value *copy;
    struct outcome *outcome;
    refusal = builtin_copy(&session->owner, source, &copy, &outcome);
    if (refusal.code)
        return refusal;
    handles_put_value(handles, record->target, copy);
    handles_put_outcome(handles, record->outcome, HANDLE_OUTCOME, outcome);
    return ACCEPTED;
}

static struct refusal put_outcome(struct session *session, uint64_t bits, enum handle_kind kind,
                                  struct outcome *outcome)
{
    if (!outcome)
        return shortage();
    handles_put_outcome(&session->handles, bits, kind, outcome);
    return ACCEPTED;
}

struct refusal create_external(struct session *session, uint64_t handle)
{
    struct refusal refusal = reserve(session, handle);
    if (refusal.code)
        return refusal;
    return put_outcome(session, handle, HANDLE_EXTERNAL,
                       future_new_external(provenance_of(&session->owner)));
}

struct refusal create_composite(struct session *session, uint64_t handle, uint32_t rule,
                                const uint64_t *members, size_t count, struct outcome **found)
{
    static const enum composite_rule rules[] = {
        [PHLWIRE__COMBINE__RULE__ALL] = COMPOSITE_ALL,
        [PHLWIRE__COMBINE__RULE__ANY] = COMPOSITE_ANY,
        [PHLWIRE__COMBINE__RULE__STOPPED] = COMPOSITE_STOPPED,
    };
    if (rule < PHLWIRE__COMBINE__RULE__ALL || rule > PHLWIRE__COMBINE__RULE__STOPPED)
        return REFUSED(EINVAL, "the rule is unknown");
    if (rule == PHLWIRE__COMBINE__RULE__ANY && count == 0)
        return REFUSED(EINVAL, "any needs at least one member");
    struct refusal refusal = reserve(session, handle);
    if (refusal.code)
        return refusal;
    for (size_t i = 0; i < count; i++) {
        found[i] = handles_outcome(&session->handles, members[i]);
        if (!found[i])
            return REFUSED(ESTALE, "the handle of a member is stale");
    }
    struct owner *owner = &session->owner;
    return put_outcome(
        session, handle, HANDLE_OUTCOME,
        composite_new(rules[rule], found, count, provenance_of(owner), user_budget(owner->user)));
}
