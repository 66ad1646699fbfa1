/*
 * Where the bytes of a read land. A value whose size is free grows as they come, and in the end has
 * the size that was read.
 *
 * A resize may be bulk work. So the calls that lead to one only plan it, and landing_do_work()
 * follows each of them while the landing `has_work`.
 */
#pragma once

#include "daemon/runtime/value/buffer.h"

enum {
    LANDING_SPARE = 256
};

struct landing {
    struct buffer *buffer;
    size_t wanted; /* SIZE_MAX for all there is */
    size_t filled;
    /*
     * LANDING_SPARE bytes of the caller's. A full value grows only once bytes have come here: a
     * file mostly ends where guessed.
     */
    char *spare;

    bool has_work;
    bool has_ended;
    size_t needed, extra; /* the size to have, and how many more bytes if the store allows */
    size_t spare_count;   /* bytes that are still to move from the spare room */
};

/* `guess` is how many bytes will probably come. */
MUST_USE struct error *landing_begin(struct landing *landing, struct buffer *buffer, size_t wanted,
                                     size_t guess);

/* A better guess, of all the bytes from the start. The value grows as far as the store allows. */
void landing_expect(struct landing *landing, size_t guess);

/* How many bytes the spare room should be asked for next: 0 while the value has room. */
size_t landing_spare_size(const struct landing *landing);

/* So many bytes have come, in the value or in the spare room. */
void landing_add(struct landing *landing, size_t count);

void landing_end(struct landing *landing);

/* In bytes, as for bulk work. */
size_t landing_work_size(const struct landing *landing);

MUST_USE struct error *landing_do_work(struct landing *landing);
