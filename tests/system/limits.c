/* Past each limit a request fails at once and names it, and there is room again afterwards. */
#include "tests/system/remote.h"

#define assert_past(call, code, name)                                                              \
    do {                                                                                           \
        assert_code(call, code);                                                                   \
        assert_contains(phl_last_error(), "limit \"" name "\"");                                   \
    } while (0)

static void assert_refused(phl_outcome job, int code, const char *words)
{
    assert_fails(job, code);
    assert_contains(error_of(job)->message, words);
}

static int count_limit(const phl_limit_info *limit, void *count)
{
    (void)limit;
    return ++*(int *)count == 3 ? 7 : 0;
}

TEST_WITH(the_list_has_what_was_set_and_what_is_used, "--limit=store=8M,jobs=100", "--limit",
          "Args=1m")
{
    new_zeros(4096);
    RUN(nop, PHL_AFTER(new_gate()));
    phl_connection *other = connect_again(0);
    assert_int_equal(limit_named("store").value, 8 << 20);
    assert_int_equal(limit_named("store").used, 5120); /* with its red zones */
    assert_int_equal(limit_named("jobs").value, 100);
    assert_int_equal(limit_named("jobs").used, 1);
    assert_int_equal(limit_named("sessions").used, 2);
    assert_int_equal(limit_named("args").value, 1 << 20);
    assert_string_equal(limit_named("args").per, "job");
    assert_string_equal(limit_named("args").unit, "bytes");
    phl_disconnect(other);

    int count = 0;
    assert_code(phl_limits_list(conn, count_limit, &count), 7);
    assert_code(phl_limits_list(conn, NULL, NULL), -EINVAL);
}

TEST_WITH(store, "--limit=store=1M")
{
    const void *bytes = scratch_memory(2 << 20);
    phl_value x;
    assert_past(phl_value_from(conn, bytes, 2 << 20, &x), -ENOSPC, "store");
    assert_past(phl_value_set(new_blank(), bytes, 2 << 20), -ENOSPC, "store");
    x = new_zeros(1 << 20);
    assert_fails(RUN(put, TEXT("a"), OVERWRITES(new_blank())), -ENOSPC);
    assert_ok(phl_value_free(x));
    assert_done(RUN(put, TEXT("a"), OVERWRITES(new_blank())));
}

/* Jobs */

static void submit_behind(phl_outcome gate, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop, PHL_AFTER(gate)), NULL));
}

TEST_WITH(a_submit_fails_when_its_own_jobs_fill_the_quota, "--limit=jobs=10")
{
    for (int round = 0; round < 3; round++) {
        phl_outcome gate = new_gate();
        submit_behind(gate, 10);
        assert_past(phl_submit(conn, PHL_JOB(kernels.nop), NULL), -ENOBUFS, "jobs");
        open_gate(gate);
        assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    }
}

static void fill_the_quota(void)
{
    submit_behind(new_gate(), 10);
    freeze();
}

TEST_WITH(a_job_is_refused_when_others_fill_the_quota, "--limit=jobs=10")
{
    phl_value x = new_text("x");
    pid_t other = start_client(fill_the_quota);
    await_frozen(other);
    assert_refused(RUN(append, TEXT("a"), WRITES(x)), -ENOBUFS, "limit \"jobs\" of 10");
    assert_refused(RUN(nop, PHL_FLAGS(PHL_RUN_ANYWAY)), -ENOBUFS, "limit \"jobs\"");
    assert_text(x, "ENOBUFS");
    kill_process(other);
    await_condition(limit_named("jobs").used == 0);
    assert_done(RUN(nop));
}

TEST_WITH(children_count_as_jobs, "--limit=jobs=10", "--workers=2")
{
    struct descent deep = {8, false};
    assert_fails(RUN(descend, PHL_ARGS(deep), WRITES(new_text("x"))), -EDOM);
    deep.depth++;
    assert_refused(RUN(descend, PHL_ARGS(deep), WRITES(new_text("x"))), -ENOBUFS, "limit \"jobs\"");

    phl_outcome gate = new_gate();
    submit_behind(gate, 9);
    phl_job *parent = await_step(PUPPET());
    assert_code(phl_spawn(parent, PHL_JOB(phl_kernel_named(parent, "nop")), NULL), -ENOBUFS);
    end_done(parent);
    assert_refused(outcome_of(parent), -ENOBUFS, "limit \"jobs\"");
}

