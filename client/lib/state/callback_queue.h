/*
 * The callbacks that are ready to run because their outcomes are final, oldest first. It also has
 * the descriptor behind phl_descriptor(), which is readable while there are any.
 */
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

/*
 * Returns the epoll descriptor, or a negative errno. The first call makes it, and the queue keeps
 * it.
 */
int callback_queue_descriptor(struct callback_queue *queue, int socket);

/*
 * Moves the callbacks of an outcome to the end of the queue, in the order in which they were
 * registered. Returns how many there were.
 */
size_t callback_queue_add(struct callback_queue *queue, struct handle *handle);

/* Removes and returns the oldest callback, which the caller frees. NULL if the queue is empty. */
struct callback *callback_queue_take(struct callback_queue *queue);

/* Signals the descriptor again if callbacks are left, for an edge-triggered event loop. */
void callback_queue_signal(struct callback_queue *queue);

/* Frees a list of callbacks without running them. */
void callbacks_free(struct callback *first);
