/*
 * Records a trace of the daemon for a time, until Ctrl-C, or while a command runs. `trace` and
 * `graph` use it. Every function returns an exit code.
 */
#pragma once

#include <phalanstery/inspect.h>

#include <stdbool.h>
#include <sys/types.h>

struct recording {
    uint32_t flags;   /* for phl_trace_start() */
    bool owns_stdout; /* so the command's output goes to standard error */
    int64_t length;   /* or PHL_FOREVER */
    char **command;   /* or NULL */
    pid_t child;      /* 0 until the command has started */
    int child_fd;
    uint64_t began;   /* on CLOCK_MONOTONIC, before the first step that it has */
    uint64_t elapsed; /* from then until after the last, once it has run */
};

/* Returns an exit code, which ends the recording unless it is 0. */
typedef int page_consumer(const phl_trace_page *page, void *context);

/* Sets up a recording. `seconds` is the argument of --for, or NULL. `command` may be empty. */
int recording_parse(struct recording *recording, const char *seconds, char **command);

/* Starts the trace and then the command. */
int recording_start(struct recording *recording, phl_connection *connection);

/* Passes each page of the trace to `consume` until the recording ends, and stops the trace. */
int recording_run(struct recording *recording, phl_connection *connection, page_consumer *consume,
                  void *context);

/* Waits for the command, if one was started. Returns `code`, or if that is 0 the command's. */
int recording_finish(struct recording *recording, int code);
