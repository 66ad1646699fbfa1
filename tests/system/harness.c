#include "tests/system/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEADLINE_SECONDS = 120,
    GRACE_SECONDS = 10,
    MAX_TESTS = 64,
    NOTES_SIZE = 4096,
};

struct test {
    void (*body)(void);
    const char *const *options;
};

struct undo {
    void (*function)(void *);
    void *object;
    struct undo *next;
};

struct test_daemon server;
phl_connection *conn;
struct fixture_kernels kernels;
bool with_rings;
bool is_fenced_already;
uint32_t trust;
uint64_t *notes;

static struct CMUnitTest table[MAX_TESTS];
static size_t test_count;
static struct undo *undos;
static int output; /* the standard error of the daemon and of hosts */
static volatile sig_atomic_t overdue;

void check_code(int actual, int expected, const char *call, const char *file, int line)
{
    if (actual == expected)
        return;
    print_error("%s gave %d (%s), not %d (%s). The last error was: %s\n", call, actual,
                actual < 0 ? strerrorname_np(-actual) : "no error", expected,
                expected < 0 ? strerrorname_np(-expected) : "no error", phl_last_error());
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" lacks \"%s\"\n", text ? text : "(null)", part);
    _fail(file, line);
}

void give_way(void)
{
    assert_false(overdue);
    usleep(200);
}

void at_test_end(void (*undo)(void *), void *object)
{
    struct undo *entry = malloc(sizeof *entry);
    *entry = (struct undo){undo, object, undos};
    undos = entry;
}

const char *plugin_path(const char *name)
{
    static char path[PATH_MAX];
    char relative[128];
    snprintf(relative, sizeof relative, "tests/system/plugins/.libs/%s.so", name);
    return test_build_path(path, relative);
}

const char *scratch_path(const char *name)
{
    char *path;
    assert_true(asprintf(&path, "%s/%s", server.folder, name) > 0);
    at_test_end(free, path);
    return path;
}

const char *daemon_output(void)
{
    static char text[1 << 18];
    ssize_t size = pread(output, text, sizeof text - 1, 0);
    text[size < 0 ? 0 : size] = '\0';
    return text;
}

static int connect_with(size_t high_water, uint64_t flags, phl_connection **connection)
{
    const phl_connect_spec spec = {sizeof spec, server.socket, high_water,
                                   flags | (with_rings ? 0 : PHL_SOCKET_ONLY)};
    return phl_connect_with(&spec, connection);
}

int try_to_connect(size_t high_water, phl_connection **connection)
{
    return connect_with(high_water, 0, connection);
}

phl_connection *connect_again(size_t high_water)
{
    phl_connection *connection = NULL;
    assert_ok(try_to_connect(high_water, &connection));
    return connection;
}

static void disconnect(void)
{
    phl_disconnect(conn);
    conn = NULL;
}

#define FIND_KERNEL(name) assert_ok(phl_kernel_find(conn, "fixture." #name, &kernels.name));

void find_fixture_kernels(void)
{
    FIXTURE_KERNELS(FIND_KERNEL)
}

void fence_fixture(void)
{
    assert_ok(load_plugin(plugin_path("fixture"), 0));
    find_fixture_kernels();
}

void reconnect(size_t high_water)
{
    reconnect_with(high_water, 0);
}

void reconnect_with(size_t high_water, uint64_t flags)
{
    disconnect();
    assert_ok(connect_with(high_water, flags, &conn));
    assert_ok(load_plugin(plugin_path("fixture"), trust));
    find_fixture_kernels();
}

/* While it is captured, the processes that this one starts write to `output`. */
static int capture_stderr(void)
{
    int own = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(output, STDERR_FILENO);
    return own;
}

static void restore_stderr(int own)
{
    dup2(own, STDERR_FILENO);
    close(own);
}

int load_plugin(const char *path, uint32_t flags)
{
    int own = capture_stderr();
    int error = phl_plugin_load(conn, path, flags);
    restore_stderr(own);
    return error;
}

static void start_daemon(const char *const *options)
{
    int own = capture_stderr();
    int error = test_daemon_start(&server, options);
    restore_stderr(own);
    assert_ok(error);
    reconnect(0);
}

void stop_daemon(int status)
{
    assert_code(test_daemon_stop(&server), status);
}

void restart_daemon(const char *option)
{
    if (server.pid)
        stop_daemon(0);
    start_daemon((const char *const[]){option, NULL});
}

/* Other processes */

static void end_process(void *object)
{
    pid_t process = (pid_t)(intptr_t)object;
    if (waitpid(process, NULL, WNOHANG) == 0) {
        kill(process, SIGKILL);
        test_process_wait(process);
    }
}

