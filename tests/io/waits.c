/* Timers, readiness, and the life of a file's handle. */
#include "tests/io/files.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define HOUR PHL_MS(3600000)

static phl_outcome timer(int64_t delay)
{
    phl_outcome outcome;
    assert_ok(phl_timer(conn, delay, &outcome));
    return outcome;
}

static phl_outcome ready(phl_file file, uint32_t events)
{
    phl_outcome outcome;
    assert_ok(phl_ready(file, events, &outcome));
    return outcome;
}

static void note_state(phl_outcome outcome, int state, void *context)
{
    (void)outcome;
    *(int *)context = state;
}

TEST(a_timer_is_an_outcome_like_any_other)
{
    uint64_t start = time_on(CLOCK_MONOTONIC);
    assert_done(RUN(nop, PHL_AFTER(timer(PHL_MS(5)))));
    assert_true(time_on(CLOCK_MONOTONIC) - start >= PHL_MS(5));
    assert_done(ALL(timer(0), timer(1)));

    phl_outcome far = timer(INT64_MAX);
    assert_int_equal(number_of(ANY(far, timer(0))), 1);
    assert_int_equal(info_of(far)->kind, PHL_KIND_TIMER);
    phl_outcome job = RUN(nop, PHL_AFTER(far));
    assert_code(phl_cancel(far), PHL_BEFORE_START);
    assert_canceled(job);

    int state = PHL_PENDING;
    phl_outcome near = timer(PHL_MS(1));
    assert_ok(phl_notify(near, note_state, &state));
    assert_ok(phl_outcome_free(near));
    assert_code(phl_dispatch(conn, PHL_FOREVER), 1);
    assert_int_equal(state, PHL_DONE);
    assert_code(phl_timer(conn, PHL_FOREVER, &near), -EINVAL);
}

TEST(readiness_tells_what_the_file_is_ready_for)
{
    struct pair socket = new_socket();
    phl_outcome readable = ready(socket.file, PHL_READABLE);
    assert_int_equal(number_of(ready(socket.file, PHL_READABLE | PHL_WRITABLE)), PHL_WRITABLE);
    assert_pending(readable);
    assert_string_equal(info_of(readable)->label, "a socket to be readable");
    phl_outcome job = RUN(nop, PHL_AFTER(readable));
    feed(socket, "x");
    assert_done(job);
    assert_int_equal(number_of(readable), PHL_READABLE);

    struct pair inlet = new_inlet();
    phl_outcome unwanted = ready(inlet.file, PHL_READABLE);
    phl_outcome end = ready(inlet.file, PHL_READABLE);
    assert_code(phl_cancel(unwanted), PHL_BEFORE_START);
    hang_up(inlet);
    assert_int_equal(number_of(end), PHL_READABLE);
    assert_canceled(unwanted);
    assert_code(phl_ready(inlet.file, PHL_WRITABLE, &end), -EBADF);
    assert_code(phl_ready(inlet.file, 0, &end), -EINVAL);
    assert_code(phl_ready(inlet.file, 4, &end), -EINVAL);

    assert_int_equal(number_of(ready(new_regular("", 0).file, PHL_WRITABLE)), PHL_WRITABLE);
    assert_done(ready(give(open("/dev/null", O_RDONLY)), PHL_READABLE));
}

TEST(waits_that_nobody_refers_to_are_freed_with_their_file)
{
    struct pair socket = new_socket();
    phl_outcome waits[] = {timer(HOUR), ready(socket.file, PHL_READABLE)};
    phl_outcome either = ANY(waits[0], waits[1]);
    assert_ok(phl_file_free(socket.file));
    assert_ok(phl_outcome_free(waits[0]));
    assert_ok(phl_outcome_free(waits[1]));
    assert_pending(either);
    assert_int_equal(count_outcomes(PHL_KIND_TIMER) + count_outcomes(PHL_KIND_READINESS), 2);
    assert_ok(phl_outcome_free(either));
    assert_string_equal(drain(socket, 1), "");
    assert_int_equal(count_outcomes(PHL_KIND_TIMER) + count_outcomes(PHL_KIND_READINESS), 0);
}

TEST_WITH(ten_thousand_sleeping_jobs_hold_no_worker, "--workers=1")
{
    size_t count = with_rings && trust ? 10000 : 100;
    uint32_t milliseconds = 3600000;
    phl_kernel sleep;
    reconnect(4 * count);
    assert_ok(phl_kernel_find(conn, "std.sleep", &sleep));
    struct pair inlet = new_inlet();
    phl_outcome readable = ready(inlet.file, PHL_READABLE);
    for (size_t i = 0; i < count; i++) {
        assert_ok(phl_submit(conn, PHL_JOB(sleep, PHL_ARGS(milliseconds)), NULL));
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop, PHL_AFTER(readable)), NULL));
    }
    await_condition(count_outcomes(PHL_KIND_TIMER) == count);
    assert_result(RUN(echo, TEXT("meanwhile")), "meanwhile");
    feed(inlet, "x");
    await_condition(status()->jobs_unfinished == count);
}

static int refusal_of_descriptor(int fd)
{
    phl_file file;
    assert_true(fd >= 0);
    int code = phl_file_from(conn, fd, &file);
    close(fd);
    return code;
}

