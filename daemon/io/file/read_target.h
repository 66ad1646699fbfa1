/*
 * The value that a read puts its bytes into. Unless its size is fixed, it grows as they come, and
 * in the end has the size that was read.
 *
 * A resize may be bulk work, so the functions here only plan it. If `has_work` is set after any of
 * them, the caller must call read_target_do_work() next.
 */
#pragma once

#include "daemon/runtime/value/buffer.h"

enum {
    READ_TARGET_SPARE = 256
};

struct read_target {
    struct buffer *buffer;
    size_t wanted; /* how many bytes to read, or SIZE_MAX for all there are */
    size_t filled;
    /*
     * READ_TARGET_SPARE bytes of the caller's, which take the next read when the value is full. The
     * value grows only once bytes have come here, since a file mostly ends where it was guessed to.
     */
    char *spare;

    bool has_work;
    bool has_ended;
    size_t needed, extra; /* the planned size, and how much to add if the store allows */
    size_t spare_count;   /* bytes in `spare` that are still to be copied to the value */
};

/* `guess` is how many bytes will probably come. It fails if a fixed size is not `wanted`. */
MUST_USE struct error *read_target_begin(struct read_target *target, struct buffer *buffer,
                                         size_t wanted, size_t guess);

/* Takes a better guess at the total. The value grows towards that as far as the store allows. */
void read_target_expect(struct read_target *target, size_t guess);

/* How many bytes to read into `spare` next. It is 0 while the value has room. */
size_t read_target_spare_size(const struct read_target *target);

/* Notes that so many bytes have been read, into the value or into `spare`. */
void read_target_add(struct read_target *target, size_t count);

/* Cuts the value to what was read, or zeroes the rest if its size is fixed. */
void read_target_end(struct read_target *target);

/* The cost of the planned work in bytes, for bulk_do(). */
size_t read_target_work_size(const struct read_target *target);

MUST_USE struct error *read_target_do_work(struct read_target *target);
