/* The job that `submit` or `run` asks for: its options, their checks, and submitting it. */
#pragma once

#include "client/cli/await/await.h"
#include "client/cli/command/command.h"

/* The options of `run`. Those of `submit` are the same without the first. */
extern const struct flag job_request_flags[];

/* Parses the options and checks all that needs no daemon. Returns an exit code. */
int job_request_check(char **operands);

/*
 * Submits the job that job_request_check() has passed, with these flags added, and returns an exit
 * code. A job that the daemon refuses is reported, and leaves no name or record behind.
 */
int job_request_submit(phl_connection *connection, char **operands, uint32_t flags,
                       struct awaited *job);

bool job_request_has_timeout(void);