TEST_WITH(no_spawn_slips_past_a_limit_whose_places_are_taken_in_blocks, "--limit=jobs=8K",
          "--workers=1")
{
    enum {
        LIMIT = 8192,
        ROOM = 20,
        SLACK = 8
    };
    submit_behind(new_gate(), LIMIT - ROOM - 1);
    phl_job *parent = await_step(PUPPET());
    phl_kernel nop = phl_kernel_named(parent, "nop");
    int spawned = 0;
    for (int i = 0; i < 5 * ROOM; i++)
        spawned += phl_spawn(parent, PHL_JOB(nop), NULL) == 0;
    assert_in_range(spawned, ROOM - SLACK, ROOM + SLACK);
    end_done(parent);
}

TEST_WITH(the_places_that_workers_reserve_come_back, "--limit=jobs=1M", "--workers=4")
{
    for (int i = 0; i < 4; i++)
        RUN(fibonacci, NUMBER(15));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    await_condition(limit_named("jobs").used == 0);
}

TEST_WITH(records, "--limit=records=1")
{
    phl_outcome kept = RUN(nop, PHL_FLAGS(PHL_DETACHED));
    assert_done(stop_of(kept));
    assert_refused(RUN(nop, PHL_FLAGS(PHL_DETACHED)), -ENOBUFS, "limit \"records\"");
    assert_ok(phl_forget(conn, id_of(kept)));
    assert_done(RUN(nop, PHL_FLAGS(PHL_DETACHED)));
}

TEST_WITH(args, "--limit=args=4K")
{
    const void *args = scratch_memory(4097);
    assert_past(phl_submit(conn, PHL_JOB(kernels.nop, PHL_ARGS_AT(args, 4097)), NULL), -E2BIG,
                "args");
    assert_done(RUN(nop, PHL_ARGS_AT(args, 4096)));
}

TEST_WITH(a_raised_limit_lets_larger_arguments_through, "--limit=args=1M")
{
    void *args = memset(scratch_memory(1 << 20), 1, 1 << 20);
    assert_int_equal(number_of(RUN(add_up, PHL_ARGS_AT(args, 1 << 20))), 1 << 20);
}

TEST_WITH(accesses_and_after, "--limit=accesses=1K,after=1K")
{
    phl_access accesses[1025];
    phl_outcome after[1025];
    phl_value x = new_text("x");
    phl_outcome first = RUN(nop);
    for (size_t i = 0; i < 1025; i++) {
        accesses[i] = phl_read(x);
        after[i] = first;
    }
    assert_past(phl_submit(conn, PHL_JOB(kernels.nop, PHL_ACCESS_AT(accesses, 1025)), NULL), -E2BIG,
                "accesses");
    assert_past(phl_submit(conn, PHL_JOB(kernels.nop, PHL_AFTER_AT(after, 1025)), NULL), -E2BIG,
                "after");
    assert_done(RUN(nop, PHL_ACCESS_AT(accesses, 1024), PHL_AFTER_AT(after, 1024)));
}

/* Requests */

