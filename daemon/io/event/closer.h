/*
 * Closes what a client has sent and nothing needs, away from the event loop, to which all calls
 * here belong. A bin has one thread at most, so a close() that hangs holds up the rest of that bin.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

struct rubbish;

/* All zeros but for `loop` is an empty bin. */
struct closer {
    struct event_base *loop;
    struct rubbish *closing, *waiting; /* or NULL */
};

/* Both take over the descriptor. */
void closer_put(struct closer *closer, int fd);

/* For a client's socket, whose unread bytes may carry descriptors. The peer sees its end at once.
 */
void closer_put_socket(struct closer *closer, int socket);

/* It still takes more, but whoever fills it should be stopped. */
bool closer_is_full(const struct closer *closer);

/* After helper_threads_end(). What waits behind a close() that hangs is left to the end of the
 * process. */
void closer_deinit(struct closer *closer);
