/* What kernels and clients do with a buffer that they hold. */
#include "tests/system/remote.h"

#include <fcntl.h>
#include <unistd.h>

/* Kernels */

TEST(a_kernel_sees_aligned_buffers_in_the_order_of_its_accesses)
{
    phl_job *job = PUPPET(PHL_ACCESS(phl_write(new_text("one")), phl_read(new_text("three"))));
    assert_int_equal(phl_buffer_count(job), 2);
    assert_string_equal(seen_by(job, 0), "one");
    assert_string_equal(seen_by(job, 1), "three");
    assert_int_equal((uintptr_t)phl_data(job, 0) % 64, 0);
    assert_int_equal((uintptr_t)phl_data(job, 1) % 64, 0);
    assert_int_equal(phl_rows(job, 1), 1);
    assert_int_equal(phl_stride(job, 1), 5);
}

TEST(a_buffer_that_the_job_does_not_have_is_an_error)
{
    phl_job *job = PUPPET(WRITES(new_text("x")));
    assert_null(phl_data(job, 1));
    assert_int_equal(phl_size(job, 1), 0);
    assert_code(phl_resize(job, 1, 1), -EBADF);
    assert_code(phl_release(job, 1), -EBADF);
    assert_code(phl_take(job, 0, 1), -EBADF);
    assert_code(phl_take(job, 1, 0), -EBADF);
    end_step(job, phl_await_buffer(job, 1));
    assert_fails(outcome_of(job), -EBADF);
}

TEST(resizing_keeps_the_bytes_and_adds_zeros)
{
    const size_t sizes[] = {6, 100, 5000, 1 << 20};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        char *bytes = memset(scratch_memory(sizes[i]), 'x', sizes[i]);
        phl_value x = new_text(scratch_text(bytes, sizes[i]));
        phl_job *job = PUPPET(WRITES(x));
        assert_ok(phl_resize(job, 0, sizes[i] - 3));
        assert_ok(phl_resize(job, 0, sizes[i]));
        assert_ok(phl_resize(job, 0, 3 * sizes[i]));
        assert_int_equal((uintptr_t)phl_data(job, 0) % 64, 0);
        end_done(job);
        char *expected = memset(scratch_memory(3 * sizes[i]), 'x', sizes[i] - 3);
        char *actual = scratch_memory(3 * sizes[i]);
        assert_ok(phl_value_get(x, actual, 3 * sizes[i]));
        assert_memory_equal(actual, expected, 3 * sizes[i]);
    }
}

TEST(a_read_may_neither_resize_nor_take)
{
    phl_job *job = PUPPET(PHL_ACCESS(phl_read(new_text("x")), phl_write(new_text("y"))));
    assert_code(phl_resize(job, 0, 1), -EPERM);
    assert_code(phl_take(job, 0, 1), -EPERM);
    assert_code(phl_take(job, 1, 0), -EPERM);
    assert_string_equal(seen_by(job, 0), "x");
    assert_string_equal(seen_by(job, 1), "y");
}

TEST(an_early_release_is_a_success_whatever_comes_after)
{
    phl_value x = new_failed("old");
    phl_value y = new_text("y");
    phl_job *job = PUPPET(PHL_ACCESS(phl_use(x, PHL_WRITE | PHL_RECOVER), phl_read(y)));
    phl_outcome reader = RUN(look, READS(x));
    phl_outcome writer = RUN(nop, WRITES(y));
    assert_ok(phl_flush(conn));
    scribble(job, 0, "new");
    assert_ok(phl_release(job, 0));
    assert_ok(phl_release(job, 1));
    assert_result(reader, "new");
    assert_done(writer);
    assert_null(phl_data(job, 0));
    assert_code(phl_release(job, 0), -EBADF);
    assert_code(phl_resize(job, 0, 1), -EBADF);
    end_failed(job);
    assert_fails(outcome_of(job), -EDOM);
    assert_text(x, "new");
}

TEST(a_cancel_spares_only_the_buffers_that_were_released_before_it)
{
    phl_value before = new_text("x");
    phl_value after = new_text("y");
    phl_job *job = PUPPET(PHL_ACCESS(phl_write(before), phl_write(after)));
    assert_ok(phl_release(job, 0));
    assert_code(phl_cancel(outcome_of(job)), PHL_AFTER_START);
    assert_ok(phl_release(job, 1));
    end_done(job);
    assert_text(before, "x");
    assert_text(after, "ECANCELED");
}

