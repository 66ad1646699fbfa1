/* What a job is made of: arguments, dependencies, steps, priorities, and what gets it refused. */
#include "tests/system/remote.h"

enum {
    MAX_ARGS = 64 * 1024,
    MAX_ACCESSES = 4096,
    MAX_AFTER = 65536,
};

TEST(a_job_has_its_own_aligned_copy_of_arguments_of_any_size)
{
    const size_t sizes[] = {0, 1, 7, 100, 4096, 8100, 8192, MAX_ARGS};
    phl_outcome jobs[LENGTH(sizes)];
    phl_outcome gate = new_gate();
    char *args = scratch_memory(MAX_ARGS);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        memset(args, (int)i + 1, MAX_ARGS);
        jobs[i] = RUN(add_up, PHL_ARGS_AT(args, sizes[i]), PHL_AFTER(gate), PHL_LABEL("odd"));
    }
    open_gate(gate);
    for (size_t i = 0; i < LENGTH(sizes); i++)
        assert_int_equal(number_of(jobs[i]), sizes[i] * (i + 1));
}

TEST(a_job_runs_without_an_outcome_or_after_its_handle_is_freed)
{
    phl_value x = new_text("");
    phl_outcome gate = new_gate();
    assert_ok(phl_outcome_free(RUN(append, TEXT("a"), WRITES(x), PHL_AFTER(gate))));
    assert_ok(phl_submit(conn, PHL_JOB(kernels.append, TEXT("b"), WRITES(x)), NULL));
    open_gate(gate);
    assert_text(x, "ab");
}

TEST(a_job_takes_4096_accesses_and_no_more)
{
    phl_access *accesses = scratch_memory((MAX_ACCESSES + 1) * sizeof *accesses);
    for (size_t i = 0; i <= MAX_ACCESSES; i++)
        accesses[i] = phl_write(new_text(""));
    assert_done(RUN(append, TEXT("a"), PHL_ACCESS_AT(accesses, 400)));
    assert_done(RUN(append, TEXT("b"), PHL_ACCESS_AT(accesses, MAX_ACCESSES)));
    assert_text(accesses[0].value, "ab");
    assert_text(accesses[MAX_ACCESSES - 1].value, "b");
    assert_code(refusal_of(PHL_JOB(kernels.nop, PHL_ACCESS_AT(accesses, MAX_ACCESSES + 1))),
                -E2BIG);
}

TEST(a_job_takes_65536_dependencies_and_no_more)
{
    phl_outcome *after = scratch_memory((MAX_AFTER + 1) * sizeof *after);
    phl_outcome ended = RUN(nop);
    phl_outcome gate = new_gate();
    for (size_t i = 0; i <= MAX_AFTER; i++)
        after[i] = i == MAX_AFTER - 1 ? gate : ended;
    phl_outcome job = RUN(nop, PHL_AFTER_AT(after, MAX_AFTER));
    assert_waiting(job);
    open_gate(gate);
    assert_done(job);
    assert_code(refusal_of(PHL_JOB(kernels.nop, PHL_AFTER_AT(after, MAX_AFTER + 1))), -E2BIG);
}

TEST(arguments_and_labels_have_limits)
{
    char *text = memset(scratch_memory(MAX_ARGS + 1), 'x', PHL_NAME_MAX);
    assert_code(refusal_of(PHL_JOB(kernels.nop, PHL_ARGS_AT(text, MAX_ARGS + 1))), -E2BIG);
    assert_string_equal(info_of(RUN(nop, PHL_LABEL(text)))->label, text);
    text[PHL_NAME_MAX] = 'x';
    assert_code(refusal_of(PHL_JOB(kernels.nop, PHL_LABEL(text))), -E2BIG);
}

/* Dependencies */

TEST(a_job_starts_when_all_its_dependencies_are_done)
{
    phl_outcome first = new_gate();
    phl_outcome second = new_gate();
    phl_outcome job = RUN(nop, PHL_AFTER(first, second, first));
    open_gate(first);
    assert_waiting(job);
    open_gate(second);
    assert_done(job);
}

TEST(one_bad_dependency_decides_without_the_others)
{
    phl_outcome never = new_gate();
    phl_outcome failed = RUN(fails);
    assert_origin(RUN(ticket, PHL_AFTER(never, failed)), failed);
    assert_canceled(RUN(ticket, PHL_AFTER(never, RUN(quits))));
    assert_int_equal(tickets_drawn(), 0);
}

