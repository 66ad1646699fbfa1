#include "daemon/core/fault.h"

#include "daemon/core/limits.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

struct fault *fault_ref(struct fault *fault)
{
    if (fault)
        atomic_fetch_add_explicit(&fault->refs, 1, memory_order_relaxed);
    return fault;
}

void fault_unref(struct fault *fault)
{
    if (fault && atomic_fetch_sub_explicit(&fault->refs, 1, memory_order_acq_rel) == 1)
        free(fault);
}

void fault_look(struct fault *fault)
{
    /* That one stands for many errors, and seeing one is not seeing the others. */
    if (fault && fault != &no_memory)
        atomic_store_explicit(&fault->seen, true, memory_order_relaxed);
}
