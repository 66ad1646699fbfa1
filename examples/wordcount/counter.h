/* One client of wordcount. It reads files into the store and has the daemon count them. */
#ifndef WORDCOUNT_COUNTER_H
#define WORDCOUNT_COUNTER_H

#include <phalanstery/client.h>

enum {
    COUNTER_SLOTS = 4,
};

struct counter {
    phl_connection *connection;
    phl_kernel count;
    phl_kernel add;
    phl_value total;
    struct slot {
        phl_value text;
        phl_value counts;
    } slots[COUNTER_SLOTS]; /* chunks take these in turn, which bounds the memory */
    size_t chunks;
};

void counter_init(struct counter *counter, const char *total_name);
void counter_add_file(struct counter *counter, const char *path);

/* Returns once all that was read is in the total. */
void counter_deinit(struct counter *counter);

#endif
