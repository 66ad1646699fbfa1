/* Helpers for the example programs. On any failure they print a message and exit. */
#ifndef EXAMPLES_SUPPORT_H
#define EXAMPLES_SUPPORT_H

#include <phalanstery/client.h>

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    EXIT_USAGE = 2,
};

/* Prints one line to standard error, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* Complains, and exits with `status`. */
__attribute__((noreturn, format(printf, 2, 3))) void die(int status, const char *format, ...);

/* Passes on what a libphalanstery call returned, unless that is a failure. */
int must(int result);

/* Waits for all the connection's jobs, none of which may fail. */
void finish(phl_connection *connection);

/* Prints to standard output at once. */
__attribute__((format(printf, 1, 2))) void print(const char *format, ...);

/* The decimal number in the argument that the usage line calls `name`. */
uint64_t parse_number(const char *name, const char *text, uint64_t min, uint64_t max);

/* The monotonic clock, which all processes share. */
double seconds(void);

/* A path that starts from the directory of this executable. The caller frees it. */
char *beside_program(const char *relative);

/* Loads the plugin that is built beside this executable. */
void load_kernels(phl_connection *connection, uint32_t flags);

/* As fork(), but the child gets SIGTERM if this process ends first. */
pid_t fork_child(void);

/* Waits until the children have succeeded. The first one that fails ends the others too. */
void join_children(pid_t *children, size_t count);

#ifdef __cplusplus
}
#endif
#endif
