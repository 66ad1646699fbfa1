/* A loop's buffers. Each function that returns a phl_step returns PHL_DONE, or fails the job. */
#pragma once

#include "daemon/runtime/loop/run.h"

/* Fills in all operands but the output, and counts the elements. */
phl_step operands_read(struct run *run, phl_job *job);

/* Gives the output room for `count` elements. */
phl_step operands_make_output(struct run *run, phl_job *job, size_t count, size_t size,
                              size_t alignment);

/* Makes the scratch value: a zeroed slot for each `block_length` elements, and at least one. */
phl_step operands_make_slots(struct run *run, phl_job *job, size_t block_length, size_t slot_size);

/* The largest power of two, or 1, that is at most total / 128 and 4 √total. */
size_t block_length_for(size_t total);
