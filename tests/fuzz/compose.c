#include "tests/fuzz/compose.h"

#include "proto/transfer.h"

#include <phalanstery/job.h>

#include <glib.h>

enum {
    LIST_MAX = 4
};

/* What the handles in a request stand for. The first line that matches counts. */
static const struct meaning {
    const char *body; /* or NULL for any */
    const char *field;
    enum role role; /* ROLES for any */
    bool is_new;
} meanings[] = {
    {"release", "handle", ROLES, false},
    {"kernel_find", "handle", ROLE_KERNEL, true},
    {"external_new", "handle", ROLE_OUTCOME, true},
    {"outcome_open", "handle", ROLE_OUTCOME, true},
    {"value_open", "handle", ROLE_VALUE, true},
    {"value_new", "value", ROLE_VALUE, true},
    {"value_new", "buffer", ROLE_BUFFER, true},
    {"acquire", "buffer", ROLE_BUFFER, true},
    {"value_copy", "target", ROLE_VALUE, true},
    {"file_from", "handle", ROLE_FILE, true},
    {NULL, "file", ROLE_FILE, false},
    {NULL, "alias", ROLE_VALUE, true},
    {NULL, "parts", ROLE_VALUE, true},
    {NULL, "outcome", ROLE_OUTCOME, true},
    {NULL, "kernel", ROLE_KERNEL, false},
    {NULL, "buffer", ROLE_BUFFER, false},
    {NULL, "handle", ROLE_OUTCOME, false},
    {NULL, "handles", ROLE_OUTCOME, false},
    {NULL, "after", ROLE_OUTCOME, false},
    {NULL, "members", ROLE_OUTCOME, false},
};

struct composer {
    struct peer *peer;
    struct input *input;
    const char *body;
};

static void *zeros(size_t size)
{
    void *memory = calloc(1, size + 1);
    REQUIRE(memory);
    return memory;
}

static uint64_t compose_handle(struct composer *composer, const char *field)
{
    if (g_str_equal(field, "id"))
        return peer_known_id(composer->input);
    for (const struct meaning *is = meanings; is < meanings + COUNT(meanings); is++)
        if (g_str_equal(is->field, field) && (!is->body || g_str_equal(is->body, composer->body)))
            return (is->is_new ? peer_new_handle : peer_old_handle)(composer->peer, is->role,
                                                                    composer->input);
    return peer_old_handle(composer->peer, ROLE_VALUE, composer->input);
}

static uint32_t compose_mode(struct input *input)
{
    static const uint32_t modifiers[] = {0, 0, 0, 0, 0, PHL_MAYBE, PHL_OR_CANCEL, PHL_RECOVER};
    uint8_t byte = input_byte(input);
    if (byte >= 240)
        return (uint32_t)input_number(input);
    return (PHL_READ + byte % 3) | modifiers[byte / 3 % 8] | (byte >= 192 ? PHL_LAZY : 0);
}

static ProtobufCBinaryData compose_bytes(struct input *input, bool is_script)
{
    static const char *const words[] = {"", "", "a", "b", "default", "fuzz", "fuzz.play", "fuzz."};
    uint8_t byte = input_byte(input);
    struct input given = {(const uint8_t *)words[byte % 8], strlen(words[byte % 8])};
    size_t size = given.size;
    if (byte >= 252) {
        size = input_number(input) % (1 << 17);
        given.size = 0;
    } else if (byte >= 224 || is_script) {
        given = input_take(input, byte % (is_script ? 64 : 28));
        size = given.size;
    }
    ProtobufCBinaryData bytes = {size, memset(zeros(size), 'x', size)};
    memcpy(bytes.data, given.bytes, given.size);
    return bytes;
}

static ProtobufCMessage *compose_message(struct composer *composer,
                                         const ProtobufCMessageDescriptor *type);

