/* The callbacks that are due, in order, and the descriptor that is readable while there are any. */
#pragma once

#include "client/lib/state/handle.h"

struct callback {
    struct callback *next;
    phl_callback *function;
    void *context;
    phl_outcome outcome;
};

struct callback_queue {
    struct callback *first, *last;
    size_t count;
    int signal; /* an eventfd, or -1 until the program asks for a descriptor */
    int epoll;  /* over `signal` and the socket, or -1 */
};

#define CALLBACK_QUEUE_INIT ((struct callback_queue){.signal = -1, .epoll = -1})

/* Returns the descriptor, which the first call makes. */
int callback_queue_descriptor(struct callback_queue *queue, int socket);

/* Makes the callbacks of an outcome due, in the order in which they were registered. Returns how
 * many. */
size_t callback_queue_add(struct callback_queue *queue, struct handle *handle);

/* The oldest, which the caller then owns, or NULL. */
struct callback *callback_queue_take(struct callback_queue *queue);

/* Signals again if any are left, for an event loop that only notices edges. */
void callback_queue_signal(struct callback_queue *queue);

/* Frees a list without running it. */
void callbacks_free(struct callback *first);
