/* The ring by itself, for what no client can bring about at will. */
#include "daemon/io/file/uring.h"
#include "daemon/io/event/event_loop.h"
#include "daemon/io/file/io.h"
#include "daemon/io/file/queue_threads.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 60 /* only a hang takes this long */
};

static struct io io;
static struct io_queue *queue;
static atomic_int cancels;

/* Stands before liburing's, and makes the first cancel miss. */
int io_uring_submit(struct io_uring *ring)
{
    for (unsigned at = ring->sq.sqe_head; at != ring->sq.sqe_tail; at++) {
        struct io_uring_sqe *entry = &ring->sq.sqes[at & ring->sq.ring_mask];
        if (entry->opcode == IORING_OP_ASYNC_CANCEL && cancels++ == 0)
            entry->addr = 0;
    }
    int (*submit)(struct io_uring *);
    *(void **)&submit = dlsym(RTLD_NEXT, "io_uring_submit");
    return submit(ring);
}

static struct outcome *start_read(int fd)
{
    static char byte;
    static const struct iovec piece = {&byte, 1};
    struct io_op op = {.fd = fd, .stream = true, .offset = -1, .pieces = &piece, .piece_count = 1};
    return io_queue_start(queue, &op, (struct future_spec){0});
}

static bool has_stopped(struct outcome *outcome)
{
    return outcome_word(outcome) & OUTCOME_STOPPED;
}

static void read_the_end(int fd)
{
    struct outcome *read = start_read(fd);
    assert_non_null(read);
    while (!has_stopped(read))
        event_base_loop(io.loop, EVLOOP_ONCE);
    assert_int_equal(io_op_result(read), 0);
    outcome_unref(read);
}

static void a_cancel_that_missed_is_repeated_in_a_busy_ring(void **state)
{
    (void)state;
    struct uring *trial = uring_new();
    if (!trial)
        skip();
    uring_free(trial);
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    struct outcome *stuck = start_read(ends[0]);
    int empty = open("/dev/null", O_RDONLY | O_CLOEXEC);
    read_the_end(empty); /* so the read before it is in the kernel */
    outcome_cancel(stuck, "to see it miss");
    defer_run();
    while (!has_stopped(stuck))
        read_the_end(empty);
    assert_true(cancels >= 2);
    assert_true(io_op_result(stuck) == -ECANCELED || io_op_result(stuck) == -EINTR);
    outcome_unref(stuck);
    close(empty);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancel_that_missed_is_repeated_in_a_busy_ring),
    };
    struct executor idle = {0};
    struct event_base *loop = event_loop_new(NULL);
    alarm(PATIENCE_SECONDS);
    if (!loop)
        return 1;
    io_init(&io, loop, &idle);
    queue = io_queue_ref(&io, 0, 0, IO_QUEUE_STREAMS);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    io_queue_unref(queue);
    io_deinit(&io);
    event_base_free(loop);
    return failures;
}
