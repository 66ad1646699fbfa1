/*
 * The event loop's time is shared between users. It serves one user's sessions and hosts for about
 * a millisecond, however many they are, and then looks at all its descriptors again. One that
 * has just become ready goes ahead of those that have had a turn and want another.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum {
    LOOP_SLICE_NS = 1000000
};

/* A place in line. All zeros but for the functions is in none. */
struct share_entry {
    /* Does some work, and no more after the deadline. Returns whether there is more, and may free
     * the entry if not. */
    bool (*serve)(struct share_entry *entry, uint64_t deadline);
    void (*queued)(struct share_entry *entry); /* it has to wait; may be NULL */
    struct share_list *list;
    TAILQ_ENTRY(share_entry) link;
};

TAILQ_HEAD(share_list, share_entry);

/* Of one user. */
struct loop_share {
    struct event *round;
    struct share_list fresh, served;
    uint64_t spent; /* nanoseconds, since the last round began */
};

/* False without memory. */
bool loop_share_init(struct loop_share *share, struct event_base *loop);
void loop_share_deinit(struct loop_share *share);

/* Serves it now if the user has time left, and otherwise does as loop_share_queue(). */
void loop_share_serve(struct loop_share *share, struct share_entry *entry);

/* Serves it in a later round. It keeps the place that it has. */
void loop_share_queue(struct loop_share *share, struct share_entry *entry);

void loop_share_leave(struct share_entry *entry);
