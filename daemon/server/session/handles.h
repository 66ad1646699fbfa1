/*
 * What a session's handles stand for. The client picks the numbers, so making a handle needs no
 * reply. The table is under the user's lock, and holds a reference to each thing in it. A handle of
 * an outcome also reports that outcome's end to the client.
 */
#pragma once

#include "daemon/io/file/file.h"
#include "daemon/runtime/job/kernel.h"
#include "daemon/runtime/value/lease.h"
#include "daemon/server/session/channel.h"

enum handle_kind {
    HANDLE_FREE,
    HANDLE_KERNEL,
    HANDLE_VALUE,
    HANDLE_FILE,
    HANDLE_OUTCOME,
    HANDLE_EXTERNAL, /* an outcome that this handle made and may complete */
    HANDLE_BUFFER,
};

struct handle {
    uint64_t bits;
    union {
        uint64_t reserved_by; /* the last request that reserved this free slot */
        const struct kernel *kernel;
        struct value *value;
        struct file *file;
        struct report *report; /* for an outcome, an external or a buffer */
    };
    uint8_t kind;
};

struct handles {
    struct handle *slots;
    size_t capacity, limit;
    uint64_t request;
    struct channel *channel;
    struct budget *budget;
    struct charge charge; /* for the slots */
};

/* A request calls this once. Before it has any effect, it reserves every handle it will make. */
static inline void handles_begin_request(struct handles *handles)
{
    handles->request++;
}

/* Makes sure that the slot for `bits` exists and is free, and keeps it for this request. */
MUST_USE struct error *handles_reserve(struct handles *handles, uint64_t bits);

/* Like handles_reserve() for a request that has no reply: the table may overdraw the budget. */
MUST_USE struct error *handles_reserve_anyway(struct handles *handles, uint64_t bits);

/* Like handles_reserve(), but 0 means that the client wants no handle. */
MUST_USE static inline struct error *handles_reserve_optional(struct handles *handles,
                                                              uint64_t bits)
{
    return bits ? handles_reserve(handles, bits) : NULL;
}

/* These fill a reserved handle, and take over the caller's reference. */
void handles_put_kernel(struct handles *handles, uint64_t bits, const struct kernel *kernel);
void handles_put_value(struct handles *handles, uint64_t bits, struct value *value);
void handles_put_file(struct handles *handles, uint64_t bits, struct file *file);

/*
 * This one also tells the client when the outcome is final. If `bits` is 0, it drops the reference.
 */
void handles_put_outcome(struct handles *handles, uint64_t bits, enum handle_kind kind,
                         struct outcome *outcome);

/* These return NULL for a handle that is stale or of another kind, and no new reference. */
static inline struct handle *handles_find(const struct handles *handles, uint64_t bits)
{
    size_t index = bits & HANDLE_SLOT_MASK;
    struct handle *handle = index < handles->capacity ? &handles->slots[index] : NULL;
    return handle && handle->kind != HANDLE_FREE && handle->bits == bits ? handle : NULL;
}

static inline struct handle *handles_find_kind(const struct handles *handles, uint64_t bits,
                                               enum handle_kind kind)
{
    struct handle *handle = handles_find(handles, bits);
    return handle && handle->kind == kind ? handle : NULL;
}

static inline const struct kernel *handles_kernel(const struct handles *handles, uint64_t bits)
{
    const struct handle *handle = handles_find_kind(handles, bits, HANDLE_KERNEL);
    return handle ? handle->kernel : NULL;
}

static inline struct value *handles_value(const struct handles *handles, uint64_t bits)
{
    const struct handle *handle = handles_find_kind(handles, bits, HANDLE_VALUE);
    return handle ? handle->value : NULL;
}

static inline struct file *handles_file(const struct handles *handles, uint64_t bits)
{
    const struct handle *handle = handles_find_kind(handles, bits, HANDLE_FILE);
    return handle ? handle->file : NULL;
}

/* It also accepts the handle of an external outcome or of a buffer. */
struct outcome *handles_outcome(const struct handles *handles, uint64_t bits);
struct lease *handles_buffer(const struct handles *handles, uint64_t bits);

/* Frees a handle. `used` and `error` are as in the Release request, which `owner` has sent. */
void handle_release(struct handle *handle, const struct owner *owner, bool used,
                    struct error *error);

/* Frees them all, for a client that has gone. */
void handles_deinit(struct handles *handles);
