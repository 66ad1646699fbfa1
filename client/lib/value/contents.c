/*
 * Makes values, and copies bytes into and out of them. The buffers used here are released within
 * the same call, so they take no lease and the high-water mark still applies.
 */
#include "client/lib/base/check.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/credit.h"
#include "client/lib/transport/request.h"
#include "client/lib/transport/ring.h"
#include "client/lib/value/buffer.h"

enum {
    INLINE_MAX = 16 << 10 /* larger contents are copied straight into the store */
};

/* Copies between a view and packed bytes, `in` to the store or `out` of it, without the lock. */
static void copy(phl_connection *connection, uint64_t buffer, const struct buffer_view *view,
                 const unsigned char *in, unsigned char *out)
{
    handle_at(&connection->handles, buffer)->flags |= HANDLE_USED;
    if (view->size == 0)
        return;
    unsigned char *stored = store_at(connection, in != NULL, view->offset);
    size_t rows = view->rows ? view->rows : 1;
    size_t row_size = view->size / rows;
    pthread_mutex_unlock(connection->lock);
    for (size_t row = 0; row < rows; row++) {
        if (in)
            memcpy(stored + row * view->stride, in + row * row_size, row_size);
        else if (out)
            memcpy(out + row * row_size, stored + row * view->stride, row_size);
    }
    pthread_mutex_lock(connection->lock);
}

static int check_value_spec(const phl_value_spec *spec, Phlwire__ValueNew *message)
{
    if (spec->flags & ~(uint32_t)(PHL_CONSTRUCTED | PHL_EXCLUSIVE))
        return FAIL(-EINVAL, "the new value has unknown flags");
    message->constructed = (spec->flags & PHL_CONSTRUCTED) != 0;
    message->exclusive = (spec->flags & PHL_EXCLUSIVE) != 0;
    message->size = spec->data_size;
    message->node_plus_one = spec->node_plus_one;
    if (spec->data_size && !message->constructed)
        return FAIL(-EINVAL, "the new value has contents but not the flag PHL_CONSTRUCTED");
    int error = spec->name ? check_name(spec->name, "value's name", &message->name) : 0;
    return error < 0 ? error : check_text(spec->type, "type tag", &message->type);
}

/* Fills a new value through the buffer that came with it. */
static void fill(phl_connection *connection, const Phlwire__ValueNew *message, uint64_t offset,
                 const void *data)
{
    struct buffer_view view = {offset, message->size, 1, message->size};
    copy(connection, message->buffer, &view, data, NULL);
    (void)buffer_release(connection, message->buffer, NULL);
    ring_doorbell_if_needed(connection); /* it is meant to be readable at once */
}

/*
 * Returns 1 if it made the value, 0 if the name existed, or a negative errno. After 1, the
 * message's buffer has been released.
 */
static int send_new(phl_connection *connection, Phlwire__ValueNew *message, const void *data)
{
    Phlwire__Event *answer;
    int error = request_call(connection, REQUEST(VALUE_NEW, value_new, message), &answer);
    if (error < 0)
        return error;
    bool made = answer->reply->number != 0;
    if (made && message->buffer) {
        if (!answer->reply->view)
            return answer_incomplete(answer);
        fill(connection, message, answer->reply->view->offset, data);
    }
    frame_message_free(&answer->base);
    return made;
}

/* False if the request must go by socket. */
static bool create_by_ring(phl_connection *connection, const Phlwire__ValueNew *message,
                           const void *data)
{
    if (message->name.len || message->node_plus_one || message->size > RECORD_VALUE_MAX)
        return false;
    size_t data_size = data ? message->size : 0;
    size_t size = (sizeof(struct record_value) + data_size + message->type.len + 7) & ~(size_t)7;
    struct record_value *record =
        credit_spend(connection, message->value, size, credit_for_value((uint32_t)message->size));
    if (!record)
        return false;
    *record = (struct record_value){
        .header = {(uint32_t)size, RECORD_VALUE},
        .value = message->value,
        .constructed = (uint16_t)message->constructed,
        .size = (uint16_t)message->size,
        .data_size = (uint16_t)data_size,
        .type_size = (uint16_t)message->type.len,
    };
    if (data_size)
        memcpy(record + 1, data, data_size);
    if (message->type.len)
        memcpy((char *)(record + 1) + data_size, message->type.data, message->type.len);
    ring_publish(connection, size);
    return true;
}

