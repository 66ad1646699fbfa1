/* Blocks of memory that come straight from Linux, and go back to it when they are freed. */
#pragma once

enum {
    BLOCK_SIZE = 64 << 10, /* whole pages, on every architecture that Debian has */
    CHUNK_BLOCKS = 32,     /* make one huge page */
};

struct block {
    void *start; /* NULL if there is no memory */
    struct block_chunk *chunk;
};

/* From any thread. A block is aligned to its size, and is all zeros. */
struct block block_take(void);
void block_return(struct block block);
