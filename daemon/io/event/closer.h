/*
 * Closes descriptors that a client has sent and that nothing needs. close() can hang, so a helper
 * thread does that. A closer has at most one thread, so a close() that hangs holds up the rest of
 * that closer's descriptors. Only the event loop calls these functions.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

struct fd_batch;

/* An empty closer is all zeros but for `loop`. */
struct closer {
    struct event_base *loop;
    struct fd_batch *closing, *waiting; /* either may be NULL */
};

/* Takes over the descriptor. */
void closer_put(struct closer *closer, int fd);

/*
 * Takes over a client's socket, whose unread bytes may carry descriptors. The peer sees the end of
 * the stream at once.
 */
void closer_put_socket(struct closer *closer, int socket);

/* A full closer still takes descriptors, but the caller should stop whoever sends them. */
bool closer_is_full(const struct closer *closer);

/*
 * Follows helper_threads_end(). Descriptors behind a close() that hangs stay open until the
 * process exits.
 */
void closer_deinit(struct closer *closer);