static int create(phl_connection *connection, Phlwire__ValueNew *message, const void *data)
{
    struct handle_table *handles = &connection->handles;
    int made = handle_new(handles, KIND_VALUE, &message->value);
    if (made == 0 && data && message->size > INLINE_MAX) {
        made = store_map(connection, true);
        if (made == 0)
            made = handle_new(handles, KIND_BUFFER, &message->buffer);
    } else if (data) {
        message->data = (ProtobufCBinaryData){message->size, (uint8_t *)data};
    }
    if (made == 0)
        made = create_by_ring(connection, message, data) ? 1 : send_new(connection, message, data);
    if (made > 0)
        handle_at(handles, message->value)->flags |= HANDLE_PLAIN;
    if (made <= 0)
        handle_free(handles, message->buffer);
    if (made < 0)
        handle_free(handles, message->value);
    return made;
}

int phl_value_create(phl_connection *connection, const phl_value_spec *spec, phl_value *value)
{
    if (!value)
        return FAIL_NULL("the new value");
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__ValueNew message = PHLWIRE__VALUE_NEW__INIT;
    phl_value_spec known;
    int made = connection_lock(connection, &locked);
    if (made == 0)
        made = copy_spec(SIZED_TYPE(phl_value_spec), &known, spec);
    if (made == 0)
        made = check_value_spec(&known, &message);
    if (made == 0)
        made = create(locked, &message, known.data);
    if (made >= 0)
        value->bits = message.value;
    return made;
}

int phl_value_new(phl_connection *connection, phl_value *value)
{
    phl_value_spec spec = {.size = sizeof spec};
    int made = phl_value_create(connection, &spec, value);
    return made < 0 ? made : 0;
}

int phl_value_from(phl_connection *connection, const void *data, size_t size, phl_value *value)
{
    phl_value_spec spec = {
        .size = sizeof spec, .data = data, .data_size = size, .flags = PHL_CONSTRUCTED};
    int made = phl_value_create(connection, &spec, value);
    return made < 0 ? made : 0;
}

static int lock_with_buffer(phl_value value, uint32_t mode, phl_connection **locked,
                            uint64_t *buffer)
{
    int error = connection_lock_by_handle(value.bits, KIND_VALUE, locked);
    return error < 0 ? error : buffer_acquire(*locked, value, mode, buffer, NULL);
}

int phl_value_get(phl_value value, void *data, size_t size)
{
    if (size && !data)
        return FAIL_NULL("the data");
    AUTO_UNLOCK phl_connection *locked = NULL;
    uint64_t buffer;
    int error = lock_with_buffer(value, PHL_READ, &locked, &buffer);
    if (error < 0)
        return error;
    struct buffer_view view;
    error = buffer_await(locked, buffer, PHL_FOREVER, &view);
    if (error == 0 && view.size != size)
        error = FAIL(-EMSGSIZE, "the value has %zu bytes, and %zu were asked for",
                     (size_t)view.size, size);
    if (error == 0)
        copy(locked, buffer, &view, NULL, data);
    (void)buffer_release(locked, buffer, NULL);
    return error;
}

/*
 * Resizes the buffer to `size`. If it cannot, it releases the buffer: unchanged if the size is
 * fixed, and otherwise as failed, so that the next reader does not take the old bytes for the new.
 */
static int fit(phl_connection *connection, uint64_t buffer, size_t size, struct buffer_view *view)
{
    if (view->offset != VIEW_NO_DATA && view->size == size)
        return 0;
    int error = buffer_resize(connection, buffer, size, view);
    if (error == -EPERM) {
        (void)buffer_release(connection, buffer, NULL);
        return FAIL(-ERANGE, "the value's size is fixed at %zu bytes, and %zu were given",
                    (size_t)view->size, size);
    }
    if (error < 0) {
        Phlwire__Error failure = error_to_wire(error, phl_last_error());
        (void)buffer_release(connection, buffer, &failure);
    }
    return error;
}

int phl_value_set(phl_value value, const void *data, size_t size)
{
    if (size && !data)
        return FAIL_NULL("the data");
    AUTO_UNLOCK phl_connection *locked = NULL;
    uint64_t buffer;
    int error = lock_with_buffer(value, PHL_OVERWRITE, &locked, &buffer);
    if (error < 0)
        return error;
    struct buffer_view view;
    error = buffer_await(locked, buffer, PHL_FOREVER, &view);
    if (error < 0) {
        (void)buffer_release(locked, buffer, NULL);
        return error;
    }
    error = fit(locked, buffer, size, &view);
    if (error < 0)
        return error;
    copy(locked, buffer, &view, data, NULL);
    error = buffer_release(locked, buffer, NULL);
    return error < 0 ? error : connection_check(locked);
}
