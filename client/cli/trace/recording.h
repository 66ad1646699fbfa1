/* Tracing the daemon for a time, until Ctrl-C, or while a command runs. */
#pragma once

#include <phalanstery/inspect.h>

#include <stdbool.h>
#include <sys/types.h>

struct recording {
    uint32_t flags;   /* for phl_trace_start() */
    bool owns_stdout; /* so the command's goes to standard error */
    int64_t length;   /* or PHL_FOREVER */
    char **command;   /* or NULL */
    pid_t child;      /* 0 until the command has started */
    int child_fd;
    uint64_t began;   /* on CLOCK_MONOTONIC, before the first step that it has */
    uint64_t elapsed; /* from then until after the last, once it has run */
};

/* Returns an exit code, which ends the recording unless it is 0. */
typedef int page_consumer(const phl_trace_page *page, void *context);

/* All of these return an exit code. `seconds` is the argument of --for, or NULL. */
int recording_parse(struct recording *recording, const char *seconds, char **command);

/* Starts the trace and then the command. */
int recording_start(struct recording *recording, phl_connection *connection);

int recording_run(struct recording *recording, phl_connection *connection, page_consumer *consume,
                  void *context);

/* Waits for the command, if one was started. Returns `code`, or if that is 0 the command's. */
int recording_finish(struct recording *recording, int code);