TEST_WITH(frame, "--limit=frame=64K,args=1M")
{
    const size_t size = 1 << 20;
    void *bytes = memset(scratch_memory(size), 1, size);
    assert_past(phl_submit(conn, PHL_JOB(kernels.nop, PHL_ARGS_AT(bytes, 64 << 10)), NULL), -E2BIG,
                "frame");
    assert_done(RUN(nop, PHL_ARGS_AT(bytes, 63 << 10)));

    phl_value x;
    void *copy = scratch_memory(size);
    assert_ok(phl_value_from(conn, bytes, size, &x));
    assert_ok(phl_value_get(x, copy, size));
    assert_memory_equal(copy, bytes, size);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST_WITH(members_and_parts, "--limit=members=2,parts=2")
{
    phl_outcome job = RUN(nop);
    phl_outcome all;
    assert_past(phl_all(conn, OUTCOMES(job, job, job), &all), -E2BIG, "members");
    assert_done(ALL(job, job));

    const phl_range ranges[] = {{0, 1}, {1, 1}, {2, 1}};
    phl_value parts[3];
    phl_value whole = new_text("abc");
    assert_past(phl_value_split(whole, ranges, 3, parts, NULL), -E2BIG, "parts");
    assert_ok(phl_value_split(whole, ranges, 2, parts, NULL));
}

/* Sessions */

TEST_WITH(handles, "--limit=handles=64")
{
    phl_value last = new_blank();
    int error;
    int made = 0;
    while ((error = phl_value_new(conn, &last)) == 0)
        assert_in_range(++made, 1, 64);
    assert_past(error, -E2BIG, "handles");
    phl_outcome job;
    assert_past(phl_submit(conn, PHL_JOB(kernels.ticket), &job), -E2BIG, "handles");
    assert_ok(phl_value_free(last));
    assert_int_equal(tickets_drawn(), 0);
}

TEST_WITH(sessions, "--limit=sessions=2")
{
    phl_connection *second = connect_again(0);
    phl_connection *third;
    assert_past(try_to_connect(0, &third), -ENOBUFS, "sessions");
    phl_disconnect(second);
    await_condition(status()->sessions == 1);
    phl_disconnect(connect_again(0));
    await_condition(status()->sessions == 1);
}

/* Memory */

TEST_WITH(names_take_memory_until_they_are_unlinked, "--limit=memory=1M")
{
    char name[32];
    const phl_value_spec spec = {.size = sizeof spec, .name = name};
    phl_value value;
    int count = 0;
    int made;
    do {
        assert_in_range(count, 0, 10000);
        snprintf(name, sizeof name, "%d", count++);
        made = phl_value_create(conn, &spec, &value);
    } while (made > 0 && phl_value_free(value) == 0);
    assert_past(made, -ENOBUFS, "memory");
    assert_in_range(limit_named("memory").used, 1023 << 10, 1 << 20);

    while (--count > 0) {
        snprintf(name, sizeof name, "%d", count - 1);
        assert_ok(phl_value_unlink(conn, name));
    }
    assert_in_range(limit_named("memory").used, 0, 64 << 10);
    assert_text(new_text("x"), "x");
}

TEST_WITH(children_that_borrow_parts_share_that_memory, "--limit=memory=1M")
{
    phl_value part;
    phl_value whole = new_zeros(2);
    assert_ok(phl_value_split(whole, &(phl_range){0, 1}, 1, &part, NULL));
    phl_job *parent = PUPPET(WRITES(whole));
    phl_job *first = CHILD_PUPPET(parent, WRITES(phl_held_part(0, 0)));
    phl_access reads[7];
    for (size_t i = 0; i < LENGTH(reads); i++)
        reads[i] = phl_read(phl_held_part(0, 0));
    const phl_job_spec *spec =
        PHL_JOB(phl_kernel_named(parent, "nop"), .accesses = reads, .access_count = LENGTH(reads));
    phl_outcome child;
    int code;
    int count = 0;
    while ((code = phl_spawn(parent, spec, &child)) == 0 && phl_peek(parent, child) == PHL_PENDING)
        assert_in_range(++count, 1, 5000);
    /* The limit is met either by the child itself or by one of its accesses. */
    if (code)
        assert_code(code, -ENOBUFS);
    else
        assert_contains(phl_peek_message(parent, child), "limit \"memory\"");
    end_step(parent, PHL_DONE);
    end_done(first);
}

TEST_WITH(large_jobs_take_memory_until_they_end, "--limit=memory=1M")
{
    const void *args = scratch_memory(64 << 10);
    phl_outcome gate = new_gate();
    phl_outcome jobs[17];
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] = RUN(nop, PHL_ARGS_AT(args, 64 << 10), PHL_AFTER(gate));
    assert_refused(jobs[16], -ENOBUFS, "limit \"memory\"");
    open_gate(gate);
    assert_done(jobs[0]);
    assert_int_not_equal(phl_finish(conn, PHL_FOREVER, NULL), PHL_PENDING);
    assert_done(RUN(nop, PHL_ARGS_AT(args, 64 << 10)));
}

TEST_WITH(large_children_share_that_memory, "--limit=memory=8M", "--workers=1")
{
    enum {
        SIZE = 64 << 10,
        FITTING = (8 << 20) / SIZE
    };
    const void *args = scratch_memory(SIZE);
    phl_outcome gate = new_gate();
    for (size_t i = 0; i < FITTING * 11 / 16; i++)
        RUN(nop, PHL_ARGS_AT(args, SIZE), PHL_AFTER(gate));
    phl_job *parent = await_step(PUPPET());
    phl_kernel large = phl_kernel_named(parent, "count_steps"); /* whose state has 1 MiB */
    int spawned = 0;
    while (spawned < FITTING && phl_spawn(parent, PHL_JOB(large), NULL) == 0)
        spawned++;
    assert_int_equal(spawned, 2);
    assert_code(phl_cancel(outcome_of(parent)), PHL_AFTER_START);
    end_done(parent);
}

TEST_WITH(a_session_that_piles_up_refused_jobs_is_ended, "--limit=memory=1M")
{
    phl_access accesses[4096];
    phl_value x = new_text("x");
    for (size_t i = 0; i < LENGTH(accesses); i++)
        accesses[i] = phl_read(x);
    hold(x, PHL_WRITE, NULL);
    int error = 0;
    for (int i = 0; !error; i++) {
        assert_in_range(i, 0, 1000);
        error = phl_submit(conn, PHL_JOB(kernels.nop, PHL_ACCESS_AT(accesses, 4096)), NULL);
    }
    assert_past(error, -ECONNRESET, "memory");
}
