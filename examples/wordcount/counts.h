/* What wordcount and its kernels agree on. */
#ifndef WORDCOUNT_COUNTS_H
#define WORDCOUNT_COUNTS_H

#include <stdint.h>

struct counts {
    uint64_t lines;
    uint64_t words;
    uint64_t bytes;
};

/* The arguments of wordcount.count. */
struct chunk {
    uint32_t length;  /* how much of the buffer is filled */
    uint8_t previous; /* the byte before the chunk, or a space at the start of a file */
};

#endif
