/*
 * Runs each TEST three times, each on a fresh daemon: with rings, without them, and with its
 * plugins trusted. Afterwards nothing that the test made may be left there, and the daemon must
 * exit with 0.
 *
 * Tests wait without timeouts, which would hide a lost wake-up. When one overruns its deadline
 * the harness kills the daemon, which ends the wait and fails the test.
 *
 * A program takes a pattern, such as 'cancel*', to run only some of its tests. With
 * PHL_TEST_ONCE in the environment it runs each only the first way.
 */
#pragma once

#include "tests/system/daemon.h"
#include "tests/system/plugins/fixture.h"

#include <phalanstery/inspect.h>
#include <phalanstery/plugin.h>

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

/* TEST_WITH takes the daemon's options. TEST has enough workers for a few puppets. */
#define TEST(name) TEST_WITH(name, "--workers=4")
#define TEST_WITH(name, ...)                                                                       \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        static const char *const options[] = {__VA_ARGS__, NULL};                                  \
        add_test(#name, name, options);                                                            \
    }                                                                                              \
    static void name(void)

/* For a program whose tests fence their plugins themselves. It leaves out the third run. */
#define FENCED_ALREADY                                                                             \
    __attribute__((constructor)) static void note_fenced(void)                                     \
    {                                                                                              \
        is_fenced_already = true;                                                                  \
    }

extern bool is_fenced_already;

void add_test(const char *name, void (*body)(void), const char *const *options);

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Names that a test may leave bound. */
#define NAME "a name"
#define OTHER_NAME "another name"

#define DECLARE_KERNEL(name) phl_kernel name;
struct fixture_kernels {
    FIXTURE_KERNELS(DECLARE_KERNEL)
};

extern struct test_daemon server;
extern phl_connection *conn;
extern struct fixture_kernels kernels; /* handles of `conn` */
extern bool with_rings;
extern uint32_t trust; /* the flag to load plugins with: PHL_TRUSTED or 0 */

/* Memory that the test shares with the processes that it starts. */
extern uint64_t *notes;

/* A further connection over the same transport, which the caller closes. */
phl_connection *connect_again(size_t high_water);
int try_to_connect(size_t high_water, phl_connection **connection);

/* Fills in `kernels` from a fixture that `conn` can see. */
void find_fixture_kernels(void);

/* Loads another version of the fixture, fenced in any case, and points `kernels` at it. */
void fence_fixture(void);

/* Replaces `conn` and `kernels`. */
void reconnect(size_t high_water);
void reconnect_with(size_t high_water, uint64_t flags);

/* Stops the daemon, which must give `status`. The connection stays as it is. */
void stop_daemon(int status);

/* Stops the daemon if it runs, starts another with this option, and reconnects. */
void restart_daemon(const char *option);

/* phl_plugin_load() on `conn`, with the hosts' standard error going where the daemon's does. */
int load_plugin(const char *path, uint32_t flags);

/* What the test's daemons, and those hosts, have written to standard error. */
const char *daemon_output(void);

const char *plugin_path(const char *name);

/* A path in the daemon's folder. */
const char *scratch_path(const char *name);

/* Runs `body` in a forked process. A failed assertion aborts that process. */
pid_t start_process(void (*body)(void));

/* The same, with a `conn` and `kernels` of its own. It exits without disconnecting. */
pid_t start_client(void (*body)(void));

/* A client flushes and stops itself. The test waits for that, and lets it go on or kills it. */
void freeze(void);
void await_frozen(pid_t process);
void thaw(pid_t process);
void kill_process(pid_t process);

/* Has the harness call `undo` when the test ends, however it ends. The last one runs first. */
void at_test_end(void (*undo)(void *), void *object);

/* For states that no event announces. The deadline ends the loop, because its calls then fail. */
#define await_condition(condition)                                                                 \
    while (!(condition))                                                                           \
    give_way()
void give_way(void);

/* Compares the int that a call returns, and explains a mismatch. */
#define assert_code(call, expected) check_code(call, expected, #call, __FILE__, __LINE__)
#define assert_ok(call) check_code(call, 0, #call, __FILE__, __LINE__)
void check_code(int actual, int expected, const char *call, const char *file, int line);

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

#ifdef __cplusplus
}
#endif