TEST(taking_moves_the_contents_without_a_copy)
{
    phl_value from = new_text("moved");
    phl_value to = new_failed("replaced");
    phl_job *job = PUPPET(PHL_ACCESS(phl_write(from), phl_overwrite(to)));
    const void *address = phl_data(job, 0);
    assert_ok(phl_take(job, 0, 1));
    assert_null(phl_data(job, 0));
    assert_code(phl_take(job, 0, 1), -ENODATA);
    end_done(job);
    assert_text(from, "ENODATA");
    assert_text(to, "moved");
    assert_ptr_equal(phl_data(PUPPET(WRITES(to)), 0), address);
}

TEST(the_memory_of_a_held_buffer_does_not_move)
{
    phl_value read = new_text("read"), written = new_text("written");
    phl_job *job = PUPPET(PHL_ACCESS(phl_read(read), phl_write(written)));
    const void *addresses[] = {phl_data(job, 0), phl_data(job, 1)};
    phl_outcome later = RUN(append, TEXT(", and then much more"), WRITES(read));
    assert_ok(phl_value_free(written));
    assert_ok(phl_flush(conn));

    int made = phl_create(job);
    assert_ok(phl_resize(job, (size_t)made, 1 << 20));
    assert_ok(phl_resize(job, 1, phl_size(job, 1)));
    end_step(job, phl_await(job, SPAWN(job, "look", READS(phl_held(0)))));
    end_step(job, PHL_YIELD);
    assert_ptr_equal(phl_data(job, 0), addresses[0]);
    assert_ptr_equal(phl_data(job, 1), addresses[1]);
    end_done(job);
    assert_done(later);
}

TEST(take_and_release_does_both)
{
    phl_value from = new_text("moved");
    phl_job *job = PUPPET(PHL_ACCESS(phl_write(from), phl_write(new_blank())));
    assert_ok(phl_take_and_release(job, 0, 1));
    assert_text(from, "ENODATA");
    assert_string_equal(seen_by(job, 1), "moved");
}

TEST(taking_needs_equal_types)
{
    phl_job *job = PUPPET(PHL_ACCESS(phl_write(new_tagged(NULL, "text", "x")),
                                     phl_write(new_tagged(NULL, "image", "y")),
                                     phl_write(new_tagged(NULL, "text", "z"))));
    assert_code(phl_take_and_release(job, 0, 1), -EPROTOTYPE);
    assert_ok(phl_take(job, 0, 2));
}

TEST(an_overwrite_takes_only_what_it_has_overwritten)
{
    phl_job *job = PUPPET(PHL_ACCESS(phl_overwrite(new_text("old")), phl_write(new_blank())));
    assert_true(phl_take(job, 0, 1) < 0);
    scribble(job, 0, "new");
    assert_ok(phl_take(job, 0, 1));
    assert_string_equal(seen_by(job, 1), "new");
}

/* Clients */

TEST(a_client_waits_for_its_turn_and_holds_up_later_jobs)
{
    phl_buffer buffer;
    phl_outcome granted;
    void *data;
    size_t size;
    phl_value x = new_text("a");
    phl_outcome gate = new_gate();
    RUN(append, TEXT("b"), WRITES(x), PHL_AFTER(gate));
    assert_ok(phl_acquire(x, PHL_WRITE, &buffer, &granted));
    phl_outcome later = RUN(look, READS(x));
    assert_code(phl_buffer_map(buffer, 0, &data, &size), -EAGAIN);
    assert_code(phl_buffer_map(buffer, PHL_MS(1), &data, &size), -EAGAIN);
    assert_pending(granted);
    open_gate(gate);
    assert_done(granted);
    assert_ok(phl_buffer_map(buffer, 0, &data, &size));
    assert_int_equal(size, 2);
    assert_memory_equal(data, "ab", 2);
    assert_int_equal((uintptr_t)data % 64, 0);
    assert_waiting(later);
    memset(data, 'c', size);
    assert_ok(phl_buffer_release(buffer));
    assert_result(later, "cc");
}

/* Asks the kernel to write there, which fails cleanly on a read-only page. */
static bool is_writable(void *address)
{
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    bool written = read(zeros, address, 1) == 1;
    close(zeros);
    return written;
}

TEST(pointers_lead_into_the_store_and_those_for_reading_are_read_only)
{
    void *for_writing;
    void *for_reading;
    phl_value x = new_text("x");
    assert_ok(phl_buffer_release(hold(x, PHL_READ, &for_reading)));
    hold(x, PHL_WRITE, &for_writing);
    *(volatile char *)for_writing = 'y';
    assert_int_equal(*(volatile char *)for_reading, 'y');
    assert_true(is_writable(for_writing));
    assert_false(is_writable(for_reading));
}

