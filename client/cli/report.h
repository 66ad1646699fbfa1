/* How the command fails: a sentence on standard error, and an exit code. */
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

/* Prints one line, as text_safe() has it, and returns `code`. */
__attribute__((format(printf, 2, 3))) int report(int code, const char *format, ...);

/* The exit code for a negative errno of the library's. */
int report_code_of(int error);

/* Both print phl_last_error() and return the exit code for that negative errno. */
int report_call(int error);
int report_connect(int error);