TEST(what_is_no_file_or_no_transfer_is_refused)
{
    phl_file file;
    assert_code(phl_file_from(conn, -1, &file), -EBADF);
    assert_code(refusal_of_descriptor(open("/", O_RDONLY)), -EISDIR);
    assert_code(refusal_of_descriptor(open("/dev/null", O_PATH)), -EBADF);
    assert_code(refusal_of_descriptor(eventfd(0, 0)), -EINVAL);
    assert_contains(phl_last_error(), "no regular file, pipe, socket or device");

    int ends[2];
    assert_ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    file = give(ends[0]);
    phl_value value = new_blank();
    assert_done(ready(file, PHL_WRITABLE));
    assert_fails(READ(file, PHL_HERE, 1, value), -ESOCKTNOSUPPORT);
    close(ends[1]);

    assert_code(phl_file_read(file, -2, 1, value, NULL, NULL), -EINVAL);
    assert_code(phl_file_read_some(file, 0, value, NULL, NULL), -EINVAL);
    assert_code(phl_file_write(file, 0, value, PHL_JOB(kernels.nop), NULL), -EINVAL);
    assert_code(phl_file_write(file, 0, (phl_value){0}, NULL, NULL), -ESTALE);
    assert_code(phl_submit(conn, PHL_JOB((phl_kernel){file.bits}), NULL), -ESTALE);
    assert_ok(phl_file_free(file));
    assert_code(phl_file_write(file, 0, value, NULL, NULL), -ESTALE);
    assert_code(phl_file_free(file), -ESTALE);
    assert_ok(phl_file_free((phl_file){0}));
}

static int null_device(void)
{
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

TEST_WITH(a_file_counts_against_the_limit_while_it_is_used, "--limit=files=2")
{
    phl_file idle = give(null_device());
    struct pair inlet = new_inlet();
    phl_outcome read = READ(inlet.file, PHL_HERE, 1, new_blank());
    assert_ok(phl_file_free(inlet.file));
    assert_int_equal(limit_named("files").used, 2);
    assert_code(refusal_of_descriptor(null_device()), -EMFILE);
    assert_contains(phl_last_error(), "the limit \"files\" of 2 open files per user");
    feed(inlet, "x");
    assert_done(read);
    await_condition(limit_named("files").used == 1);
    assert_ok(refusal_of_descriptor(null_device()));
    assert_ok(phl_file_free(idle));
    assert_ok(refusal_of_descriptor(null_device()));
}

TEST(files_leave_descriptors_for_new_sessions)
{
    enum {
        DESCRIPTORS = 64
    };
    assert_ok(prlimit(server.pid, RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}, NULL));
    int code;
    while ((code = refusal_of_descriptor(null_device())) == 0)
        continue;
    assert_code(code, -EMFILE);
    assert_contains(phl_last_error(), "keeps its last descriptors");
    assert_in_range(limit_named("files").used, 8, DESCRIPTORS / 4 * 3);
    phl_disconnect(connect_again(0));
}

/* The last close() of this socket waits for an hour, or until the peer has read. */
TEST(a_close_that_hangs_holds_up_neither_requests_nor_the_stop)
{
    static const char bytes[1 << 16];
    int ends[2];
    connect_to_self(ends);
    while (send(ends[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    struct linger linger = {true, 3600};
    assert_ok(setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &linger, sizeof linger));
    assert_ok(phl_file_free(give(ends[0])));
    await_condition(count_threads("file") == 1);
    assert_done(timer(0));
    assert_done(READ(new_regular("a", 1).file, 0, 1, new_blank()));
    assert_int_equal(count_threads("file"), 1);
    if (with_rings && trust)
        stop_daemon(0);
    close(ends[1]);
}

static void become_a_guest(void)
{
    enum {
        GUEST = 60001
    };
    if (setgroups(0, NULL) < 0 || setresgid(GUEST, GUEST, GUEST) < 0 ||
        setresuid(GUEST, GUEST, GUEST) < 0)
        _exit(1);
    assert_ok(prctl(PR_SET_PDEATHSIG, SIGKILL)); /* the change has cleared it */
}

static void use_files_as_a_guest(void)
{
    become_a_guest();
    conn = connect_again(0);
    phl_value value = new_blank();
    struct pair regular = new_regular("mine", 4);
    struct pair outlet = new_outlet();
    int ends[2];
    connect_to_self(ends);
    READ(regular.file, 0, PHL_TO_END, value);
    assert_done(WRITE(outlet.file, PHL_HERE, value));
    assert_string_equal(drain(outlet, 4), "mine");
    assert_done(WRITE(give(ends[0]), PHL_HERE, value));
    assert_done(WRITE(give(open("/dev/null", O_WRONLY)), PHL_HERE, value));

    assert_code(refusal_of_descriptor(open("/proc/self/stat", O_RDONLY)), -EPERM);
    assert_fails(WRITE(new_socket().file, PHL_HERE, value), -EPERM);
    assert_ok(fchmod(regular.fd, S_ISUID | 0600));
    assert_fails(WRITE(give(dup(regular.fd)), 0, value), -EPERM);
}

TEST_WITH(other_users_cannot_borrow_the_daemons_identity, "--workers=1", "--socket-mode=666")
{
    if (test_process_wait(start_process(become_a_guest)) != 0) {
        print_message("This test changes its user id, which takes root.\n");
        skip();
    }
    assert_ok(chmod(server.folder, 0755));
    assert_ok(test_process_wait(start_process(use_files_as_a_guest)));
}
