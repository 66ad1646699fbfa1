#include "daemon/core/fault.h"

#include "daemon/core/limits.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    VIEWERS_MAX = 256 /* a power of two. A named value's fault may meet any number of sessions */
};

static struct fault no_memory = {
    .refs = 1,
    .state = PHL_ERROR,
    .code = -ENOMEM,
    .kernel = "",
    .message = "the daemon ran out of memory while reporting an error",
};

static struct fault plain_cancel = {
    .refs = 1,
    .state = PHL_CANCELED,
    .code = -ECANCELED,
    .kernel = "",
    .message = "canceled",
};

static int negative_errno(int code)
{
    if (code == 0 || code == INT_MIN)
        return -EIO;
    return code < 0 ? code : -code;
}

struct fault *fault_new(int state, int code, phl_id origin, const char *kernel, const char *format,
                        va_list values)
{
    char text[LIMIT_MESSAGE] = "";
    (void)vsnprintf(text, sizeof text, format, values);
    size_t size = strlen(text) + 1;
    struct fault *fault = malloc(sizeof *fault + size);
    if (!fault)
        return fault_ref(state == PHL_CANCELED ? &plain_cancel : &no_memory);
    *fault = (struct fault){
        .refs = 1,
        .state = (uint8_t)state,
        .code = negative_errno(code),
        .origin = origin,
        .kernel = kernel,
        .message = memcpy(fault + 1, text, size),
    };
    return fault;
}

struct fault *fault_with(int state, int code, phl_id origin, const char *kernel, const char *format,
                         ...)
{
    va_list values;
    va_start(values, format);
    struct fault *fault = fault_new(state, code, origin, kernel, format, values);
    va_end(values);
    return fault;
}

/* Whether it stands for many faults that there was no memory for. */
static bool is_stand_in(const struct fault *fault)
{
    return fault == &no_memory || fault == &plain_cancel;
}

struct fault *fault_new_cancel(struct canceler canceler, phl_id origin, const char *kernel,
                               const char *message)
{
    struct fault *fault = fault_with(PHL_CANCELED, -ECANCELED, origin, kernel, "%s", message);
    if (!is_stand_in(fault))
        fault->canceler = canceler;
    return fault;
}

struct fault *fault_ref(struct fault *fault)
{
    if (fault)
        atomic_fetch_add_explicit(&fault->refs, 1, memory_order_relaxed);
    return fault;
}

void fault_unref(struct fault *fault)
{
    if (fault && atomic_fetch_sub_explicit(&fault->refs, 1, memory_order_acq_rel) == 1) {
        struct job *child = atomic_load_explicit(&fault->child, memory_order_relaxed);
        if (child)
            fault->release_child(child);
        free(fault->viewers);
        free(fault);
    }
}

void fault_unref_element(void *fault)
{
    fault_unref(fault);
}

static bool has_viewer(const struct fault *fault, uint64_t owner)
{
    for (uint64_t i = 0; i < fault->viewers_added && i < VIEWERS_MAX; i++)
        if (fault->viewers[i] == owner)
            return true;
    return false;
}

static void add_viewer(struct fault *fault, uint64_t owner)
{
    uint64_t count = fault->viewers_added;
    bool is_full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    if (is_full && count < VIEWERS_MAX) {
        uint64_t *viewers = reallocarray(fault->viewers, count ? 2 * count : 1, sizeof *viewers);
        if (!viewers)
            return;
        fault->viewers = viewers;
    }
    fault->viewers[fault->viewers_added++ % VIEWERS_MAX] = owner;
}

void fault_look(struct fault *fault, uint64_t owner)
{
    /* Seeing one of the faults that a stand-in stands for is not seeing the others. */
    if (!fault || is_stand_in(fault))
        return;
    atomic_store_explicit(&fault->seen, true, memory_order_relaxed);
    lock_take(&fault->lock);
    if (!has_viewer(fault, owner))
        add_viewer(fault, owner);
    lock_drop(&fault->lock);
}

bool fault_was_seen_by(struct fault *fault, uint64_t owner)
{
    lock_take(&fault->lock);
    bool found = has_viewer(fault, owner);
    lock_drop(&fault->lock);
    return found;
}
