/* What wordcount and its kernels agree on. */
#ifndef WORDCOUNT_COUNTS_H
#define WORDCOUNT_COUNTS_H

#include <stdint.h>

struct counts {
    uint64_t lines;
    uint64_t words;
    uint64_t bytes;
};

struct total {
    struct counts counts;
    uint64_t unread_files;
};

/* The counts of one piece of text, and what is needed to join two pieces. All zeros is no text. */
struct tally {
    struct counts counts;
    uint8_t starts_in_word;
    uint8_t ends_in_word;
};

#endif
