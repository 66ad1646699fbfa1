/* A page fault costs as much as ten jobs, so blocks are cut from chunks of one huge page. */
#include "daemon/runtime/slab/blocks.h"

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
#define ALL_FREE UINT32_MAX

struct block_chunk {
    char *start;
    uint32_t free_mask; /* a bit for each block that is free */
    atomic_bool is_huge;
    LIST_ENTRY(block_chunk) link; /* in `partial_chunks`, while it has a free block */
};

/* The mutex guards the list and each chunk's `free_mask`. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, block_chunk) partial_chunks;

/*
 * Maps a chunk that is aligned to its size. Linux hands out addresses downwards, so keeping the top
 * of the wider mapping lets adjacent chunks merge into one.
 */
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
    *chunk = (struct block_chunk){.start = start, .free_mask = ALL_FREE, .is_huge = true};
    LIST_INSERT_HEAD(&partial_chunks, chunk, link);
    return chunk;
}

struct block block_take(void)
{
    pthread_mutex_lock(&mutex);
    struct block block = {.chunk = LIST_EMPTY(&partial_chunks) ? chunk_new()
                                                               : LIST_FIRST(&partial_chunks)};
    struct block_chunk *chunk = block.chunk;
    if (chunk) {
        total_add(BLOCK_SIZE);
        block.start = chunk->start + (size_t)__builtin_ctz(chunk->free_mask) * BLOCK_SIZE;
        chunk->free_mask &= chunk->free_mask - 1;
        if (!chunk->free_mask)
            LIST_REMOVE(chunk, link);
    }
    pthread_mutex_unlock(&mutex);
    return block;
}

/* Marks the block as free. Returns true if its chunk is now empty, and so the caller's to free. */
static bool mark_free(struct block block)
{
    struct block_chunk *chunk = block.chunk;
    pthread_mutex_lock(&mutex);
    if (!chunk->free_mask)
        LIST_INSERT_HEAD(&partial_chunks, chunk, link);
    chunk->free_mask |= UINT32_C(1) << ((char *)block.start - chunk->start) / BLOCK_SIZE;
    bool is_empty = chunk->free_mask == ALL_FREE;
    if (is_empty)
        LIST_REMOVE(chunk, link);
    pthread_mutex_unlock(&mutex);
    return is_empty;
}

/*
 * A hole in a huge page lowers the resident size, but frees nothing until the page is split.
 * MADV_COLD on a part of the page splits it, and MADV_NOHUGEPAGE keeps khugepaged from filling the
 * hole again.
 */
static void split_huge_page(struct block block)
{
    madvise(block.chunk->start, CHUNK_SIZE, MADV_NOHUGEPAGE);
    madvise(block.start, BLOCK_SIZE, MADV_COLD);
}

void block_return(struct block block)
{
    struct block_chunk *chunk = block.chunk;
    if (atomic_exchange(&chunk->is_huge, false))
        split_huge_page(block);
    if (madvise(block.start, BLOCK_SIZE, MADV_DONTNEED) < 0)
        memset(block.start, 0, BLOCK_SIZE); /* a trusted plugin has called mlockall() */
    total_subtract(BLOCK_SIZE);
    if (mark_free(block)) {
        munmap(chunk->start, CHUNK_SIZE);
        free(chunk);
    }
}
