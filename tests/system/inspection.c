/* Status, job records, logs and the history. */
#include "tests/system/remote.h"

#include <inttypes.h>
#include <sys/sysinfo.h>
#include <unistd.h>

TEST(status_describes_the_daemon)
{
    struct sysinfo machine;
    assert_ok(sysinfo(&machine));
    const phl_status *first = status();
    assert_string_equal(first->version, PACKAGE_VERSION);
    assert_string_equal(first->socket, server.socket);
    assert_string_equal(first->scheduler, "pool");
    assert_int_equal(first->pid, server.pid);
    assert_int_equal(first->workers, 4);
    assert_int_equal(first->sessions, 1);
    assert_int_equal(first->plugins, 1);
    assert_in_range(first->store_capacity, 1, (uint64_t)machine.totalram * machine.mem_unit / 2);
    assert_in_range(status()->uptime, first->uptime + 1, PHL_MS(600000));
    phl_status_free(NULL);
}

TEST(status_counts_the_jobs_of_clients_and_the_values)
{
    phl_outcome gate = new_gate();
    phl_value x = new_zeros(100000);
    RUN(nop, READS(x), PHL_AFTER(gate));
    RUN(fails, READS(new_blank()), PHL_AFTER(gate));
    RUN(fibonacci, NUMBER(10), PHL_AFTER(gate));
    assert_int_equal(status()->jobs_unfinished, 3);
    assert_int_equal(status()->jobs_finished, 0);
    assert_int_equal(status()->values, 2);
    assert_in_range(status()->store_bytes, 100000, 200000);
    open_gate(gate);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_int_equal(status()->jobs_unfinished, 0);
    assert_int_equal(status()->jobs_finished, 3);
}

TEST_WITH(a_record_follows_a_job_through_its_life, "--workers=1")
{
    phl_job *blocker = await_step(PUPPET());
    phl_outcome gate = new_gate();
    phl_job *job = PUPPET(PHL_AFTER(gate), PHL_LABEL("a \"label\"\n\xff"),
                          PHL_PRIORITY(PHL_PRIORITY_LOW), PHL_FLAGS(PHL_RUN_ANYWAY | PHL_NO_WAIT));
    const phl_job_info *info = info_of(outcome_of(job));
    assert_int_equal(info->id, id_of(outcome_of(job)));
    assert_int_equal(info->parent, 0);
    assert_string_equal(info->kernel, "fixture.puppet");
    assert_string_equal(info->label, "a \"label\"\n\xff");
    assert_int_equal(info->uid, getuid());
    assert_int_equal(info->pid, getpid());
    assert_code(info->priority, PHL_PRIORITY_LOW);
    assert_int_equal(info->flags, PHL_RUN_ANYWAY);
    assert_code(info->state, PHL_PENDING);
    assert_code(info->phase, PHL_WAITING);

    open_gate(gate);
    assert_code(info_of(outcome_of(job))->phase, PHL_READY);
    end_done(blocker);
    phl_progress(job, 3, 7);
    phl_log(job, "line %d", 1);
    phl_log(job, "line %d", 2);
    info = info_of(outcome_of(job));
    assert_code(info->phase, PHL_RUNNING);
    assert_string_equal(info->waits_for, "");
    assert_int_equal(info->progress_done, 3);
    assert_int_equal(info->progress_total, 7);
    assert_string_equal(info->log, "line 1\nline 2\n");

    end_step(job, phl_return(job, "result", 6));
    await_phase(outcome_of(job), PHL_ENDED);
    info = info_of(outcome_of(job));
    assert_code(info->state, PHL_DONE);
    assert_null(info->error);
    assert_string_equal(scratch_text(info->result, info->result_size), "result");
    phl_job_info_free(NULL);
}

TEST(a_record_has_the_error_of_its_job)
{
    phl_outcome failed = RUN(fails);
    phl_outcome canceled = RUN(quits);
    assert_done(ALL(stop_of(failed), stop_of(canceled)));
    assert_code(info_of(failed)->state, PHL_ERROR);
    assert_string_equal(info_of(failed)->error->message, ON_PURPOSE);
    assert_string_equal(info_of(failed)->label, "");
    assert_code(info_of(canceled)->error->code, -ECANCELED);
}

static void assert_waits_for(phl_outcome job, phl_id id)
{
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, id);
    assert_contains(info_of(job)->waits_for, digits);
}

static void explain_stuck_jobs(void)
{
    phl_outcome gate = new_gate();
    phl_value x = new_text("x");
    phl_value y = new_text("y");
    phl_outcome writer = RUN(nop, WRITES(y), PHL_AFTER(RUN(nop), gate));
    phl_outcome reader = RUN(nop, PHL_ACCESS(phl_read(x), phl_read(y)));
    phl_outcome lazy = RUN(claim, USES(y, PHL_READ | PHL_LAZY));
    await_condition(status()->jobs_finished == 1);
    await_phase(lazy, PHL_WAITING);
    assert_waits_for(writer, id_of(gate));
    assert_contains(info_of(reader)->waits_for, "buffer 1");
    assert_contains(info_of(lazy)->waits_for, "buffer 0");

    phl_outcome outcome;
    phl_job *parent = PUPPET();
    phl_promise *promise = new_promise(parent, &outcome);
    SPAWN(parent, "nop", PHL_AFTER(outcome));
    end_done(parent);
    await_phase(outcome_of(parent), PHL_WAITING);
    assert_contains(info_of(outcome_of(parent))->waits_for, "child");
    assert_ok(phl_promise_done(promise, NULL, 0));
}

TEST(a_record_says_what_its_job_waits_for)
{
    explain_stuck_jobs();
}

