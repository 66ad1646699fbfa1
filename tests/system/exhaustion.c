/* A daemon that runs out of descriptors or memory fails that request, and goes on. */
#include "tests/system/shorthand.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    ATTEMPTS = 64
};

/* Returns the old one. */
static rlim_t set_daemon_limit(int resource, rlim_t limit)
{
    struct rlimit old;
    assert_ok(prlimit(server.pid, resource, NULL, &old));
    assert_ok(prlimit(server.pid, resource, &(struct rlimit){limit, old.rlim_max}, NULL));
    return old.rlim_cur;
}

static rlim_t lowest_free_descriptor(void)
{
    char path[64];
    char target;
    for (int fd = 0;; fd++) {
        snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)server.pid, fd);
        if (readlink(path, &target, 1) < 0)
            return (rlim_t)fd;
    }
}

/* A session takes several, so each of its steps gets to be the one that fails. */
TEST(a_client_is_told_that_there_is_no_descriptor_for_it)
{
    rlim_t first = lowest_free_descriptor();
    rlim_t usual = set_daemon_limit(RLIMIT_NOFILE, first);
    phl_connection *other;
    int error;
    for (rlim_t limit = first; (error = try_to_connect(0, &other)) < 0;) {
        assert_code(error, -EMFILE);
        assert_in_range(limit, first, first + 8);
        assert_done(RUN(nop));
        await_condition(status()->sessions == 1);
        set_daemon_limit(RLIMIT_NOFILE, ++limit);
    }
    phl_disconnect(other);
    set_daemon_limit(RLIMIT_NOFILE, usual);
}

TEST(a_plugin_is_refused_when_there_is_no_descriptor_for_it)
{
    rlim_t first = lowest_free_descriptor();
    rlim_t usual = set_daemon_limit(RLIMIT_NOFILE, first);
    int error;
    for (rlim_t limit = first; (error = phl_plugin_load(conn, plugin_path("edition1"), trust));) {
        assert_code(error, -EMFILE);
        assert_in_range(limit, first, first + 16);
        await_condition(lowest_free_descriptor() <= first); /* another thread closes the file */
        set_daemon_limit(RLIMIT_NOFILE, ++limit);
    }
    assert_true(set_daemon_limit(RLIMIT_NOFILE, usual) > first);
}

TEST(one_user_cannot_take_the_last_descriptors)
{
    rlim_t limit = lowest_free_descriptor() + ATTEMPTS;
    set_daemon_limit(RLIMIT_NOFILE, limit);
    phl_connection *others[ATTEMPTS];
    size_t count = 0;
    int error;
    while ((error = try_to_connect(0, &others[count])) == 0)
        assert_in_range(++count, 1, ATTEMPTS - 1);
    assert_code(error, -EMFILE);
    assert_contains(phl_last_error(), "for other users");
    while (count > 0)
        phl_disconnect(others[--count]);
    await_condition(status()->sessions == 1);
}

/* Memory */

/* The daemon still has what its allocator has mapped. */
static rlim_t stop_growth(void)
{
    if (SANITIZED)
        skip(); /* their allocators abort instead */
    return set_daemon_limit(RLIMIT_DATA, 4096);
}

/* The frames are small, so that each is decoded in memory that the last one gave back. */
TEST(a_request_fails_without_memory)
{
    const size_t count = 1000;
    phl_outcome *members = scratch_memory(count * sizeof *members);
    phl_outcome gate = new_gate();
    for (size_t i = 0; i < count; i++)
        members[i] = gate;
    phl_outcome first = combine(phl_all, members, count);
    rlim_t usual = stop_growth();
    phl_outcome all;
    int error = 0;
    for (int i = 0; !error; i++) {
        assert_in_range(i, 0, 256 * ATTEMPTS);
        error = phl_all(conn, members, count, &all);
    }
    assert_code(error, -ENOMEM);
    set_daemon_limit(RLIMIT_DATA, usual);
    open_gate(gate);
    assert_done(first);
}

TEST(a_large_job_fails_without_memory_and_marks_its_epochs)
{
    if (!trust)
        skip(); /* its state is the host's to allocate */
    phl_value x = new_text("x");
    phl_outcome gate = new_gate();
    phl_outcome first = RUN(count_steps, PHL_AFTER(gate));
    assert_pending(first);
    rlim_t usual = stop_growth();
    phl_outcome job = first;
    for (int i = 0; state_of(job) == PHL_PENDING; i++) {
        assert_in_range(i, 0, 16 * ATTEMPTS);
        job = RUN(count_steps, WRITES(x), PHL_AFTER(gate));
    }
    assert_fails(job, -ENOMEM);
    set_daemon_limit(RLIMIT_DATA, usual);
    open_gate(gate);
    assert_done(first);
    assert_text(x, "ENOMEM");
}

static void submit_until_the_session_ends(void)
{
    phl_outcome gate = new_gate();
    freeze();
    int error;
    while ((error = phl_submit(conn, PHL_JOB(kernels.nop, PHL_AFTER(gate)), NULL)) == 0)
        continue;
    assert_code(error, -ECONNRESET);
    assert_contains(phl_last_error(), "memory");
}

/* With no memory to hold its place, going on without it would let stale bytes pass as new. */
TEST(a_job_that_cannot_even_fail_ends_its_own_session_alone)
{
    phl_value x = new_text("x");
    pid_t other = start_client(submit_until_the_session_ends);
    await_frozen(other);
    rlim_t usual = stop_growth();
    thaw(other);
    assert_ok(test_process_wait(other));
    set_daemon_limit(RLIMIT_DATA, usual);
    assert_done(RUN(append, TEXT("y"), WRITES(x)));
    assert_text(x, "xy");
}
