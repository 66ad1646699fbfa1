/*
 * Outcomes that the event loop finishes: timers, and the readiness of files. Any thread may make
 * one. One that nobody refers to any more is canceled. Both functions return NULL without memory.
 */
#pragma once

#include "daemon/io/file/file.h"
#include "daemon/runtime/outcome/future.h"

enum {
    FILE_WAITS_MOST = 50000
};

struct outcome *wait_for_time(struct io *io, uint64_t nanoseconds, struct provenance from);

/* `events` is PHL_READABLE, PHL_WRITABLE or both. */
struct outcome *wait_for_file(struct file *file, uint32_t events, struct provenance from);

/* What an outcome of PHL_KIND_READINESS waits for, as in "a pipe to be readable". */
const char *wait_words(struct outcome *outcome);
