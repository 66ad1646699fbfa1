/* What the daemon takes from the machine: time while it is idle, and memory. */
#include "tests/system/remote.h"

#include <glob.h>
#include <time.h>
#include <unistd.h>

/* An idle daemon */

static uint64_t context_switches_in(const char *path)
{
    static const char label[] = "ctxt_switches:";
    char line[256];
    uint64_t count = 0;
    FILE *file = fopen(path, "re");
    if (!file) {
        /* A helper thread has ended since the listing. Its time stays on the process's clock. */
        assert_true(errno == ENOENT || errno == ESRCH);
        return 0;
    }
    while (fgets(line, sizeof line, file)) {
        const char *found = strstr(line, label);
        count += found ? strtoull(found + strlen(label), NULL, 10) : 0;
    }
    fclose(file);
    return count;
}

/* Grows whenever a thread of the daemon wakes up or spins. */
static uint64_t activity(void)
{
    char pattern[64];
    glob_t threads;
    clockid_t clock;
    assert_ok(clock_getcpuclockid(server.pid, &clock));
    uint64_t sum = time_on(clock);
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/status", (int)server.pid);
    assert_ok(glob(pattern, 0, NULL, &threads));
    for (size_t i = 0; i < threads.gl_pathc; i++)
        sum += context_switches_in(threads.gl_pathv[i]);
    globfree(&threads);
    return sum;
}

/* Only time can show that nothing happens. It is long enough to catch a tick of one second. */
static bool stays_quiet(void)
{
    uint64_t before = activity();
    for (int slice = 0; slice < 22; slice++) {
        usleep(50000);
        if (activity() != before)
            return false;
    }
    return true;
}

static void await_quiet(void)
{
    await_condition(stays_quiet());
}

TEST(an_idle_daemon_makes_no_wake_ups)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* its runtime has a thread that ticks */
#endif
    phl_value x = new_zeros(1 << 20);
    assert_done(RUN(fibonacci, NUMBER(15), PHL_TIMEOUT(PHL_MS(500000))));
    assert_ok(phl_value_free(copy_of(x)));
    RUN(nop, WRITES(x), PHL_AFTER(new_gate()));
    RUN(claim, USES(x, PHL_READ | PHL_LAZY), PHL_TIMEOUT(PHL_MS(500000)));
    await_quiet();
    assert_done(RUN(nop));
}

/* Memory */

enum {
    SLACK = 8 << 20 /* for the ring, the slabs that stay, and those of the remembered jobs */
};

static size_t backlog(void)
{
    return with_rings && trust ? 1000000 : 100000;
}

static size_t resident_bytes(void)
{
    char path[64];
    char line[128] = "";
    snprintf(path, sizeof path, "/proc/%d/statm", (int)server.pid);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtoull(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static size_t resident_bytes_after(size_t jobs, phl_value value)
{
    const phl_access access = phl_write(value);
    for (size_t i = 0; i < jobs; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop, PHL_ACCESS_AT(&access, i % 2)), NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    return resident_bytes();
}

/* The slack is for a backlog that first reaches the high-water mark in the second run. */
TEST_WITH(ten_times_the_jobs_take_no_more_memory, "--workers=2")
{
    if (SANITIZED)
        skip(); /* they hold freed memory back */
    size_t jobs = with_rings && trust ? 1000000 : 30000;
    phl_value x = new_text("x");
    size_t before = resident_bytes_after(jobs, x);
    assert_in_range(resident_bytes_after(9 * jobs, x), 0, before + (5 << 20));
}

TEST_WITH(a_pending_job_takes_less_than_400_bytes, "--workers=2")
{
    if (SANITIZED)
        skip();
    phl_value x = new_zeros(sizeof(uint64_t));
    phl_buffer held = hold(x, PHL_WRITE, NULL);
    size_t before = resident_bytes();
    for (uint64_t i = 0; i < backlog(); i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.increment, PHL_ARGS(i), WRITES(x)), NULL));
    assert_int_equal(status()->jobs_unfinished, backlog());
    size_t each = (resident_bytes() - before) / backlog();
    print_message("%zu bytes for each of %zu jobs\n", each, backlog());
    assert_in_range(each, 1, 399);

    uint64_t count;
    assert_ok(phl_buffer_release(held));
    assert_ok(phl_value_get(x, &count, sizeof count));
    assert_int_equal(count, backlog());
}

/* These tests mostly wait, and how jobs arrive makes no difference to them. */
static void skip_unless_first_way(void)
{
    if (SANITIZED || !with_rings || !trust)
        skip();
}

/* Returns the size to come back to. Large arguments are in memory from malloc(). */
static size_t submit_backlog(phl_kernel kernel, size_t count, size_t size, phl_outcome after)
{
    const void *args = scratch_memory(size + 1);
    size_t before = resident_bytes();
    for (size_t i = 0; i < count; i++)
        assert_ok(
            phl_submit(conn, PHL_JOB(kernel, PHL_ARGS_AT(args, size), PHL_AFTER(after)), NULL));
    assert_int_equal(status()->jobs_unfinished, count + 1);
    assert_true(resident_bytes() > before + 3 * SLACK);
    return before + SLACK;
}

/* The puppet's socket ends in the kernel, so the event loop hears nothing of the backlog's end. */
static void run_backlog_unheard(phl_kernel kernel, size_t count, size_t size)
{
    phl_job *head = await_step(BLOCKER());
    size_t goal = submit_backlog(kernel, count, size, outcome_of(head));
    await_quiet();
    end_done(head);
    await_condition(resident_bytes() < goal);
}

TEST_WITH(an_idle_daemon_gives_back_the_memory_of_a_backlog, "--workers=2")
{
    skip_unless_first_way();
    reconnect(2 * backlog()); /* a submit must not wait for the puppet */
    run_backlog_unheard(kernels.nop, backlog(), 0);
}

TEST_WITH(so_it_does_if_only_blocking_threads_have_run, "--workers=2", "--blocking-threads=2")
{
    skip_unless_first_way();
    run_backlog_unheard(kernels.blocking_nop, 4000, 8 << 10);
}

TEST_WITH(a_daemon_that_is_never_idle_gives_it_back_too, "--workers=2")
{
    skip_unless_first_way();
    phl_job *head = PUPPET();
    size_t goal = submit_backlog(kernels.nop, 4000, 8 << 10, outcome_of(head));
    end_done(head);
    await_condition(status()->jobs_unfinished == 0 && resident_bytes() < goal);
}

static void keep_many_records(void)
{
    for (size_t i = 0; i < 100000; i++)
        RUN(nop);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    freeze();
}

/* No worker takes part in that. */
TEST_WITH(the_memory_of_records_goes_back_when_their_client_dies, "--workers=2")
{
    skip_unless_first_way();
    size_t before = resident_bytes();
    pid_t client = start_client(keep_many_records);
    await_frozen(client);
    await_quiet();
    assert_true(resident_bytes() > before + (25 << 20));
    kill_process(client);
    await_condition(resident_bytes() < before + SLACK);
}

/* The handles keep the records, as the history would. */
TEST_WITH(the_record_of_a_job_does_not_keep_its_arguments, "--workers=1")
{
    if (SANITIZED)
        skip();
    const size_t size = 64 << 10;
    const void *args = scratch_memory(size);
    size_t before = resident_bytes();
    for (int i = 0; i < 500; i++)
        assert_done(RUN(nop, PHL_ARGS_AT(args, size)));
    assert_in_range(resident_bytes(), 0, before + 100 * size);
}
