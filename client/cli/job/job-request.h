/* The job that `submit` or `run` asks for, from its command line to the daemon. */
#pragma once

#include "client/cli/await/await.h"
#include "client/cli/command/command.h"

/* Those of `run`. Those of `submit` begin one later. */
extern const struct flag order_flags[];

/* Checks what needs no daemon. Returns an exit code. */
int order_check(char **operands);

/*
 * Submits the job that order_check() has passed, with these flags added, and returns an exit code.
 * A job that the daemon refuses is reported, and leaves no name or record behind.
 */
int order_place(phl_connection *connection, char **operands, uint32_t flags, struct awaited *job);

bool order_has_timeout(void);
