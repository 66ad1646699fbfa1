/* One client of wordcount. It has the daemon read files into the store and count them. */
#ifndef WORDCOUNT_COUNTER_H
#define WORDCOUNT_COUNTER_H

#include <phalanstery/client.h>

#include <stdbool.h>
#include <string.h>

enum {
    COUNTER_SLOTS = 4,
};

struct counter {
    phl_connection *connection;
    phl_kernel count;
    phl_kernel append;
    phl_kernel settle;
    phl_value file_tally;
    phl_value total;
    struct slot {
        phl_value text;
        phl_value tally;
        phl_outcome read;
    } slots[COUNTER_SLOTS]; /* pieces take these in turn, which bounds the memory */
    size_t pieces;
};

static inline bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

void counter_init(struct counter *counter, const char *total_name);

/* A file that cannot be read gets a complaint, and is noted in the total. */
void counter_add_file(struct counter *counter, const char *path);

/* Returns once all that was read is in the total. */
void counter_deinit(struct counter *counter);

#endif