TEST(a_client_constructs_and_resizes)
{
    phl_buffer buffer;
    void *data;
    size_t size;
    phl_value x = new_blank();
    assert_ok(phl_acquire(x, PHL_OVERWRITE, &buffer, NULL));
    assert_ok(phl_buffer_resize(buffer, 2, &data));
    memset(data, 'a', 2);
    assert_ok(phl_buffer_resize(buffer, 100000, &data));
    assert_memory_equal(data, "aa\0", 3);
    assert_ok(phl_buffer_resize(buffer, 1, &data));
    assert_ok(phl_buffer_map(buffer, 0, &data, &size));
    assert_int_equal(size, 1);
    assert_ok(phl_buffer_release(buffer));
    assert_text(x, "a");
    assert_code(phl_buffer_resize(hold(x, PHL_READ, NULL), 2, &data), -EPERM);
}

TEST(only_a_buffer_that_was_mapped_changes_the_value)
{
    phl_buffer buffer;
    phl_outcome granted;
    void *data;
    phl_value x = new_failed("old");
    assert_ok(phl_acquire(x, PHL_WRITE | PHL_RECOVER, &buffer, &granted));
    assert_done(granted);
    assert_ok(phl_buffer_release(buffer));
    assert_text(x, "EDOM");

    buffer = hold(x, PHL_OVERWRITE, &data);
    memset(data, 'n', 3);
    assert_ok(phl_buffer_release(buffer));
    assert_text(x, "nnn");
}

TEST(a_buffer_that_is_released_before_its_turn_changes_nothing)
{
    phl_buffer queued;
    phl_outcome granted;
    phl_value x = new_text("x");
    phl_buffer current = hold(x, PHL_WRITE, NULL);
    assert_ok(phl_acquire(x, PHL_WRITE, &queued, &granted));
    phl_outcome next = RUN(look, READS(x));
    assert_ok(phl_buffer_release(queued));
    assert_waiting(next);
    assert_ok(phl_buffer_release(current));
    assert_result(next, "x");
    assert_int_not_equal(phl_wait(granted, PHL_FOREVER), PHL_PENDING);
}

TEST(a_client_fails_as_a_writer)
{
    phl_value x = new_text("x");
    phl_buffer buffer = hold(x, PHL_WRITE, NULL);
    assert_ok(phl_buffer_fail(buffer, ENOLINK, "the camera is gone"));
    const phl_error *error = error_of(RUN(nop, READS(x)));
    assert_code(error->code, -ENOLINK);
    assert_string_equal(error->message, "the camera is gone");
    assert_code(phl_buffer_release(buffer), -ESTALE);

    phl_value y = new_text("y");
    assert_ok(phl_buffer_fail(hold(y, PHL_READ, NULL), ENOLINK, "only a reader"));
    assert_text(y, "y");
}

TEST(a_denied_buffer_ends_its_outcome_as_a_job_would)
{
    phl_buffer buffer;
    phl_outcome granted;
    void *data;
    phl_value x = new_text("x");
    phl_outcome writer = RUN(fails, WRITES(x));
    assert_ok(phl_acquire(x, PHL_WRITE, &buffer, &granted));
    assert_origin(granted, writer);
    assert_code(phl_buffer_resize(buffer, 1, &data), -EDOM);
    assert_code(phl_buffer_map(buffer, 0, &data, NULL), -EDOM);
    assert_contains(phl_last_error(), ON_PURPOSE);
    assert_ok(phl_buffer_release(buffer));
}

TEST(a_canceled_write_buffer_marks_its_epoch)
{
    phl_buffer queued;
    phl_outcome granted;
    void *data;
    phl_value x = new_text("x");
    phl_buffer current = hold(x, PHL_WRITE, NULL);
    assert_ok(phl_acquire(x, PHL_WRITE, &queued, &granted));
    assert_code(phl_cancel(granted), PHL_BEFORE_START);
    assert_code(phl_buffer_map(queued, PHL_FOREVER, &data, NULL), -ECANCELED);
    assert_ok(phl_buffer_release(queued));
    assert_ok(phl_buffer_release(current));
    assert_text(x, "ECANCELED");
    assert_remains(x, "x");
}

TEST(a_client_cannot_acquire_lazily_or_in_an_unknown_mode)
{
    phl_value x = new_text("x");
    assert_string_equal(text_in(x, PHL_READ | PHL_LAZY), "EINVAL");
    assert_string_equal(text_in(x, 0), "EINVAL");
    assert_string_equal(text_in(x, PHL_READ | PHL_MAYBE | PHL_OR_CANCEL), "EINVAL");
    assert_text(x, "x");
}

TEST(a_buffer_keeps_the_storage_alive)
{
    void *data;
    phl_value x = new_text("kept");
    phl_buffer buffer = hold(x, PHL_READ, &data);
    assert_ok(phl_value_free(x));
    new_text("over");
    assert_int_equal(status()->values, 2);
    assert_memory_equal(data, "kept", 4);
    assert_ok(phl_buffer_release(buffer));
    await_condition(status()->values == 1);
}