TEST(a_job_judges_its_buffers_only_once_it_has_them_all)
{
    phl_value failed = new_failed("x");
    phl_value busy = new_text("y");
    phl_outcome gate = new_gate();
    phl_buffer held = hold(busy, PHL_WRITE, NULL);
    phl_outcome behind_gate = RUN(nop, READS(failed), PHL_AFTER(gate));
    phl_outcome behind_buffer = RUN(nop, PHL_ACCESS(phl_read(failed), phl_read(busy)));
    assert_done(RUN(nop));
    assert_pending(behind_gate);
    assert_pending(behind_buffer);
    assert_ok(phl_external_fail(gate, ERANGE, "comes first"));
    assert_ok(phl_buffer_release(held));
    assert_fails(behind_gate, -ERANGE);
    assert_fails(behind_buffer, -EDOM);
}

TEST(a_job_that_runs_anyway_looks_at_its_dependencies)
{
    char result[PHL_RESULT_MAX] = "";
    phl_job *job = PUPPET(PHL_AFTER(RUN(echo, TEXT("fine")), RUN(fails), RUN(quits)),
                          PHL_FLAGS(PHL_RUN_ANYWAY));
    const phl_outcome after[] = {phl_dependency(job, 0), phl_dependency(job, 1),
                                 phl_dependency(job, 2)};
    assert_int_equal(phl_dependency(job, 3).bits, 0);

    assert_code(phl_peek(job, after[0]), PHL_DONE);
    assert_code(phl_peek_result(job, after[0], result, 3), -EMSGSIZE);
    assert_code(phl_peek_result(job, after[0], result, sizeof result), 4);
    assert_string_equal(result, "fine");
    assert_null(phl_peek_message(job, after[0]));

    assert_code(phl_peek(job, after[1]), PHL_ERROR);
    assert_code(phl_peek_result(job, after[1], result, sizeof result), -EDOM);
    assert_contains(phl_peek_message(job, after[1]), ON_PURPOSE);

    assert_code(phl_peek(job, after[2]), PHL_CANCELED);
    assert_code(phl_peek_result(job, after[2], result, sizeof result), -ECANCELED);
    assert_non_null(phl_peek_message(job, after[2]));
    end_done(job);
    assert_done(outcome_of(job));
}

TEST(an_ordinary_job_reads_the_result_of_a_dependency)
{
    uint64_t number = 0;
    phl_job *job = PUPPET(PHL_AFTER(RUN(echo, NUMBER(7))));
    assert_code(phl_peek_result(job, phl_dependency(job, 0), &number, sizeof number), 8);
    assert_int_equal(number, 7);
}

TEST(a_job_that_runs_anyway_waits_until_its_dependencies_have_stopped)
{
    phl_job *stopping = await_step(PUPPET());
    phl_outcome job =
        RUN(nop, PHL_AFTER(RUN(fails), outcome_of(stopping)), PHL_FLAGS(PHL_RUN_ANYWAY));
    phl_cancel(outcome_of(stopping));
    assert_done(RUN(nop));
    assert_waiting(job);
    end_done(stopping);
    assert_done(job);
}

/* Steps */

TEST_WITH(the_state_starts_as_zeros_and_lasts_from_step_to_step, "--workers=1")
{
    for (int round = 0; round < 3; round++) {
        phl_outcome job = RUN(count_steps);
        assert_done(job);
        assert_string_equal(info_of(job)->log, "0\n1\n2\n");
        assert_ok(phl_outcome_free(job));
    }
}

TEST_WITH(yielding_lets_other_ready_jobs_go_first, "--workers=1")
{
    phl_job *job = await_step(PUPPET());
    phl_outcome others = ALL(RUN(nop), RUN(nop), RUN(nop));
    end_step(job, PHL_YIELD);
    await_step(job);
    assert_done(others); /* they have run, since the only worker is in that step */
}

TEST(a_step_that_makes_no_sense_fails_its_job)
{
    const phl_step steps[] = {PHL_PENDING, PHL_ERROR, PHL_WAIT, -1, 99};
    for (size_t i = 0; i < LENGTH(steps); i++) {
        phl_job *job = PUPPET();
        end_step(job, steps[i]);
        assert_code(phl_wait(outcome_of(job), PHL_FOREVER), PHL_ERROR);
    }
}

