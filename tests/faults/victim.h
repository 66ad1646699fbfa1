/* A client that keeps much going on, so that it leaves much behind when it falls. */
#pragma once

#include "tests/faults/client.h"

/* Works until it is killed, and carries out the orders of its seat in between. */
__attribute__((noreturn)) void victim_run(struct board *board, struct seat *seat,
                                          const char *socket, uint32_t seed);
