/* The client that nobody harms. It is under load all the time, and every result must be right. */
#pragma once

#include "tests/faults/board.h"

struct healthy {
    pid_t pid;
    int line; /* a socket to it */
};

void healthy_start(struct healthy *healthy, struct board *board, const char *socket, uint32_t seed);

/* Returns once it has checked whole batches of jobs, trusted and fenced, begun after this call. */
void healthy_prove(const struct healthy *healthy);

void healthy_stop(const struct healthy *healthy);