TEST(a_kernel_knows_its_id_and_its_worker)
{
    unsigned workers = 0;
    for (int i = 0; i < 4; i++) {
        phl_job *job = PUPPET();
        assert_int_equal(phl_job_id(job), id_of(outcome_of(job)));
        workers |= 1U << phl_worker(job);
    }
    assert_int_equal(workers, 0xf);
}

#define TIDY_PUPPET(...) submit_puppet(new_puppet(), PHL_JOB(kernels.tidy_puppet, __VA_ARGS__))

TEST(cleanup_runs_once_before_the_outcome_is_set_however_the_job_ends)
{
    const int codes[] = {0, -ECANCELED, -EDOM};
    for (size_t i = 0; i < LENGTH(codes); i++) {
        phl_job *job = TIDY_PUPPET();
        end_step(job, PHL_YIELD);
        end_step(job, i == 0 ? PHL_DONE : i == 1 ? PHL_CANCELED : phl_fail(job, EDOM, "no"));
        await_cleanup(job);
        assert_pending(outcome_of(job));
        end_done(job);
        assert_true(ends_without_step(job));
        assert_fails(outcome_of(job), codes[i]);
    }
}

TEST(cleanup_runs_after_the_children)
{
    phl_job *parent = TIDY_PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    end_done(parent);
    await_step(child);
    await_phase(outcome_of(parent), PHL_WAITING);
    assert_false(is_active(parent));
    end_done(child);
    await_cleanup(parent);
}

TEST(cleanup_runs_only_for_a_canceled_job_that_had_started)
{
    phl_job *started = await_step(TIDY_PUPPET());
    phl_job *unstarted = TIDY_PUPPET(PHL_AFTER(outcome_of(started)));
    phl_outcome stop = stop_of(outcome_of(started));
    phl_cancel(outcome_of(started));
    end_done(started);
    await_cleanup(started);
    assert_pending(stop);
    end_done(started);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_false(is_active(unstarted));
}

TEST(cleanup_runs_for_a_job_that_timed_out_or_was_denied_a_lazy_buffer)
{
    phl_job *late = TIDY_PUPPET(PHL_TIMEOUT(1));
    assert_fails(outcome_of(late), -ETIMEDOUT);
    phl_job *denied = TIDY_PUPPET(USES(new_failed("x"), PHL_READ | PHL_LAZY));
    end_done(late);
    end_step(denied, phl_await_buffer(denied, 0));
    phl_job *jobs[] = {late, denied};
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        await_cleanup(jobs[i]);
        end_done(jobs[i]);
        assert_true(ends_without_step(jobs[i]));
    }
    assert_fails(outcome_of(denied), -EDOM);
}

static void is_replaced_by_the_puppet(phl_job *job)
{
    (void)job;
}

TEST(a_job_sets_a_cleanup_hook_of_its_own)
{
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent);
    assert_ok(phl_set_cleanup(parent, is_replaced_by_the_puppet));
    end_done(parent);
    assert_ok(phl_set_cleanup(child, is_replaced_by_the_puppet));
    assert_ok(phl_set_cleanup(child, NULL));
    assert_false(is_active(parent));
    end_done(child);
    assert_true(ends_without_step(child));
    await_cleanup(parent);
    assert_pending(outcome_of(parent));
    assert_code(phl_set_cleanup(parent, NULL), -EINVAL);
    end_step(parent, phl_fail(parent, EDOM, "in the hook"));
    assert_true(ends_without_step(parent));
    assert_fails(outcome_of(parent), -EDOM);
}

/* Priorities and executors */

TEST_WITH(priority_orders_ready_jobs, "--workers=1")
{
    enum {
        EACH = 10
    };
    phl_outcome jobs[3 * EACH];
    uint64_t sums[3] = {0};
    phl_job *blocker = await_step(PUPPET());
    for (int i = 0; i < 3 * EACH; i++)
        jobs[i] = RUN(ticket, PHL_PRIORITY(PHL_PRIORITY_LOW + i % 3));
    assert_ok(phl_flush(conn));
    end_done(blocker);
    for (int i = 0; i < 3 * EACH; i++)
        sums[i % 3] += number_of(jobs[i]);
    assert_true(sums[2] / EACH + EACH / 2 < sums[1] / EACH);
    assert_true(sums[1] / EACH + EACH / 2 < sums[0] / EACH);
}