/* Returns the size of the item. */
/* NOLINTNEXTLINE(misc-no-recursion): no message contains itself */
static size_t compose_item(struct composer *composer, const ProtobufCFieldDescriptor *field,
                           void *item)
{
    struct input *input = composer->input;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        *(ProtobufCMessage **)item = compose_message(composer, field->descriptor);
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        *(ProtobufCBinaryData *)item = compose_bytes(input, g_str_equal(field->name, "args"));
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_FIXED64:
        *(uint64_t *)item = compose_handle(composer, field->name);
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_UINT64:
        *(uint64_t *)item = input_number(input);
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)item = input_byte(input) % 2;
        return sizeof(protobuf_c_boolean);
    case PROTOBUF_C_TYPE_SINT32: {
        uint32_t zigzag = (uint32_t)input_number(input);
        *(uint32_t *)item = zigzag >> 1 ^ -(zigzag & 1);
        return sizeof(uint32_t);
    }
    default:
        REQUIRE(field->type == PROTOBUF_C_TYPE_UINT32 || field->type == PROTOBUF_C_TYPE_ENUM);
        *(uint32_t *)item =
            g_str_equal(field->name, "mode") ? compose_mode(input) : (uint32_t)input_number(input);
        return sizeof(uint32_t);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static ProtobufCMessage *compose_message(struct composer *composer,
                                         const ProtobufCMessageDescriptor *type)
{
    char *message = zeros(type->sizeof_message);
    protobuf_c_message_init(type, message);
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            size_t count = input_byte(composer->input) % (LIST_MAX + 1);
            char *item = zeros(count * sizeof(ProtobufCBinaryData));
            *(size_t *)(message + field->quantifier_offset) = count;
            *(void **)(message + field->offset) = item;
            while (count-- > 0)
                item += compose_item(composer, field, item);
        } else if (field->type != PROTOBUF_C_TYPE_MESSAGE || input_byte(composer->input) % 2) {
            compose_item(composer, field, message + field->offset);
        }
    }
    return (ProtobufCMessage *)message;
}

Phlwire__Request *compose_request(struct peer *peer, unsigned body, struct input *input)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&phlwire__request__descriptor, body);
    if (!field || !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF))
        return NULL;
    Phlwire__Request *request = zeros(sizeof *request);
    phlwire__request__init(request);
    request->body_case = body;
    compose_item(&(struct composer){peer, input, field->name}, field,
                 (char *)request + field->offset);
    return request;
}

ProtobufCMessage *compose_any(struct peer *peer, const ProtobufCMessageDescriptor *type,
                              struct input *input)
{
    return compose_message(&(struct composer){peer, input, type->short_name}, type);
}

Phlwire__Request *compose_transfer(struct peer *peer, struct input *input)
{
    uint64_t file = peer_old_handle(peer, ROLE_FILE, input);
    struct transfer_args args;
    args.offset = input_number(input) - 1; /* so 0 is TRANSFER_HERE */
    args.size = input_number(input);
    args.flags = input_number(input);
    Phlwire__Request *request = compose_request(peer, PHLWIRE__REQUEST__BODY_SUBMIT, input);
    request->submit->kernel = file;
    if (request->submit->args.len == 0) {
        free(request->submit->args.data);
        request->submit->args =
            (ProtobufCBinaryData){sizeof args, memcpy(zeros(sizeof args), &args, sizeof args)};
    }
    return request;
}

/* Pads the record and fills in its size. */
static bool append_record(struct peer *peer, GByteArray *record)
{
    g_byte_array_append(record, (const void *)&(uint64_t){0}, -record->len % 8);
    memcpy(record->data, &(uint32_t){record->len}, sizeof(uint32_t));
    return peer_append(peer, record->data, record->len);
}

static bool append_submit(struct peer *peer, const Phlwire__Submit *submit)
{
    struct record_submit fixed = {
        .header.type = RECORD_SUBMIT,
        .kernel = submit->kernel,
        .outcome = submit->outcome,
        .timeout = submit->timeout,
        .flags = (uint16_t)submit->flags,
        .node_plus_one = (uint16_t)submit->node_plus_one,
        .priority = (int16_t)submit->priority,
        .access_count = (uint16_t)submit->n_accesses,
        .after_count = (uint16_t)submit->n_after,
        .args_size = (uint16_t)submit->args.len,
        .label_size = (uint16_t)submit->label.len,
        .executor_size = (uint16_t)submit->executor.len,
    };
    g_autoptr(GByteArray) record = g_byte_array_new();
    g_byte_array_append(record, (const void *)&fixed, sizeof fixed);
    for (size_t i = 0; i < submit->n_accesses; i++) {
        struct record_access access = {submit->accesses[i]->value, submit->accesses[i]->mode, 0};
        g_byte_array_append(record, (const void *)&access, sizeof access);
    }
    g_byte_array_append(record, (const void *)submit->after, submit->n_after * sizeof(uint64_t));
    g_byte_array_append(record, submit->args.data, fixed.args_size);
    g_byte_array_append(record, submit->label.data, fixed.label_size);
    g_byte_array_append(record, submit->executor.data, fixed.executor_size);
    return append_record(peer, record);
}