TEST_WITH(the_debug_scheduler_says_so_too, "--scheduler=debug")
{
    explain_stuck_jobs();
}

TEST(a_cycle_through_a_held_buffer_shows_in_the_records_and_a_cancel_breaks_it)
{
    phl_buffer buffer;
    phl_outcome granted;
    phl_value x = new_text("x");
    phl_outcome gate = new_gate(); /* as if the client meant to open it after reading `x` */
    phl_outcome writer = RUN(nop, WRITES(x), PHL_AFTER(gate));
    assert_ok(phl_acquire(x, PHL_WRITE | PHL_RECOVER, &buffer, &granted));
    phl_outcome reader = RUN(look, READS(x));
    assert_waits_for(writer, id_of(gate));
    assert_waits_for(reader, id_of(writer));
    assert_code(phl_cancel(writer), PHL_BEFORE_START);
    assert_done(granted);
    assert_waits_for(reader, id_of(granted));
    assert_ok(phl_buffer_map(buffer, 0, &(void *){NULL}, NULL));
    assert_ok(phl_buffer_release(buffer));
    assert_result(reader, "x");
}

TEST(a_cycle_through_a_lazy_access_shows_in_the_records_and_a_cancel_breaks_it)
{
    phl_value x = new_text("x");
    phl_outcome gate = new_gate(); /* as if the client meant to open it after the reader */
    phl_outcome writer = RUN(nop, WRITES(x), PHL_AFTER(gate));
    phl_job *reader = PUPPET(USES(x, PHL_READ | PHL_LAZY));
    park(reader, phl_await_buffer(reader, 0));
    assert_waits_for(outcome_of(reader), id_of(writer));
    assert_waits_for(writer, id_of(gate));
    phl_cancel(gate);
    assert_canceled(outcome_of(reader));
}

TEST(a_log_keeps_its_newest_lines_and_cuts_long_ones)
{
    phl_outcome talker = RUN(chatter, NUMBER(20000));
    assert_done(talker);
    const char *log = info_of(talker)->log;
    assert_in_range(strlen(log), 16 * 1024, 64 * 1024);
    assert_memory_equal(log, "line ", 5);
    assert_string_equal(log + strlen(log) - 11, "line 19999\n");

    phl_job *job = PUPPET();
    phl_log(job, "%2000d", 1);
    assert_int_equal(strlen(info_of(outcome_of(job))->log), 1023 + 1);
}

struct census {
    const char *label;
    size_t count;
    phl_id sum; /* of their ids */
};

static int count_labelled(const phl_job_info *info, void *context)
{
    struct census *census = context;
    assert_string_equal(info->log, "");
    if (strcmp(info->label, census->label) == 0) {
        census->count++;
        census->sum += info->id;
    }
    return 0;
}

static struct census list_labelled(const char *label)
{
    struct census census = {.label = label};
    assert_ok(phl_jobs_list(conn, count_labelled, &census));
    return census;
}

static int stop_listing(const phl_job_info *info, void *calls)
{
    ++*(int *)calls;
    return info ? 42 : 0;
}

TEST(a_listing_visits_each_job_once)
{
    enum {
        JOBS = 3000
    };
    int calls = 0;
    phl_id sum = 0;
    phl_outcome gate = new_gate();
    for (int i = 0; i < JOBS; i++)
        sum += id_of(RUN(chatter, NUMBER(1), PHL_AFTER_AT(&gate, i % 2), PHL_LABEL("listed")));
    assert_int_equal(list_labelled("listed").count, JOBS);
    assert_int_equal(list_labelled("listed").sum, sum);
    assert_code(phl_jobs_list(conn, stop_listing, &calls), 42);
    assert_int_equal(calls, 1);
}

static void list_the_jobs_of_others(void)
{
    assert_int_equal(list_labelled("parent").count, 1);
    assert_int_equal(list_labelled("child").count, 1);
}

TEST(a_listing_has_children_and_the_jobs_of_other_processes)
{
    phl_job *parent = PUPPET(PHL_LABEL("parent"));
    SPAWN(parent, "spin", PHL_LABEL("child"));
    assert_ok(test_process_wait(start_client(list_the_jobs_of_others)));
}

TEST(listing_only_observes_jobs_that_come_and_go)
{
    for (int round = 0; round < 20; round++) {
        phl_outcome job = RUN(fibonacci, NUMBER(trust ? 17 : 12), PHL_LABEL("busy"));
        assert_int_equal(list_labelled("busy").count, round + 1);
        assert_int_equal(number_of(job), trust ? 1597 : 144);
    }
}

static void run_labelled(const char *label, int count)
{
    for (int i = 0; i < count; i++)
        assert_ok(phl_submit(conn, PHL_JOB(kernels.nop, PHL_LABEL(label)), NULL));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST_WITH(a_worker_remembers_the_last_256_jobs_of_clients, "--workers=1")
{
    phl_job_info *info;
    phl_outcome job = RUN(echo, TEXT("remembered"));
    phl_outcome held = RUN(nop, PHL_LABEL("held"));
    phl_id id = id_of(job);
    assert_ok(phl_outcome_free(job));
    assert_done(RUN(fibonacci, NUMBER(15)));
    run_labelled("older", 250);
    job = outcome_by_id(id);
    assert_result(job, "remembered");
    assert_ok(phl_outcome_free(job));

    run_labelled("newer", 1000);
    await_condition(list_labelled("newer").count == 256);
    assert_int_equal(list_labelled("older").count, 0);
    assert_code(phl_job_info_get(conn, id, &info), -ENOENT);
    assert_code(phl_outcome_open(conn, id, &job), -ENOENT);
    assert_string_equal(info_of(held)->label, "held");
}
