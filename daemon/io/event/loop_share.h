/*
 * Shares the event loop's time between users. The loop serves one user's sessions and hosts for
 * about a millisecond, however many they are, and then polls all its descriptors again. An entry
 * that has just become ready goes ahead of those that have been served and have more to do. Only
 * the event loop calls these functions.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum {
    LOOP_SLICE_NS = 1000000
};

/* A session or a host that wants to be served. It starts as all zeros but for the functions. */
struct share_entry {
    /*
     * Does some work, and begins no more after the deadline. Returns whether work is left. If none
     * is, it may free the entry.
     */
    bool (*serve)(struct share_entry *entry, uint64_t deadline);
    void (*queued)(struct share_entry *entry); /* called when it has to wait; may be NULL */
    struct share_list *list;
    TAILQ_ENTRY(share_entry) link;
};

TAILQ_HEAD(share_list, share_entry);

/* One user's share. */
struct loop_share {
    struct event *round;
    struct share_list fresh, served;
    uint64_t spent; /* nanoseconds since the last round began */
};

/* Returns false without memory. */
bool loop_share_init(struct loop_share *share, struct event_base *loop);
void loop_share_deinit(struct loop_share *share);

/* Serves the entry now if the user has time left and no other entry waits. Otherwise queues it. */
void loop_share_serve(struct loop_share *share, struct share_entry *entry);

/* Queues the entry for a later round. One that is queued already keeps its position. */
void loop_share_queue(struct loop_share *share, struct share_entry *entry);

/* Takes the entry out of its queue, if it is in one. */
void loop_share_leave(struct share_entry *entry);
