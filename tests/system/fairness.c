/* One client's backlog does not hold up another. Tickets count the jobs that went first. */
#include "tests/system/remote.h"

enum {
    FLOOD = 6000,
    FEW = 20,
    AWAITED = 0, /* places in `notes` */
};

static void flood_at_once(void)
{
    for (int i = 0; i < FLOOD; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.ticket), NULL));
    freeze();
}

static void flood_later(void)
{
    phl_outcome awaited = outcome_by_id(notes[AWAITED]);
    for (int i = 0; i < FLOOD; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.ticket, PHL_AFTER(awaited)), NULL));
    freeze();
}

static void (*flood)(void);

/* The two clients must draw from the same copy of the plugin. */
static void use_kept_plugin(void)
{
    assert_ok(phl_kernel_find(conn, "fixture.ticket", &kernels.ticket));
}

static void run_flooder(void)
{
    conn = connect_again(0);
    use_kept_plugin();
    flood();
}

/* Returns the job that keeps the only worker busy meanwhile. */
static phl_job *start_flood(void (*how)(void))
{
    assert_ok(phl_plugin_load(conn, plugin_path("fixture"), trust | PHL_KEEP));
    use_kept_plugin();
    /* A fenced step holds up only the jobs of its own host. */
    assert_ok(phl_kernel_find(conn, "fixture.puppet", &kernels.puppet));
    phl_job *blocker = await_step(PUPPET());
    notes[AWAITED] = id_of(outcome_of(blocker));
    flood = how;
    await_frozen(start_process(run_flooder));
    return blocker;
}

/* A job that has been taken in may still be on its way to a host, in the hands of the worker. */
static void await_handover(void)
{
    phl_kernel noop;
    phl_outcome done;
    assert_ok(phl_flush(conn));
    if (trust)
        return;
    assert_ok(phl_kernel_find(conn, "std.noop", &noop));
    assert_ok(phl_submit(conn, PHL_JOB(noop), &done));
    assert_done(done);
}

static void assert_whole_flood_ran(uint64_t others)
{
    await_condition(status()->jobs_unfinished == 0);
    assert_int_equal(tickets_drawn(), FLOOD + others);
}

TEST_WITH(clients_with_ready_jobs_take_turns, "--workers=1")
{
    phl_job *blocker = start_flood(flood_at_once);
    phl_outcome jobs[FEW];
    for (int i = 0; i < FEW; i++)
        jobs[i] = RUN(ticket);
    await_handover();
    end_done(blocker);
    for (int i = 0; i < FEW; i++)
        assert_in_range(number_of(jobs[i]), 2 * i, 2 * i + 1);
    assert_whole_flood_ran(FEW);
}

TEST_WITH(a_job_does_not_wait_for_a_flood_that_becomes_ready_with_it, "--workers=1")
{
    phl_job *blocker = start_flood(flood_later);
    phl_outcome job = RUN(ticket, PHL_AFTER(outcome_of(blocker)));
    await_handover();
    end_done(blocker);
    assert_in_range(number_of(job), 0, 200);
    assert_whole_flood_ran(1);
}

static void keep_every_queue_full(void)
{
    RUN(fibonacci, NUMBER(80));
    RUN(spin, PHL_PRIORITY(PHL_PRIORITY_HIGH));
    freeze();
    for (;;)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop), NULL));
}

TEST_WITH(a_client_gets_on_beside_one_that_never_stops, "--workers=1")
{
    pid_t flooder = start_client(keep_every_queue_full);
    await_frozen(flooder);
    thaw(flooder);
    phl_value x = new_text("");
    for (int i = 0; i < FEW; i++)
        assert_done(RUN(append, TEXT("x"), WRITES(x)));
    assert_text(x, "xxxxxxxxxxxxxxxxxxxx");
    kill_process(flooder);
}
