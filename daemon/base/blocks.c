/* A page fault costs as much as ten jobs, so blocks are cut from chunks of one huge page. */
#include "daemon/base/blocks.h"

#include "daemon/base/total.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>

#define CHUNK_SIZE ((size_t)CHUNK_BLOCKS * BLOCK_SIZE)
#define ALL_VACANT UINT32_MAX

struct block_chunk {
    char *start;
    uint32_t vacant; /* a bit for each block */
    atomic_bool is_huge;
    LIST_ENTRY(block_chunk) link; /* while it has a vacant block */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, block_chunk) roomy;

/* Linux hands out addresses downwards, so by keeping the top, chunks merge into one mapping. */
static char *map_aligned(void)
{
    char *wide =
        mmap(NULL, 2 * CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    size_t above = (uintptr_t)wide % CHUNK_SIZE;
    char *start = wide + CHUNK_SIZE - above;
    munmap(wide, CHUNK_SIZE - above);
    if (above > 0)
        munmap(start + CHUNK_SIZE, above);
    return start;
}

static struct block_chunk *chunk_new(void)
{
    struct block_chunk *chunk = malloc(sizeof *chunk);
    char *start = chunk ? map_aligned() : NULL;
    if (!start) {
        free(chunk);
        return NULL;
    }
    madvise(start, CHUNK_SIZE, MADV_HUGEPAGE);
    *chunk = (struct block_chunk){.start = start, .vacant = ALL_VACANT, .is_huge = true};
    LIST_INSERT_HEAD(&roomy, chunk, link);
    return chunk;
}

struct block block_take(void)
{
    pthread_mutex_lock(&mutex);
    struct block block = {.chunk = LIST_EMPTY(&roomy) ? chunk_new() : LIST_FIRST(&roomy)};
    struct block_chunk *chunk = block.chunk;
    if (chunk) {
        total_add(BLOCK_SIZE);
        block.start = chunk->start + (size_t)__builtin_ctz(chunk->vacant) * BLOCK_SIZE;
        chunk->vacant &= chunk->vacant - 1;
        if (!chunk->vacant)
            LIST_REMOVE(chunk, link);
    }
    pthread_mutex_unlock(&mutex);
    return block;
}

/* Returns true if the chunk is now empty, and so the caller's to free. */
static bool vacate(struct block block)
{
    struct block_chunk *chunk = block.chunk;
    pthread_mutex_lock(&mutex);
    if (!chunk->vacant)
        LIST_INSERT_HEAD(&roomy, chunk, link);
    chunk->vacant |= UINT32_C(1) << ((char *)block.start - chunk->start) / BLOCK_SIZE;
    bool is_empty = chunk->vacant == ALL_VACANT;
    if (is_empty)
        LIST_REMOVE(chunk, link);
    pthread_mutex_unlock(&mutex);
    return is_empty;
}

/*
 * A hole in a huge page lowers the resident size, but frees nothing until the page is split, as
 * MADV_COLD on a part of it does. And khugepaged must not fill the hole again.
 */
static void break_up(struct block block)
{
    madvise(block.chunk->start, CHUNK_SIZE, MADV_NOHUGEPAGE);
    madvise(block.start, BLOCK_SIZE, MADV_COLD);
}

void block_return(struct block block)
{
    struct block_chunk *chunk = block.chunk;
    if (atomic_exchange(&chunk->is_huge, false))
        break_up(block);
    if (madvise(block.start, BLOCK_SIZE, MADV_DONTNEED) < 0)
        memset(block.start, 0, BLOCK_SIZE); /* a trusted plugin has called mlockall() */
    total_subtract(BLOCK_SIZE);
    if (vacate(block)) {
        munmap(chunk->start, CHUNK_SIZE);
        free(chunk);
    }
}
