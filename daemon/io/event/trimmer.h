/*
 * Gives the memory of a past burst back to Linux. Once a second while anything happens, the event
 * loop *trims*: it frees the slabs that have been empty since the trim before, and has the heap
 * release pages. So a steady load keeps its memory, and that of a burst goes back within three
 * seconds. After the last trim no timer is left, and an idle process makes no wake-ups.
 *
 * A trimmer belongs to the event loop, except for trimmer_schedule().
 */
#pragma once

#include <event2/event.h>
#include <stdatomic.h>
#include <stdbool.h>

struct trimmer;

/* Makes the allocators give back unused pages. `all` is set after the last trim. */
typedef void trimmer_release(struct trimmer *trimmer, bool all);

struct trimmer {
    struct event *tick;
    trimmer_release *release_heap;
    struct event *poll_tick; /* NULL without trimmer_add_poll() */
    void (*poll)(struct trimmer *trimmer);
    atomic_bool is_ticking;
    atomic_bool is_requested; /* trimmer_schedule() was called since the last trim ended */
};

/* Returns false without memory. trimmer_deinit() accepts a trimmer that is all zeros. */
bool trimmer_init(struct trimmer *trimmer, struct event_base *loop, trimmer_release *release_heap);
void trimmer_deinit(struct trimmer *trimmer);

/* Makes the trimmer also call `poll` every 20 ms until its last trim. False without memory. */
bool trimmer_add_poll(struct trimmer *trimmer, void (*poll)(struct trimmer *trimmer));

/* From any thread, when memory may have been freed. Trims stop soon after the last call. */
void trimmer_schedule(struct trimmer *trimmer);
