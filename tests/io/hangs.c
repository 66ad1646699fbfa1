/* File systems that do not answer. This is built twice, the second time with io_uring forbidden. */
#include "tests/io/files.h"
#include "tests/io/fuse.h"

#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Transfers run in the daemon either way. */
FENCED_ALREADY

enum {
    MANY = 300,   /* more than a ring takes, or any pool has threads */
    AT_ONCE = 4,  /* as many as run side by side on any machine */
    SYSTEMS = 12, /* more than a user gets rings for */
    GUEST = 60001,
};

static void assert_other_transfers_work(void)
{
    phl_value value = new_blank();
    struct pair regular = new_regular("text", 4);
    struct pair outlet = new_outlet();
    READ(regular.file, 0, PHL_TO_END, value);
    assert_done(WRITE(outlet.file, PHL_HERE, value));
    assert_string_equal(drain(outlet, 4), "text");
    assert_done(WRITE(regular.file, 4, value));
    assert_string_equal(contents_of(regular), "texttext");
}

static void transfer_as_a_guest(void)
{
    assert_ok(setgroups(0, NULL) | setresgid(GUEST, GUEST, GUEST) | setresuid(GUEST, GUEST, GUEST));
    assert_ok(prctl(PR_SET_PDEATHSIG, SIGKILL)); /* the change has cleared it */
    conn = connect_again(0);
    assert_other_transfers_work();
}

TEST_WITH(a_hung_file_system_delays_only_its_own_transfers, "--workers=1", "--blocking-threads=1",
          "--socket-mode=666")
{
    static phl_outcome reads[MANY];
    static phl_value values[MANY];
    struct hung_system *system = hung_system_new(false);
    phl_file file = give(hung_system_open(system, 0));
    for (size_t i = 0; i < MANY; i++)
        reads[i] = READ(file, (int64_t)i, 1, values[i] = new_blank());
    hung_system_await(system, AT_ONCE);

    assert_other_transfers_work();
    assert_done(RUN(blocking_nop));
    assert_ok(chmod(server.folder, 0755));
    assert_ok(test_process_wait(start_process(transfer_as_a_guest)));

    assert_pending(combine(phl_any, reads, MANY));
    hung_system_resume(system);
    for (size_t i = 0; i < MANY; i++)
        assert_text(values[i], ((char[]){HUNG_BYTE, 0}));
}

/* In one ring, Linux would let writes wait for those whose inodes hash alike. */
TEST(hung_writes_to_many_files_delay_no_other_write)
{
    struct hung_system *system = hung_system_new(false);
    phl_value text = new_text("text");
    for (unsigned i = 0; i < 64; i++)
        WRITE(give(hung_system_open(system, i)), 0, text);
    hung_system_await(system, 1);
    for (unsigned i = 0; i < 16; i++)
        assert_other_transfers_work();
    hung_system_resume(system);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST(many_hung_file_systems_take_few_threads_and_leave_room_for_one_more)
{
    struct hung_system *systems[SYSTEMS];
    for (size_t i = 0; i < SYSTEMS; i++) {
        systems[i] = hung_system_new(false);
        phl_file file = give(hung_system_open(systems[i], 0));
        for (size_t j = 0; j < 10; j++)
            READ(file, 0, 1, new_blank());
        hung_system_await(systems[i], 1);
    }
    assert_in_range(count_threads("transfer"), SYSTEMS, 8 * 8 + SYSTEMS - 8);
    assert_in_range(count_descriptors("io_uring"), 0, 8);
    assert_other_transfers_work();
    for (size_t i = 0; i < SYSTEMS; i++)
        hung_system_resume(systems[i]);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST(a_write_fails_if_o_append_was_set_while_it_was_under_way)
{
    struct hung_system *system = hung_system_new(false);
    int fd = hung_system_open(system, 0);
    phl_outcome write = WRITE(give(dup(fd)), 0, new_text("text"));
    hung_system_await(system, 1);
    assert_ok(fcntl(fd, F_SETFL, O_APPEND));
    hung_system_resume(system);
    assert_fails(write, -EINVAL);
    close(fd);
}

TEST(hung_transfers_at_the_position_delay_no_other_file_system)
{
    struct hung_system *system = hung_system_new(false);
    for (unsigned i = 0; i < 16; i++)
        READ(give(hung_system_open(system, i)), PHL_HERE, 1, new_blank());
    hung_system_await(system, AT_ONCE);
    assert_other_transfers_work();
    assert_done(WRITE(new_regular("", 0).file, PHL_HERE, new_text("text")));
    hung_system_resume(system);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST(a_transfer_that_waits_behind_hung_ones_can_be_canceled)
{
    struct hung_system *system = hung_system_new(false);
    phl_file file = give(hung_system_open(system, 0));
    for (size_t i = 0; i < MANY; i++)
        READ(file, 0, 1, new_blank());
    await_condition(count_outcomes(PHL_KIND_IO) == MANY);
    phl_outcome last = READ(file, 0, PHL_TO_END, new_blank());
    await_condition(count_outcomes(PHL_KIND_IO) == MANY + 1);
    assert_code(phl_cancel(last), PHL_AFTER_START);
    assert_done(stop_of(last));
    hung_system_resume(system);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

static void *splice_into(void *context)
{
    const int *fds = context;
    (void)!splice(fds[0], NULL, fds[1], NULL, 1, 0);
    return NULL;
}

/* The splice holds the pipe's lock while it waits, and the last close of an end needs that. */
TEST(closing_a_pipe_that_a_hung_file_system_feeds_holds_up_nothing)
{
    struct hung_system *system = hung_system_new(true);
    pthread_t thread;
    int ends[2];
    assert_ok(pipe2(ends, O_CLOEXEC));
    int fds[] = {hung_system_open(system, 0), ends[1]};
    phl_file inlet = give(ends[0]);
    (void)signal(SIGPIPE, SIG_IGN);
    assert_ok(pthread_create(&thread, NULL, splice_into, fds));
    hung_system_await(system, 1);
    assert_ok(phl_file_free(inlet));
    await_condition(limit_named("files").used == 0);
    assert_other_transfers_work();
    hung_system_resume(system);
    assert_ok(pthread_join(thread, NULL));
    close(fds[0]);
    close(fds[1]);
}

/* Where a cancel reaches the read there is nothing to give up, and that is as good. */
TEST(the_daemon_stops_in_order_beside_a_hung_transfer)
{
    if (!with_rings)
        return;
    struct hung_system *system = hung_system_new(true);
    phl_value value = new_blank();
    READ(give(hung_system_open(system, 0)), 0, 1, value);
    RUN(echo, READS(value));
    hung_system_await(system, 1);
    stop_daemon(0);
    restart_daemon("--workers=1");
}
