#include "daemon/store/pages.h"

#include "daemon/base/credit_source.h"
#include "daemon/base/total.h"
#include "daemon/store/huge_pages.h"
#include "daemon/store/reclaimer.h"
#include "daemon/store/shared_memory.h"
#include "proto/shared_map.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    WORD_BITS = 64,
    SLICE = HUGE_PAGE,
    /* The most that is filled at once, since huge_pages_fill() does not stop for a freeze. */
    FILL_STRETCH = 128 * HUGE_PAGE,
    ALLOCATE = 0,
    PUNCH = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
};

/* A range of page numbers. */
struct page_run {
    size_t first, end;
};

static size_t bits_size(const struct pages *pages)
{
    return ((pages->span >> pages->shift) / WORD_BITS + 1) * sizeof *pages->bits;
}

int pages_init(struct pages *pages, size_t span, size_t page_size)
{
    *pages = (struct pages){.span = span,
                            .shift = (unsigned)__builtin_ctzll(page_size),
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    void *bits = sparse_map(NULL, bits_size(pages), PROT_READ | PROT_WRITE, -1);
    if (!bits)
        return -errno;
    void *base = NULL;
    pages->fd = shared_memory_new("phalanstery-store", span, &base);
    if (pages->fd < 0) {
        munmap(bits, bits_size(pages));
        return pages->fd;
    }
    pages->bits = bits;
    pages->base = base;
    return 0;
}

void pages_deinit(struct pages *pages)
{
    total_subtract(atomic_load(&pages->held));
    munmap(pages->base, pages->span);
    munmap((void *)pages->bits, bits_size(pages));
    close(pages->fd);
}

/* The bits */

static struct page_run run_of(const struct pages *pages, struct byte_range range)
{
    size_t round_up = ((size_t)1 << pages->shift) - 1;
    return (struct page_run){range.start >> pages->shift, (range.end + round_up) >> pages->shift};
}

/* The bits of the run in the word of its first page. */
static uint64_t first_mask(struct page_run run)
{
    size_t count = MIN(run.end - run.first, WORD_BITS);
    return UINT64_MAX >> (WORD_BITS - count) << run.first % WORD_BITS;
}

static size_t next_word(size_t page)
{
    return (page / WORD_BITS + 1) * WORD_BITS;
}

static uint64_t word_of(const struct pages *pages, size_t page)
{
    return atomic_load_explicit(&pages->bits[page / WORD_BITS], memory_order_acquire);
}

/* The first page of the run whose bit equals `held`, or the run's end. */
static size_t find(const struct pages *pages, struct page_run run, bool held)
{
    for (; run.first < run.end; run.first = next_word(run.first)) {
        uint64_t word = word_of(pages, run.first);
        uint64_t found = (held ? word : ~word) & first_mask(run);
        if (found)
            return run.first / WORD_BITS * WORD_BITS + (size_t)__builtin_ctzll(found);
    }
    return run.end;
}

/* The first stretch of the run whose bits equal `held`, with at most `most` bytes. */
static struct page_run find_run(const struct pages *pages, struct page_run run, bool held,
                                size_t most)
{
    size_t first = find(pages, run, held);
    size_t step = most >> pages->shift;
    size_t end = MIN(run.end, (first / step + 1) * step);
    return (struct page_run){first, find(pages, (struct page_run){first, end}, !held)};
}

size_t pages_missing(const struct pages *pages, struct byte_range range)
{
    size_t count = 0;
    for (struct page_run run = run_of(pages, range); run.first < run.end;
         run.first = next_word(run.first)) {
        uint64_t missing = ~word_of(pages, run.first) & first_mask(run);
        if (unlikely(missing))
            count += (size_t)__builtin_popcountll(missing);
    }
    return count << pages->shift;
}

/* Sets the run's bits. Returns the bytes of the pages that were not held before. */
static size_t mark_held(struct pages *pages, struct page_run run)
{
    size_t count = 0;
    atomic_fetch_add(&pages->waiters, 1);
    pthread_mutex_lock(&pages->mutex);
    atomic_fetch_sub(&pages->waiters, 1);
    for (; run.first < run.end; run.first = next_word(run.first)) {
        uint64_t mask = first_mask(run);
        uint64_t before = atomic_fetch_or(&pages->bits[run.first / WORD_BITS], mask);
        count += (size_t)__builtin_popcountll(~before & mask);
    }
    pthread_mutex_unlock(&pages->mutex);
    return count << pages->shift;
}

static void mark_free(struct pages *pages, struct page_run run)
{
    for (; run.first < run.end; run.first = next_word(run.first))
        atomic_fetch_and(&pages->bits[run.first / WORD_BITS], ~first_mask(run));
}

/* Accounting */

struct error *pages_charge(struct pages *pages, size_t size, size_t most, size_t total_most)
{
    if (!charge_within(&pages->held, size, most))
        return error_store_full(USER_STORE);
    if (charge_within(&total_bytes, size, total_most))
        return NULL;
    atomic_fetch_sub(&pages->held, size);
    return error_store_full(DAEMON_TOTAL);
}

static void refund(struct pages *pages, size_t size)
{
    if (size == 0)
        return;
    total_subtract(size);
    atomic_fetch_sub(&pages->held, size);
    reclaim_note_progress();
}

/* The file */

static bool fallocate_run(struct pages *pages, int mode, struct page_run run)
{
    size_t end = run.end << pages->shift;
    for (size_t at = run.first << pages->shift; at < end;) {
        size_t length = MIN(end - at, SLICE - at % SLICE);
        if (atomic_load(&pages->frozen))
            return false;
        if (fallocate(pages->fd, mode, (off_t)at, (off_t)length) == 0)
            at += length;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool pages_hold_shared(struct pages *pages, struct byte_range range, size_t charged)
{
    struct page_run run = run_of(pages, range);
    refund(pages, charged - mark_held(pages, run));
    return fallocate_run(pages, ALLOCATE, run);
}

static bool fill(struct pages *pages, struct page_run run)
{
    if (!fallocate_run(pages, PUNCH, run)) /* stray pages may not be zeros */
        return false;
    huge_pages_fill(pages->fd, pages->base, run.first << pages->shift,
                    (run.end - run.first) << pages->shift);
    return fallocate_run(pages, ALLOCATE, run);
}

bool pages_hold_zeros(struct pages *pages, struct byte_range range, size_t charged)
{
    bool is_filled = true;
    for (struct page_run rest = run_of(pages, range); is_filled && rest.first < rest.end;) {
        struct page_run hole = find_run(pages, rest, false, FILL_STRETCH);
        memset(pages->base + (rest.first << pages->shift), 0,
               (hole.first - rest.first) << pages->shift);
        charged -= mark_held(pages, hole);
        is_filled = fill(pages, hole);
        rest.first = hole.end;
    }
    refund(pages, charged);
    return is_filled;
}

void pages_release(struct pages *pages, struct byte_range range)
{
    for (struct page_run rest = run_of(pages, range); rest.first < rest.end;) {
        struct page_run run = find_run(pages, rest, true, SLICE);
        if (!fallocate_run(pages, PUNCH, run))
            return;
        mark_free(pages, run);
        refund(pages, (run.end - run.first) << pages->shift);
        rest.first = run.end;
    }
}

size_t pages_resident(const struct pages *pages)
{
    struct stat file;
    return fstat(pages->fd, &file) == 0 ? (size_t)file.st_blocks * DEV_BSIZE : 0;
}

/* A page is charged before it is allocated, and refunded after it is punched out. */
bool pages_have_strays(const struct pages *pages)
{
    size_t held_before = atomic_load(&pages->held);
    size_t resident = pages_resident(pages);
    return resident > held_before && resident > atomic_load(&pages->held);
}

size_t pages_sweep(struct pages *pages, size_t offset)
{
    struct page_run rest = run_of(pages, (struct byte_range){offset, pages->span});
    off_t data = lseek(pages->fd, (off_t)(find(pages, rest, false) << pages->shift), SEEK_DATA);
    if (data < 0 || (size_t)data >= pages->span || atomic_load(&pages->frozen))
        return pages->span;
    rest.first = (size_t)data >> pages->shift;
    while (atomic_load(&pages->waiters) > 0) /* a mutex is not fair to those who sleep on it */
        sched_yield();
    pthread_mutex_lock(&pages->mutex);
    struct page_run strays = find_run(pages, rest, false, SLICE);
    fallocate_run(pages, PUNCH, strays);
    pthread_mutex_unlock(&pages->mutex);
    return strays.end << pages->shift;
}