TEST_WITH(a_low_job_gets_an_occasional_turn, "--workers=1")
{
    phl_outcome endless[] = {RUN(fibonacci, NUMBER(80), PHL_PRIORITY(PHL_PRIORITY_HIGH)),
                             RUN(spin, PHL_PRIORITY(PHL_PRIORITY_HIGH))};
    assert_done(RUN(nop, PHL_PRIORITY(PHL_PRIORITY_LOW)));
    assert_done(RUN(nop));
    for (size_t i = 0; i < LENGTH(endless); i++) {
        assert_int_not_equal(phl_cancel(endless[i]), PHL_AFTER_END);
        assert_done(stop_of(endless[i]));
    }
}

TEST(priority_never_reorders_epochs)
{
    phl_value x = new_text("");
    phl_buffer held = hold(x, PHL_WRITE, NULL);
    RUN(append, TEXT("low "), WRITES(x), PHL_PRIORITY(PHL_PRIORITY_LOW));
    RUN(append, TEXT("normal "), WRITES(x), PHL_EXECUTOR("default"));
    RUN(append, TEXT("high"), WRITES(x), PHL_PRIORITY(PHL_PRIORITY_HIGH));
    assert_ok(phl_buffer_release(held));
    assert_text(x, "low normal high");
}

TEST(the_default_executor_exists_and_another_is_refused_by_name)
{
    assert_done(RUN(nop, PHL_EXECUTOR("default")));
    const phl_error *error = error_of(RUN(nop, PHL_EXECUTOR("elsewhere")));
    assert_code(error->code, -ENOENT);
    assert_contains(error->message, "elsewhere");
}

/* Refusals */

/* A job that the daemon refuses marks what it would write. A call that fails submits nothing. */
static void expect_refusal(phl_job_spec spec, int code)
{
    phl_outcome job;
    phl_value source = new_text("read");
    phl_value target = new_text("written");
    phl_access accesses[8] = {phl_read(source), phl_write(target)};
    for (size_t i = 0; i < spec.access_count; i++)
        accesses[2 + i] = spec.accesses[i];
    spec.accesses = accesses;
    spec.access_count += 2;
    int error = phl_submit(conn, &spec, &job);
    assert_code(error ? error : code_of(job), code);
    assert_true(*(error ? phl_last_error() : error_of(job)->message));
    assert_text(target, error ? "written" : strerrorname_np(-code));
    assert_remains(target, "written");
    assert_text(source, "read");
}

#define assert_refused(code, ...) expect_refusal(*PHL_JOB(kernels.ticket, __VA_ARGS__), code)

TEST(a_refused_job_marks_the_epochs_that_it_would_have_written)
{
    static const char too_long[MAX_ARGS + 1];
    phl_value x = new_text("x");
    assert_refused(-ENOENT, PHL_EXECUTOR("elsewhere"));
    assert_refused(-E2BIG, PHL_ARGS(too_long));
    assert_refused(-EINVAL, PHL_PRIORITY(2));
    assert_refused(-EINVAL, PHL_PRIORITY(65536));
    assert_refused(-EINVAL, PHL_FLAGS(1 << 20));
    assert_refused(-EINVAL, USES(x, 0));
    assert_refused(-EINVAL, USES(x, PHL_READ | 1 << 20));
    assert_refused(-EINVAL, USES(x, PHL_READ | PHL_MAYBE | PHL_RECOVER));
    assert_refused(-EPERM, WRITES(new_alias(x, 0, 1, PHL_READ)));
    assert_text(x, "x");
    assert_refused(-EDEADLK, PHL_ACCESS(phl_write(x), phl_write(x)));
    assert_int_equal(tickets_drawn(), 0);
}

TEST(a_job_with_a_stale_handle_is_refused)
{
    phl_value value = new_text("x");
    phl_outcome outcome = RUN(nop);
    assert_ok(phl_value_free(value));
    assert_ok(phl_outcome_free(outcome));
    assert_refused(-ESTALE, WRITES(value));
    assert_refused(-ESTALE, PHL_AFTER(outcome));
    assert_ok(phl_kernel_free(kernels.ticket));
    assert_refused(-ESTALE, PHL_LABEL("a stale kernel"));
}

