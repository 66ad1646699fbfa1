/* Handles that are stale, foreign or none. */
#include "tests/system/shorthand.h"

static void assert_value_is_stale(phl_value value)
{
    char byte = 0;
    phl_value made;
    phl_buffer buffer;
    assert_code(phl_value_get(value, &byte, 1), -ESTALE);
    assert_contains(phl_last_error(), "handle");
    assert_code(phl_value_set(value, &byte, 1), -ESTALE);
    assert_code(phl_value_copy(value, &made, NULL), -ESTALE);
    assert_code(phl_value_assign(value, new_text("x"), NULL), -ESTALE);
    assert_code(phl_value_assign(new_text("x"), value, NULL), -ESTALE);
    assert_code(phl_value_alias(value, 0, 1, PHL_READ, &made), -ESTALE);
    assert_code(phl_value_split(value, &(phl_range){0, 1}, 1, &made, NULL), -ESTALE);
    assert_code(phl_value_tile(value, 1, 1, 1, 1, &made, 1, NULL), -ESTALE);
    assert_code(phl_value_merge(value, NULL), -ESTALE);
    assert_code(phl_publish(value, NAME, NULL), -ESTALE);
    assert_code(phl_acquire(value, PHL_READ, &buffer, NULL), -ESTALE);
    assert_code(refusal_of(PHL_JOB(kernels.nop, READS(value))), -ESTALE);
    assert_code(phl_value_free(value), value.bits ? -ESTALE : 0);
}

static void assert_outcome_is_stale(phl_outcome outcome)
{
    phl_id id;
    phl_error *error;
    phl_outcome made;
    assert_code(phl_poll(outcome), -ESTALE);
    assert_code(phl_wait(outcome, PHL_FOREVER), -ESTALE);
    assert_code(phl_result(outcome, NULL, 0), -ESTALE);
    assert_code(phl_outcome_error(outcome, &error), -ESTALE);
    assert_code(phl_cancel(outcome), -ESTALE);
    assert_code(phl_stopped(outcome, &made), -ESTALE);
    assert_code(phl_any(conn, &outcome, 1, &made), -ESTALE);
    assert_code(phl_external_done(outcome, NULL, 0), -ESTALE);
    assert_code(phl_external_fail(outcome, EDOM, "stale"), -ESTALE);
    assert_code(phl_outcome_id(outcome, &id), -ESTALE);
    assert_code(refusal_of(PHL_JOB(kernels.nop, PHL_AFTER(outcome))), -ESTALE);
    assert_code(phl_outcome_free(outcome), outcome.bits ? -ESTALE : 0);
}

static void assert_buffer_is_stale(phl_buffer buffer)
{
    void *data;
    size_t rows;
    size_t stride;
    assert_code(phl_buffer_map(buffer, 0, &data, NULL), -ESTALE);
    assert_code(phl_buffer_shape(buffer, &rows, &stride), -ESTALE);
    assert_code(phl_buffer_resize(buffer, 1, &data), -ESTALE);
    assert_code(phl_buffer_release(buffer), buffer.bits ? -ESTALE : 0);
}

static void assert_stale_as_anything(uint64_t bits)
{
    assert_value_is_stale((phl_value){bits});
    assert_outcome_is_stale((phl_outcome){bits});
    assert_buffer_is_stale((phl_buffer){bits});
    assert_code(refusal_of(PHL_JOB({bits})), -ESTALE);
    assert_code(phl_kernel_free((phl_kernel){bits}), bits ? -ESTALE : 0);
}

TEST(a_freed_handle_stays_stale_when_others_take_its_place)
{
    phl_value value = new_text("x");
    phl_outcome outcome = new_gate();
    phl_buffer buffer = hold(value, PHL_READ, NULL);
    assert_ok(phl_buffer_release(buffer));
    assert_ok(phl_outcome_free(outcome));
    assert_ok(phl_value_free(value));
    assert_ok(phl_kernel_free(kernels.echo));
    const uint64_t freed[] = {value.bits, outcome.bits, buffer.bits, kernels.echo.bits};
    for (int round = 0; round < 2; round++)
        for (size_t i = 0; i < LENGTH(freed); i++)
            assert_stale_as_anything(freed[i]);
}

TEST(zeros_and_noise_are_no_handles)
{
    const uint64_t noise[] = {0, 1, UINT64_MAX, 0x0123456789abcdef};
    for (size_t i = 0; i < LENGTH(noise); i++)
        assert_stale_as_anything(noise[i]);
}

TEST(a_handle_of_another_kind_is_stale)
{
    assert_outcome_is_stale((phl_outcome){new_text("x").bits});
    assert_value_is_stale((phl_value){new_gate().bits});
    assert_buffer_is_stale((phl_buffer){kernels.nop.bits});
}

TEST(the_handles_of_a_closed_connection_are_stale)
{
    phl_value old = new_text("old");
    reconnect(0);
    phl_value fresh = new_text("fresh");
    assert_stale_as_anything(old.bits);
    assert_text(fresh, "fresh");
}

TEST(a_handle_is_foreign_to_every_other_connection)
{
    phl_value value;
    phl_outcome outcome;
    phl_connection *other = connect_again(0);
    assert_ok(phl_value_new(other, &value));
    assert_ok(phl_external_new(other, &outcome));
    assert_code(refusal_of(PHL_JOB(kernels.nop, READS(value))), -ESTALE);
    assert_code(refusal_of(PHL_JOB(kernels.nop, PHL_AFTER(outcome))), -ESTALE);
    assert_code(phl_value_assign(new_text("x"), value, NULL), -ESTALE);
    assert_code(phl_all(conn, &outcome, 1, &outcome), -ESTALE);
    phl_disconnect(other);
}

TEST(a_reused_slot_never_shows_the_end_of_an_earlier_job)
{
    phl_outcome gate = new_gate();
    for (int round = 0; round < 2000; round++) {
        assert_ok(phl_outcome_free(RUN(nop)));
        phl_outcome waiting = RUN(nop, PHL_AFTER(gate));
        assert_code(round % 100 ? phl_poll(waiting) : state_of(waiting), PHL_PENDING);
        assert_ok(phl_outcome_free(waiting));
    }
}
