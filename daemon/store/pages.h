/*
 * The pages of a store's memfd. A bit for each says whether it is *held*: allocated for a block,
 * and counted in the store's and the total limit. Pages are allocated with fallocate() as they are
 * handed out, so a full store is an error and never a SIGBUS. A page that exists without its bit is
 * a *stray*, which some process has made by touching a hole.
 *
 * Any thread may call these. A range of bytes stands for all the pages that it touches. Small
 * blocks share pages, so several threads may call pages_hold_shared() for one page. The other calls
 * are for ranges that are the caller's alone. Bits are set under the mutex, so that a sweep never
 * punches out a page that has just been handed out.
 *
 * Long work goes in slices of 2 to 4 MiB. Each system call takes the file's lock or the process's
 * mmap_lock, and the event loop needs both.
 */
#pragma once

#include "daemon/base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pages {
    int fd;
    char *base;
    size_t span;
    unsigned shift; /* of the page size */
    _Atomic uint64_t *bits;
    atomic_size_t held; /* in bytes, with those that are charged and about to be held */
    atomic_bool frozen; /* nothing is punched out or filled any more */
    pthread_mutex_t mutex;
    atomic_uint waiters; /* for the mutex */
};

struct byte_range {
    size_t start, end;
};

/* Makes and maps the memfd. Returns 0 or a negative errno, after which a smaller span may work. */
int pages_init(struct pages *pages, size_t span, size_t page_size);
void pages_deinit(struct pages *pages);

/* The bytes that holding the range would add. */
size_t pages_missing(const struct pages *pages, struct byte_range range);

/* Counts bytes as held, if `held` then stays within `most` and the total within `total_most`. */
MUST_USE struct error *pages_charge(struct pages *pages, size_t size, size_t most,
                                    size_t total_most);

/*
 * Both allocate the missing pages of a range, for which `charged` bytes have been charged, and
 * refund the rest. They return false if Linux has no pages. pages_hold_shared() is for a small
 * block, and leaves the bytes as they are. pages_hold_zeros() zeroes them.
 */
bool pages_hold_shared(struct pages *pages, struct byte_range range, size_t charged);
bool pages_hold_zeros(struct pages *pages, struct byte_range range, size_t charged);

/* Punches out what is held of the range, and refunds it. */
void pages_release(struct pages *pages, struct byte_range range);

/* The bytes that Linux has given to the file, strays included. */
size_t pages_resident(const struct pages *pages);

/* Whether the file has more pages than are held. */
bool pages_have_strays(const struct pages *pages);

/* Punches out the strays in one slice at or after `offset`. Returns where to go on, or `span`. */
size_t pages_sweep(struct pages *pages, size_t offset);