TEST(a_refused_job_marks_its_epoch_in_its_turn)
{
    phl_value x = new_text("x");
    phl_outcome gate = new_gate();
    RUN(append, TEXT("y"), WRITES(x), PHL_AFTER(gate));
    phl_outcome before = RUN(look, READS(x));
    phl_outcome refused = RUN(nop, WRITES(x), PHL_EXECUTOR("elsewhere"));
    phl_outcome after = RUN(look, READS(x));
    open_gate(gate);
    assert_result(before, "xy");
    assert_origin(after, refused);
}

TEST(submit_checks_declared_arguments)
{
    const struct declared_args good = {1, true, "word"};
    struct declared_args bad[] = {good, good};
    memset(&bad[0].flag, 2, 1);
    memset(bad[1].word, 'x', sizeof bad[1].word);
    phl_access both[] = {phl_read(new_tagged(NULL, "text", "x")), phl_write(new_text("y"))};
    both[1].mode |= PHL_RECOVER;

    assert_result(RUN(declared, PHL_ARGS(good), PHL_ACCESS_AT(both, 2)), "word");
    assert_fails(RUN(declared, PHL_ARGS_AT(&good, sizeof good - 1), PHL_ACCESS_AT(both, 2)),
                 -EINVAL);
    assert_fails(RUN(declared, PHL_ARGS(bad), PHL_ACCESS_AT(both, 2)), -EINVAL);
    for (size_t i = 0; i < LENGTH(bad); i++) {
        const phl_error *error = error_of(RUN(declared, PHL_ARGS(bad[i]), PHL_ACCESS_AT(both, 2)));
        assert_code(error->code, -EINVAL);
        assert_contains(error->message, i == 0 ? "flag" : "word");
    }
}

TEST(a_repeated_operand_takes_the_accesses_that_the_others_leave)
{
    phl_access first = phl_read(new_tagged(NULL, "a", "x"));
    phl_access other = phl_read(new_tagged(NULL, "m", "x"));
    phl_access plain = phl_read(new_text("x"));
    phl_access last = phl_write(new_tagged(NULL, "z", "x"));
    assert_int_equal(number_of(RUN(variadic, PHL_ACCESS(first, last))), 2);
    assert_int_equal(number_of(RUN(variadic, PHL_ACCESS(first, first, last))), 3);
    assert_int_equal(number_of(RUN(variadic, PHL_ACCESS(first, other, first, last))), 4);
    assert_int_equal(number_of(RUN(variadic, PHL_ACCESS(first, plain, other, first, last))), 5);
    assert_contains(error_of(RUN(variadic, PHL_ACCESS(first, plain, other, last)))->message,
                    "access 0 (first) needs a value of type \"a\", not \"m\"");
}

TEST(a_refusal_names_the_repeated_operand_or_its_neighbour)
{
    phl_access first = phl_read(new_tagged(NULL, "a", "x"));
    phl_access last = phl_write(new_tagged(NULL, "z", "x"));
    phl_access other = phl_write(new_text("x"));
    assert_contains(error_of(RUN(variadic))->message, "takes at least 2 accesses, not 0");
    assert_contains(error_of(RUN(variadic, PHL_ACCESS(first)))->message,
                    "takes at least 2 accesses, not 1");
    assert_contains(error_of(RUN(variadic, PHL_ACCESS(first, first, other, last)))->message,
                    "access 2 (middle) must read its value, not write it");
    assert_contains(error_of(RUN(variadic, PHL_ACCESS(first, first, first, other)))->message,
                    "access 3 (last) needs a value of type \"z\"");
    assert_fails(RUN(nop, USES(first.value, PHL_READ | PHL_REPEATED)), -EINVAL);
}

TEST(submit_checks_declared_accesses)
{
    const struct declared_args args = {1, false, "word"};
    phl_value text = new_tagged(NULL, "text", "x");
    phl_value wrong[] = {new_tagged(NULL, "image", "x"), new_text("untagged")};
    phl_value y = new_text("y");
    assert_fails(RUN(declared, PHL_ARGS(args), READS(text)), -EINVAL);
    assert_fails(RUN(declared, PHL_ARGS(args), PHL_ACCESS(phl_read(text), phl_read(y))), -EINVAL);
    for (size_t i = 0; i < LENGTH(wrong); i++)
        assert_fails(RUN(declared, PHL_ARGS(args), PHL_ACCESS(phl_read(wrong[i]), phl_write(y))),
                     -EPROTOTYPE);
    assert_text(y, "EPROTOTYPE");
}
