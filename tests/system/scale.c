/* Many processes and long chains. */
#include "tests/system/remote.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PROCESSES = 8,
    RECORDS = SANITIZED ? 2000 : 10000
};

struct record {
    uint16_t process;
    uint16_t number;
};

static uint16_t appender;

static void append_records(void)
{
    phl_value first = value_named(appender % 2 ? NAME : OTHER_NAME);
    phl_value second = value_named(appender % 2 ? OTHER_NAME : NAME);
    freeze();
    for (struct record record = {appender, 0}; record.number < RECORDS; record.number++)
        assert_ok(phl_submit(conn,
                             PHL_JOB(kernels.append, PHL_ARGS(record),
                                     PHL_ACCESS(phl_write(first), phl_write(second))),
                             NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST(eight_processes_append_to_two_values_that_they_name_in_opposite_orders)
{
    const size_t size = sizeof(struct record[PROCESSES][RECORDS]);
    struct record *records[] = {scratch_memory(size), scratch_memory(size)};
    phl_value values[] = {new_tagged(NAME, NULL, ""), new_tagged(OTHER_NAME, NULL, "")};
    pid_t processes[PROCESSES];
    for (int i = 0; i < PROCESSES; i++) {
        appender = i;
        processes[i] = start_client(append_records);
        await_frozen(processes[i]);
    }
    for (int i = 0; i < PROCESSES; i++)
        thaw(processes[i]);
    for (int i = 0; i < PROCESSES; i++)
        assert_ok(test_process_wait(processes[i]));

    uint16_t next[PROCESSES] = {0};
    assert_ok(phl_value_get(values[0], records[0], size));
    assert_ok(phl_value_get(values[1], records[1], size));
    assert_memory_equal(records[0], records[1], size);
    for (const struct record *record = records[0]; record < records[0] + PROCESSES * RECORDS;
         record++) {
        assert_in_range(record->process, 0, PROCESSES - 1);
        assert_int_equal(record->number, next[record->process]++);
    }
}

enum {
    CROWDS = 10,
    CROWD = 100,
};

static void connect_a_crowd(void)
{
    phl_connection *clients[CROWD];
    phl_outcome jobs[CROWD];
    for (int i = 0; i < CROWD; i++) {
        phl_kernel increment;
        phl_value counter;
        clients[i] = connect_again(0);
        assert_ok(phl_kernel_find(clients[i], "fixture.increment", &increment));
        assert_ok(phl_value_open(clients[i], NAME, &counter, NULL));
        assert_ok(phl_submit(clients[i], PHL_JOB(increment, WRITES(counter)), &jobs[i]));
        assert_ok(phl_flush(clients[i]));
    }
    raise(SIGSTOP);
    for (int i = 0; i < CROWD; i++) {
        assert_done(jobs[i]);
        phl_disconnect(clients[i]);
    }
}

TEST(a_thousand_clients_each_have_a_job_at_once)
{
    struct rlimit descriptors;
    assert_ok(getrlimit(RLIMIT_NOFILE, &descriptors));
    if (descriptors.rlim_max < 3 * CROWDS * CROWD) {
        print_message("The hard limit on descriptors is too low for this test.\n");
        skip();
    }
    uint64_t count = 0;
    phl_value counter = new_tagged(NAME, NULL, "");
    assert_ok(phl_value_set(counter, &count, sizeof count));
    assert_ok(phl_plugin_load(conn, plugin_path("fixture"), trust | PHL_KEEP));
    phl_buffer held = hold(counter, PHL_WRITE, NULL);
    pid_t processes[CROWDS];
    for (int i = 0; i < CROWDS; i++)
        processes[i] = start_process(connect_a_crowd);
    for (int i = 0; i < CROWDS; i++)
        await_frozen(processes[i]);
    assert_int_equal(status()->sessions, 1 + CROWDS * CROWD);
    assert_int_equal(status()->jobs_unfinished, CROWDS * CROWD);

    for (int i = 0; i < CROWDS; i++)
        thaw(processes[i]);
    assert_ok(phl_buffer_release(held));
    for (int i = 0; i < CROWDS; i++)
        assert_ok(test_process_wait(processes[i]));
    assert_ok(phl_value_get(counter, &count, sizeof count));
    assert_int_equal(count, CROWDS * CROWD);
}

/* Long chains, in a daemon whose stack would not hold a frame for each link */

static size_t million(void)
{
    if (SANITIZED)
        return 10000;
    return with_rings && trust ? 1000000 : 100000;
}

#ifdef __SANITIZE_THREAD__
#define SMALL_STACK (1 << 20) /* its runtime takes three quarters of that from each thread */
#else
#define SMALL_STACK (256 << 10)
#endif

/* The limit is also the default size of a thread's stack. */
static void restart_with_a_small_stack(void)
{
    struct rlimit own;
    struct rlimit theirs;
    assert_ok(getrlimit(RLIMIT_STACK, &own));
    assert_ok(setrlimit(RLIMIT_STACK, &(struct rlimit){SMALL_STACK, own.rlim_max}));
    restart_daemon("--workers=2");
    assert_ok(setrlimit(RLIMIT_STACK, &own));
    assert_ok(prlimit(server.pid, RLIMIT_STACK, NULL, &theirs));
    assert_int_equal(theirs.rlim_cur, SMALL_STACK);
}

typedef phl_outcome chain_builder(phl_outcome head, phl_value value);

static phl_outcome chain_by_after(phl_outcome head, phl_value value)
{
    phl_outcome tail = RUN(ticket, READS(value), PHL_AFTER(head));
    for (size_t i = 2; i < million(); i++) {
        phl_outcome next = RUN(ticket, PHL_AFTER(tail));
        assert_ok(phl_outcome_free(tail));
        tail = next;
    }
    return tail;
}

static phl_outcome chain_by_epochs(phl_outcome head, phl_value value)
{
    (void)head;
    for (size_t i = 2; i < million(); i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.ticket, WRITES(value)), NULL));
    return RUN(ticket, READS(value));
}

static phl_outcome chain_of_composites(phl_outcome head, phl_value value)
{
    phl_outcome tail = RUN(ticket, READS(value), PHL_AFTER(head));
    for (size_t i = 0; i < 8000; i++) {
        phl_outcome next = i % 2 ? ALL(tail) : ANY(tail);
        assert_ok(phl_outcome_free(tail));
        tail = next;
    }
    return tail;
}

static void fail_and_cancel_the_head(chain_builder *build)
{
    restart_with_a_small_stack();
    for (int cancels = 0; cancels < 2; cancels++) {
        phl_outcome gate = new_gate();
        phl_value value = new_text("x");
        phl_outcome head = RUN(fails, WRITES(value), PHL_AFTER(gate));
        phl_outcome tail = build(head, value);
        assert_pending(tail);
        if (cancels)
            assert_code(phl_cancel(head), PHL_BEFORE_START);
        else
            open_gate(gate);
        assert_fails(tail, cancels ? -ECANCELED : -EDOM);
        assert_origin(tail, head);
        assert_int_not_equal(phl_finish(conn, PHL_FOREVER, NULL), PHL_PENDING);
    }
    assert_int_equal(tickets_drawn(), 0);
}

TEST(the_fate_of_the_head_passes_down_a_million_after_lists)
{
    fail_and_cancel_the_head(chain_by_after);
}

TEST(the_fate_of_the_head_passes_down_a_million_epochs)
{
    fail_and_cancel_the_head(chain_by_epochs);
}

TEST(the_fate_of_the_head_passes_through_nested_composites)
{
    fail_and_cancel_the_head(chain_of_composites);
}

TEST(an_all_has_a_million_members)
{
    phl_outcome *members = scratch_memory(million() * sizeof *members);
    restart_with_a_small_stack();
    phl_outcome gate = new_gate();
    for (size_t i = 0; i < million(); i++)
        members[i] = RUN(ticket, PHL_AFTER(gate));
    phl_outcome all = combine(phl_all, members, million());
    assert_pending(all);
    open_gate(gate);
    assert_done(all);
    assert_int_equal(tickets_drawn(), million());
}

TEST(a_long_line_of_descendants_logs_and_fails_or_is_canceled)
{
    restart_with_a_small_stack();
    struct descent descent = {million() / 10, false};
    phl_value x = new_text("x");
    assert_fails(RUN(descend, PHL_ARGS(descent), WRITES(x)), -EDOM);

    descent.endless = true;
    phl_outcome job = RUN(descend, PHL_ARGS(descent), USES(x, PHL_WRITE | PHL_RECOVER));
    await_condition(strstr(info_of(job)->log, "down\nbottom"));
    assert_code(phl_cancel(job), PHL_AFTER_START);
    assert_text(x, "ECANCELED");
}
