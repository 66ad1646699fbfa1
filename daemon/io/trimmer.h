/* Gives the memory of a past burst back to Linux. It belongs to the event loop. */
#pragma once

#include <event2/event.h>
#include <stdatomic.h>
#include <stdbool.h>

struct trimmer {
    struct event *tick;
    void (*release_heap)(
        bool all); /* has malloc() give back unused pages; all after the last trim */
    atomic_bool is_ticking;
    atomic_bool is_stirred; /* since the end of the last trim */
};

/* 0 or -ENOMEM. Deinitialising accepts one that is all zeros. */
int trimmer_init(struct trimmer *trimmer, struct event_base *loop, void (*release_heap)(bool all));
void trimmer_deinit(struct trimmer *trimmer);

/* From any thread: memory may have been freed. It falls silent soon after the last such call. */
void trimmer_stir(struct trimmer *trimmer);
