#include "daemon/base/error.h"

#include "daemon/base/limits.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    VIEWERS_MAX = 256 /* a power of two. Any number of sessions may see a named value's error */
};

static struct error no_memory = {
    .refs = 1,
    .state = PHL_ERROR,
    .code = -ENOMEM,
    .kernel = "",
    .message = "the daemon is out of memory",
};

static struct error plain_cancel = {
    .refs = 1,
    .state = PHL_CANCELED,
    .code = -ECANCELED,
    .kernel = "",
    .message = "canceled",
};

static struct error store_full = {
    .refs = 1,
    .state = PHL_ERROR,
    .code = -ENOSPC,
    .kernel = "",
    .message = "the store is full: the limit \"store\" leaves no room",
};

static struct error total_full = {
    .refs = 1,
    .state = PHL_ERROR,
    .code = -ENOSPC,
    .kernel = "",
    .message = "the store is full: the limit \"total\" leaves no room",
};

static int negative_errno(int code)
{
    if (code == 0 || code == INT_MIN)
        return -EIO;
    return code < 0 ? code : -code;
}

struct error *error_newv_at(int state, int code, phl_id origin, const char *kernel,
                            const char *format, va_list values)
{
    char text[LIMIT_MESSAGE] = "";
    (void)vsnprintf(text, sizeof text, format, values);
    size_t size = strlen(text) + 1;
    struct error *error = malloc(sizeof *error + size);
    if (!error)
        return error_ref(state == PHL_CANCELED ? &plain_cancel : &no_memory);
    *error = (struct error){
        .refs = 1,
        .state = (uint8_t)state,
        .code = negative_errno(code),
        .origin = origin,
        .kernel = kernel,
        .message = memcpy(error + 1, text, size),
    };
    return error;
}

struct error *error_new_at(int state, int code, phl_id origin, const char *kernel,
                           const char *format, ...)
{
    va_list values;
    va_start(values, format);
    struct error *error = error_newv_at(state, code, origin, kernel, format, values);
    va_end(values);
    return error;
}

/* Whether it is a static error that is returned in place of one that there was no memory for. */
static bool is_fallback(const struct error *error)
{
    return error == &no_memory || error == &plain_cancel;
}

COLD_PATH struct error *error_new(int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    struct error *error = error_newv_at(PHL_ERROR, code, 0, "", format, values);
    va_end(values);
    return error;
}

COLD_PATH struct error *error_from_errno(int code, const char *format, ...)
{
    char text[LIMIT_MESSAGE] = "";
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return error_new(code, "%s: %s", text, errno_text(code));
}

COLD_PATH struct error *error_from_code(int code)
{
    return error_new(code, "%s", errno_text(code));
}

COLD_PATH struct error *error_store_full(enum limit limit)
{
    struct error *error = limit == DAEMON_TOTAL ? &total_full : &store_full;
    error_ref(error);
    return error;
}

bool error_is_of_total(const struct error *error)
{
    return error == &total_full;
}

COLD_PATH struct error *error_no_memory(void)
{
    error_ref(&no_memory);
    return &no_memory;
}

COLD_PATH struct error *error_at_limit(enum limit limit)
{
    return error_new(-ENOBUFS, "%s is reached", limit_describe(limit, limit_of(limit)));
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    char text[LIMIT_MESSAGE] = "";
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    struct error *longer = error_new(error->code, "%s%s", text, error->message);
    error_unref(error);
    return longer;
}

int error_into_code(struct error *error)
{
    if (likely(!error))
        return 0;
    int code = error->code;
    error_unref(error);
    return code;
}

struct error *error_new_cancel(struct canceler canceler, phl_id origin, const char *kernel,
                               const char *message)
{
    struct error *error = error_new_at(PHL_CANCELED, -ECANCELED, origin, kernel, "%s", message);
    if (!is_fallback(error))
        error->canceler = canceler;
    return error;
}

struct error *error_ref(struct error *error)
{
    if (error)
        atomic_fetch_add_explicit(&error->refs, 1, memory_order_relaxed);
    return error;
}

void error_unref(struct error *error)
{
    if (error && atomic_fetch_sub_explicit(&error->refs, 1, memory_order_acq_rel) == 1) {
        void *child = atomic_load_explicit(&error->child, memory_order_relaxed);
        if (child)
            error->release_child(child);
        free(error->viewers);
        free(error);
    }
}

void error_unref_element(void *error)
{
    error_unref(error);
}

static bool has_viewer(const struct error *error, uint64_t owner)
{
    for (uint64_t i = 0; i < error->viewers_added && i < VIEWERS_MAX; i++)
        if (error->viewers[i] == owner)
            return true;
    return false;
}

static void add_viewer(struct error *error, uint64_t owner)
{
    uint64_t count = error->viewers_added;
    bool is_full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    if (is_full && count < VIEWERS_MAX) {
        uint64_t *viewers = reallocarray(error->viewers, count ? 2 * count : 1, sizeof *viewers);
        if (!viewers)
            return;
        error->viewers = viewers;
    }
    error->viewers[error->viewers_added++ % VIEWERS_MAX] = owner;
}

void error_mark_seen(struct error *error, uint64_t owner)
{
    /* Unrelated failures share a fallback, so having seen one says nothing about the others. */
    if (!error || is_fallback(error))
        return;
    atomic_store_explicit(&error->seen, true, memory_order_relaxed);
    lock_take(&error->lock);
    if (!has_viewer(error, owner))
        add_viewer(error, owner);
    lock_drop(&error->lock);
}

bool error_was_seen_by(struct error *error, uint64_t owner)
{
    lock_take(&error->lock);
    bool found = has_viewer(error, owner);
    lock_drop(&error->lock);
    return found;
}

const char *errno_text(int code)
{
    const char *text = strerrordesc_np(-negative_errno(code));
    return text ? text : "unknown error";
}