/* False if the credit does not cover the cost. */
static bool spend(struct peer *peer, struct credit_amount cost)
{
    if (!credit_covers(credit_unpack(atomic_load(&peer->shared->credit)), cost))
        return false;
    atomic_fetch_sub(&peer->shared->credit, credit_pack(cost));
    return true;
}

static bool append_value(struct peer *peer, const Phlwire__ValueNew *it)
{
    uint64_t size = it->constructed ? it->size : 0;
    if (size > RECORD_VALUE_MAX || it->data.len > size || it->type.len > PHL_NAME_MAX ||
        memchr(it->type.data, 0, it->type.len) || !spend(peer, credit_for_value((uint32_t)size)))
        return false;
    struct record_value fixed = {
        .header.type = RECORD_VALUE,
        .value = it->value,
        .constructed = (uint16_t)it->constructed,
        .size = (uint16_t)size,
        .data_size = (uint16_t)it->data.len,
        .type_size = (uint16_t)it->type.len,
    };
    g_autoptr(GByteArray) record = g_byte_array_new();
    g_byte_array_append(record, (const void *)&fixed, sizeof fixed);
    g_byte_array_append(record, it->data.data, fixed.data_size);
    g_byte_array_append(record, it->type.data, fixed.type_size);
    return append_record(peer, record);
}

static bool append_combine(struct peer *peer, const Phlwire__Combine *it)
{
    struct record_combine fixed = {
        {0, RECORD_COMBINE}, it->outcome, (uint32_t)it->rule, (uint32_t)it->n_members};
    g_autoptr(GByteArray) record = g_byte_array_new();
    g_byte_array_append(record, (const void *)&fixed, sizeof fixed);
    g_byte_array_append(record, (const void *)it->members, it->n_members * sizeof(uint64_t));
    return spend(peer, credit_for_members(fixed.member_count)) && append_record(peer, record);
}

static bool append_on_credit(struct peer *peer, const Phlwire__Request *request)
{
    if (request->body_case == PHLWIRE__REQUEST__BODY_VALUE_NEW)
        return append_value(peer, request->value_new);
    if (request->body_case == PHLWIRE__REQUEST__BODY_COMBINE)
        return append_combine(peer, request->combine);
    if (request->body_case == PHLWIRE__REQUEST__BODY_VALUE_ALIAS) {
        const Phlwire__Alias *it = request->value_alias;
        struct record_alias record = {{sizeof record, RECORD_ALIAS},
                                      it->parent,
                                      it->alias,
                                      it->offset,
                                      it->size,
                                      it->writable};
        return spend(peer, CREDIT_ONE_UNIT) && peer_append(peer, &record, sizeof record);
    }
    if (request->body_case == PHLWIRE__REQUEST__BODY_VALUE_COPY) {
        const Phlwire__Transfer *it = request->value_copy;
        struct record_copy record = {
            {sizeof record, RECORD_COPY}, it->source, it->target, it->outcome};
        return spend(peer, CREDIT_ONE_UNIT) && peer_append(peer, &record, sizeof record);
    }
    if (request->body_case != PHLWIRE__REQUEST__BODY_EXTERNAL_NEW)
        return false;
    struct record_external record = {{sizeof record, RECORD_EXTERNAL},
                                     request->external_new->handle};
    return spend(peer, CREDIT_ONE_UNIT) && peer_append(peer, &record, sizeof record);
}

bool compose_record(struct peer *peer, const Phlwire__Request *request)
{
    if (!peer->shared)
        return false;
    if (request->body_case == PHLWIRE__REQUEST__BODY_RELEASE) {
        const Phlwire__Release *release = request->release;
        struct record_release record = {
            {sizeof record, RECORD_RELEASE}, release->handle, release->used};
        return peer_append(peer, &record, sizeof record);
    }
    if (request->body_case == PHLWIRE__REQUEST__BODY_ACQUIRE) {
        const Phlwire__Acquire *it = request->acquire;
        struct record_acquire record = {
            {sizeof record, RECORD_ACQUIRE}, it->value, it->buffer, it->outcome, it->mode};
        return peer_append(peer, &record, sizeof record);
    }
    if (request->body_case == PHLWIRE__REQUEST__BODY_SUBMIT)
        return append_submit(peer, request->submit);
    return append_on_credit(peer, request);
}
