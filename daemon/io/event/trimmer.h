/* Gives the memory of a past burst back to Linux. It belongs to the event loop. */
#pragma once

#include <event2/event.h>
#include <stdatomic.h>
#include <stdbool.h>

struct trimmer;

/* Has the allocators give back unused pages. `all` is set after the last trim. */
typedef void trimmer_release(struct trimmer *trimmer, bool all);

struct trimmer {
    struct event *tick;
    trimmer_release *release_heap;
    struct event *poll_tick; /* or NULL */
    void (*poll)(struct trimmer *trimmer);
    atomic_bool is_ticking;
    atomic_bool is_stirred; /* since the end of the last trim */
};

/* False without memory. Deinitialising accepts one that is all zeros. */
bool trimmer_init(struct trimmer *trimmer, struct event_base *loop, trimmer_release *release_heap);
void trimmer_deinit(struct trimmer *trimmer);

/* Also has it call `poll` many times a second for as long as it ticks. False without memory. */
bool trimmer_add_poll(struct trimmer *trimmer, void (*poll)(struct trimmer *trimmer));

/* From any thread: memory may have been freed. It falls silent soon after the last such call. */
void trimmer_stir(struct trimmer *trimmer);
