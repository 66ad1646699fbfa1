/* The library in a program that has closed descriptors 0, 1 or 2. */
#include "tests/system/shorthand.h"

#include <phalanstery/io.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

FENCED_ALREADY

enum {
    ALL_THREE = 7,
    ROUNDS = 200,
};

static unsigned gaps; /* a bit for each descriptor that the program closes */
static atomic_bool is_over;

static void make_gaps(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (gaps & 1U << fd)
            close(fd);
}

static void assert_gaps_stay(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        assert_true(!(gaps & 1U << fd) || fcntl(fd, F_GETFD) < 0);
}

static void use_connection(void)
{
    phl_file file;
    assert_true(phl_descriptor(conn) > STDERR_FILENO);
    assert_ok(phl_plugin_load(conn, plugin_path("fixture"), 0));
    find_fixture_kernels();
    assert_result(RUN(echo, TEXT("text")), "text");
    assert_text(new_text("stored"), "stored");
    assert_gaps_stay();
    assert_code(phl_file_from(conn, __builtin_ctz(gaps), &file), -EBADF);
}

static void close_and_connect(void)
{
    make_gaps();
    conn = connect_again(0);
    use_connection();
}

static void connect_and_close(void)
{
    conn = connect_again(0);
    make_gaps();
    use_connection();
}

TEST(the_library_keeps_nothing_at_a_closed_standard_descriptor)
{
    static const unsigned cases[] = {1, 2, 4, ALL_THREE};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        gaps = cases[i];
        assert_ok(test_process_wait(start_process(close_and_connect)));
    }
    assert_ok(test_process_wait(start_process(connect_and_close)));
}

/* Returns non-NULL if a write has reached anything. TSan would take write() for a race. */
static void *print_for_ever(void *unused)
{
    while (!is_over)
        if (syscall(SYS_write, STDOUT_FILENO, "a message\n", 10) >= 0)
            return &gaps;
    return unused;
}

static void connect_beside_a_printer(void)
{
    pthread_t printer;
    void *has_printed;
    make_gaps();
    assert_ok(pthread_create(&printer, NULL, print_for_ever, NULL));
    for (int round = 0; round < ROUNDS; round++) {
        phl_connection *connection = connect_again(0);
        assert_true(phl_descriptor(connection) > STDERR_FILENO);
        phl_disconnect(connection);
    }
    is_over = true;
    assert_ok(pthread_join(printer, &has_printed));
    assert_null(has_printed);
}

TEST(what_another_thread_prints_meanwhile_reaches_nothing)
{
    gaps = 1U << STDOUT_FILENO;
    assert_ok(test_process_wait(start_process(connect_beside_a_printer)));
}

static void connect_with_room_only_in_the_gaps(void)
{
    struct rlimit before;
    phl_connection *connection;
    make_gaps();
    assert_ok(getrlimit(RLIMIT_NOFILE, &before));
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){STDERR_FILENO + 1, before.rlim_max}));
    assert_code(try_to_connect(0, &connection), -EMFILE);
    assert_ok(setrlimit(RLIMIT_NOFILE, &before));
    assert_gaps_stay();
}

TEST(a_shortage_of_other_descriptors_is_an_error)
{
    gaps = ALL_THREE;
    assert_ok(test_process_wait(start_process(connect_with_room_only_in_the_gaps)));
}
