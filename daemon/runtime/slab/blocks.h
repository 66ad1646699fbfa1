/*
 * Blocks of memory for the slabs. They come straight from Linux and go back to it when they are
 * freed, and count against the limit "total" in between. Any thread may take and return them.
 */
#pragma once

enum {
    BLOCK_SIZE = 64 << 10, /* whole pages, on every architecture that Debian has */
    CHUNK_BLOCKS = 32,     /* so many blocks make one huge page */
};

struct block {
    void *start; /* NULL if there is no memory */
    struct block_chunk *chunk;
};

/* Returns a block of zeros that is aligned to its size. */
struct block block_take(void);
void block_return(struct block block);
