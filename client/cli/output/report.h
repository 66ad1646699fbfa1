/* Reports failures, as a line on standard error and an exit code. */
#pragma once

/* Scripts depend on these numbers. */
enum {
    CODE_SUCCESS = 0,
    CODE_JOB_FAILED = 1,
    CODE_USAGE = 2,
    CODE_JOB_CANCELED = 3,
    CODE_PENDING = 4,
    CODE_NOT_FOUND = 5,
    CODE_DENIED = 6,
    CODE_UNREACHABLE = 7,
    CODE_LIMIT = 8,
    CODE_REFUSED = 9,
};

/* For a program that the command runs, as shells have them. */
enum {
    CODE_NOT_EXECUTABLE = 126,
    CODE_NO_SUCH_PROGRAM = 127,
    CODE_SIGNAL_BASE = 128,
};

/* Prints one line, escaped by text_safe(), and returns `code`. */
__attribute__((format(printf, 2, 3))) int report(int code, const char *format, ...);

/* The exit code for a negative errno of the library's. */
int report_code_of(int error);

/*
 * These print phl_last_error() and return the exit code for that negative errno. For a failure to
 * connect, that is CODE_UNREACHABLE unless permission was denied or a limit reached.
 */
int report_call(int error);
int report_connect(int error);

/* Says that a program could not be executed, for this positive errno, and returns the exit code. */
int report_exec(const char *program, int error);

/* The exit code for a status from waitpid(). */
int report_code_of_status(int status);