static pid_t start(void (*body)(void), bool as_client)
{
    pid_t process = test_process_fork();
    assert_true(process >= 0);
    if (process) {
        at_test_end(end_process, (void *)(intptr_t)process);
        return process;
    }
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    if (as_client) {
        conn = NULL;
        reconnect(0);
    }
    body();
    _exit(0);
}

pid_t start_process(void (*body)(void))
{
    return start(body, false);
}

pid_t start_client(void (*body)(void))
{
    return start(body, true);
}

void freeze(void)
{
    assert_ok(phl_flush(conn));
    raise(SIGSTOP);
}

void await_frozen(pid_t process)
{
    int status = 0;
    assert_int_equal(waitpid(process, &status, WUNTRACED), process);
    assert_true(WIFSTOPPED(status));
}

void thaw(pid_t process)
{
    assert_ok(kill(process, SIGCONT));
}

void kill_process(pid_t process)
{
    assert_ok(kill(process, SIGKILL));
    assert_code(test_process_wait(process), 128 + SIGKILL);
}

/* Running a test */

/* The handler is reset on entry, so the second alarm ends a program that is still stuck. */
static void on_deadline(int signal)
{
    static const char message[] = "The test overran its deadline.\n";
    (void)signal;
    overdue = write(STDERR_FILENO, message, sizeof message - 1) != 0;
    if (server.pid > 0)
        kill(server.pid, SIGKILL);
    alarm(GRACE_SECONDS);
}

static void set_deadline(void)
{
    overdue = false;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_deadline, .sa_flags = SA_RESETHAND},
              NULL);
    alarm(DEADLINE_SECONDS);
}

static void begin_test(void **state)
{
    const struct test *test = *state;
    set_deadline();
    memset(notes, 0, NOTES_SIZE);
    output = memfd_create("output", MFD_CLOEXEC);
    fcntl(output, F_SETFL, O_APPEND);
    start_daemon(test->options);
    test->body();
}

/* Describes what the daemon holds for anyone but `conn`, which is "" if there is nothing. */
static int list_leftovers(char *text, size_t size)
{
    phl_status *now;
    phl_value_unlink(conn, NAME);
    phl_value_unlink(conn, OTHER_NAME);
    int error = phl_flush(conn);
    if (error || (error = phl_status_get(conn, &now)))
        return error;
    *text = '\0';
    if (now->sessions != 1 || now->jobs_unfinished || now->values || now->store_bytes)
        snprintf(text, size, "Left over: %ju sessions, %ju jobs, %ju values and %ju bytes.\n",
                 (uintmax_t)now->sessions - 1, (uintmax_t)now->jobs_unfinished,
                 (uintmax_t)now->values, (uintmax_t)now->store_bytes);
    phl_status_free(now);
    return 0;
}

static bool daemon_empties(void)
{
    char leftovers[128] = "";
    int error = try_to_connect(0, &conn);
    while (!error && !(error = list_leftovers(leftovers, sizeof leftovers)) && *leftovers)
        usleep(200);
    if (error)
        print_error("%s%s\n", leftovers, phl_last_error());
    disconnect();
    return !error;
}

static int end_test(void **state)
{
    (void)state;
    while (undos) {
        struct undo *entry = undos;
        undos = entry->next;
        entry->function(entry->object);
        free(entry);
    }
    disconnect();
    bool empty = !server.pid || daemon_empties();
    int status = server.pid ? test_daemon_stop(&server) : 0;
    alarm(0);
    fputs(daemon_output(), stderr);
    close(output);
    if (status)
        print_error("The daemon ended with %d.\n", status);
    return empty && !status && !overdue ? 0 : -1;
}

void add_test(const char *name, void (*body)(void), const char *const *options)
{
    static struct test tests[MAX_TESTS];
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count] = (struct test){body, options};
    table[test_count] = (struct CMUnitTest){name, begin_test, NULL, end_test, &tests[test_count]};
    test_count++;
}

static int run_tests_over(const char *transport, bool rings, uint32_t plugin_flags)
{
    with_rings = rings;
    trust = plugin_flags;
    print_message("Over %s:\n", transport);
    return _cmocka_run_group_tests(transport, table, test_count, NULL, NULL);
}

int main(int argc, char **argv)
{
    notes = mmap(NULL, NOTES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (notes == MAP_FAILED)
        return EXIT_FAILURE;
    unsetenv("PHALANSTERY_TRANSPORT");
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failures = run_tests_over("rings", true, 0);
    if (!getenv("PHL_TEST_ONCE")) {
        failures += run_tests_over("the socket", false, 0);
        if (!is_fenced_already)
            failures += run_tests_over("rings, with plugins trusted", true, PHL_TRUSTED);
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
