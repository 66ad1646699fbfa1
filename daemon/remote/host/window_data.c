#include "daemon/remote/host/window_data.h"

#include "daemon/store/shared_memory.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    ADDRESS_SHARE = 64 /* the records of one host take at most one such share of `ulimit -v` */
};

int window_init(struct window *window)
{
    TAILQ_INIT(&window->early);
    TAILQ_INIT(&window->batched);
    TAILQ_INIT(&window->waiting);
    window->batch_size = 1;
    window->records_used = RECORD_FIRST;
    window->records_size = MIN(RECORDS_SIZE, shared_memory_most(ADDRESS_SHARE)) / RECORD_UNIT;
    return shared_memory_new("phalanstery-records", (size_t)window->records_size * RECORD_UNIT,
                             (void **)&window->records);
}

void window_deinit(struct window *window)
{
    for (uint32_t i = 0; i < window->slot_count; i++)
        free(window->slots[i]);
    free(window->slots);
    if (window->records)
        munmap(window->records, (size_t)window->records_size * RECORD_UNIT);
}
