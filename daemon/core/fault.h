/* An error or a cancel. One fault is shared by every outcome and epoch that it reaches. */
#pragma once

#include <phalanstery/job.h>

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>

struct fault {
    atomic_size_t refs;
    atomic_bool seen; /* a client or a kernel has looked at it */
    uint8_t state;    /* PHL_ERROR or PHL_CANCELED */
    bool is_slip;     /* see slip.h; a copy in another process does not say */
    int code;
    phl_id origin;
    const char *kernel; /* lasts as long as the process */
    const char *message;
};

/* Why a request is turned down. A code of 0 means that it is not. */
struct refusal {
    int code;
    const char *why;
};

#define ACCEPTED ((struct refusal){0, NULL})
#define REFUSED(errno_value, text) ((struct refusal){-(errno_value), text})
#define REFUSED_FOR_MEMORY REFUSED(ENOMEM, "the daemon is out of memory")

/* Never fails: without memory it returns a shared fault of that state which says so. */
struct fault *fault_new(int state, int code, phl_id origin, const char *kernel, const char *format,
                        va_list values) __attribute__((format(printf, 5, 0)));

struct fault *fault_with(int state, int code, phl_id origin, const char *kernel, const char *format,
                         ...) __attribute__((format(printf, 5, 6)));

/* Both accept NULL. */
struct fault *fault_ref(struct fault *fault);
void fault_unref(struct fault *fault);

void fault_look(struct fault *fault);

/* Whether `later` takes the place of `first`, which may be NULL: an error beats a cancel. */
static inline bool fault_beats(const struct fault *later, const struct fault *first)
{
    return later && (!first || (first->state == PHL_CANCELED && later->state == PHL_ERROR));
}
