/* Names, publish and watch. */
#include "tests/system/remote.h"

static int create(const char *name, const char *type, uint64_t flags, phl_value *value)
{
    const phl_value_spec spec = {sizeof spec, name, type, "second", 6, PHL_CONSTRUCTED | flags, 0};
    return phl_value_create(conn, &spec, value);
}

static phl_outcome publish(phl_value value)
{
    phl_outcome outcome;
    assert_ok(phl_publish(value, NAME, &outcome));
    return outcome;
}

static phl_outcome watch(uint64_t seen)
{
    phl_outcome outcome;
    assert_ok(phl_watch(conn, NAME, seen, &outcome));
    return outcome;
}

static void leave_a_named_value(void)
{
    RUN(append, TEXT(" and more"), WRITES(new_tagged(NAME, NULL, "left")));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST(a_name_keeps_a_value_for_other_processes_until_it_is_unlinked)
{
    phl_value x;
    assert_code(phl_value_open(conn, NAME, &x, NULL), -ENOENT);
    assert_contains(phl_last_error(), NAME);
    assert_ok(test_process_wait(start_client(leave_a_named_value)));
    await_condition(status()->sessions == 1);
    phl_value kept = value_named(NAME);
    assert_ok(phl_value_unlink(conn, NAME));
    assert_code(phl_value_unlink(conn, NAME), -ENOENT);
    assert_code(phl_value_open(conn, NAME, &x, NULL), -ENOENT);
    assert_text(kept, "left and more");
}

TEST(no_name_survives_the_daemon)
{
    phl_value x;
    new_tagged(NAME, NULL, "x");
    restart_daemon("--workers=1");
    assert_code(phl_value_open(conn, NAME, &x, NULL), -ENOENT);
}

TEST(creating_a_name_opens_the_existing_value_unless_it_is_exclusive)
{
    phl_value second;
    phl_value first = new_tagged(NAME, "text", "first");
    assert_code(create(NAME, "text", PHL_EXCLUSIVE, &second), -EEXIST);
    assert_code(create(NAME, "image", 0, &second), -EPROTOTYPE);
    assert_code(create(NAME, NULL, 0, &second), 0);
    assert_code(create(NAME, "text", 0, &second), 0);
    RUN(append, TEXT("!"), WRITES(second));
    assert_text(first, "first!");
    assert_int_equal(status()->values, 1);
    assert_code(create(OTHER_NAME, NULL, PHL_EXCLUSIVE, &second), 1);
}

TEST(tags_are_compared_without_their_shapes)
{
    phl_value same;
    phl_value shaped = new_tagged(NAME, "text" PHL_SHAPE_MARK "2,3", "abcdef");
    assert_code(create(NAME, "text", 0, &same), 0);
    assert_code(create(NAME, "tex", 0, &same), -EPROTOTYPE);
    assert_code(create(NAME, "texts" PHL_SHAPE_MARK "2,3", 0, &same), -EPROTOTYPE);
    assert_ok(assign(shaped, new_tagged(NULL, "text" PHL_SHAPE_MARK "6", "uvwxyz")));
    assert_text(shaped, "uvwxyz");
}

TEST(a_name_is_any_bytes_up_to_the_limit)
{
    phl_value x;
    char *name = memset(scratch_memory(PHL_NAME_MAX + 2), 0xff, PHL_NAME_MAX);
    new_tagged(name, NULL, "found");
    assert_text(value_named(name), "found");
    assert_ok(phl_value_unlink(conn, name));
    name[PHL_NAME_MAX] = 'x';
    assert_code(create(name, NULL, 0, &x), -E2BIG);
    assert_code(create("", NULL, 0, &x), -EINVAL);
}

TEST(publish_binds_once_the_pending_writers_have_succeeded)
{
    uint64_t versions[2];
    phl_value old;
    phl_value now;
    new_tagged(NAME, NULL, "old");
    phl_value fresh = new_blank();
    phl_outcome gate = new_gate();
    RUN(put, TEXT("new"), WRITES(fresh), PHL_AFTER(gate));
    phl_outcome published = publish(fresh);
    assert_ok(phl_value_free(fresh));
    assert_waiting(published);
    assert_string_equal(info_of(published)->kernel, "builtin.publish");
    assert_ok(phl_value_open(conn, NAME, &old, &versions[0]));
    open_gate(gate);
    assert_done(published);
    assert_ok(phl_value_open(conn, NAME, &now, &versions[1]));
    assert_int_equal(number_of(published), versions[1]);
    assert_true(versions[1] > versions[0]);
    assert_text(old, "old");
    assert_text(now, "new");
}

TEST(a_bad_frame_is_never_published)
{
    assert_done(publish(new_text("good")));
    phl_outcome watcher = watch(PHL_NEXT);
    assert_fails(publish(new_failed("bad")), -EDOM);
    assert_canceled(publish(new_canceled("bad")));
    assert_fails(publish(new_blank()), -ENODATA);
    assert_pending(watcher);
    assert_text(value_named(NAME), "good");
}

/* Publishes a value whose writer waits for `gate`. */
static phl_outcome publish_after(phl_outcome gate)
{
    phl_value value = new_text("slow");
    RUN(nop, WRITES(value), PHL_AFTER(gate));
    return publish(value);
}

TEST(an_older_publish_never_undoes_a_newer_publish_creation_or_unlink)
{
    phl_value x;
    phl_outcome gates[] = {new_gate(), new_gate(), new_gate()};

    phl_outcome older = publish_after(gates[0]);
    new_tagged(NAME, NULL, "created");
    open_gate(gates[0]);
    assert_int_equal(number_of(older), 0);
    assert_text(value_named(NAME), "created");

    older = publish_after(gates[1]);
    assert_done(publish(new_text("newer")));
    open_gate(gates[1]);
    assert_int_equal(number_of(older), 0);
    assert_text(value_named(NAME), "newer");

    older = publish_after(gates[2]);
    assert_ok(phl_value_unlink(conn, NAME));
    open_gate(gates[2]);
    assert_int_equal(number_of(older), 0);
    assert_code(phl_value_open(conn, NAME, &x, NULL), -ENOENT);
}

TEST(an_older_publish_takes_effect_if_the_newer_one_failed)
{
    phl_outcome gate = new_gate();
    phl_outcome older = publish_after(gate);
    assert_fails(publish(new_failed("bad")), -EDOM);
    open_gate(gate);
    assert_true(number_of(older) > 0);
    assert_text(value_named(NAME), "slow");
}

TEST(versions_rise_also_across_an_unlink)
{
    uint64_t first = number_of(publish(new_text("x")));
    assert_ok(phl_value_unlink(conn, NAME));
    assert_true(number_of(publish(new_text("y"))) > first);
}

TEST(a_watch_is_done_when_the_name_has_a_higher_version)
{
    phl_outcome before_the_name[] = {watch(0), watch(PHL_NEXT)};
    assert_pending(before_the_name[0]);
    new_tagged(NAME, NULL, "created");
    uint64_t created = number_of(before_the_name[0]);
    assert_int_equal(number_of(before_the_name[1]), created);
    assert_int_equal(number_of(watch(created - 1)), created);

    phl_outcome next[] = {watch(created), watch(PHL_NEXT)};
    phl_outcome far = watch(UINT64_MAX - 1);
    phl_outcome canceled = watch(created);
    assert_code(phl_cancel(canceled), PHL_BEFORE_START);
    assert_ok(phl_value_unlink(conn, NAME));
    assert_pending(next[0]);
    assert_pending(next[1]);
    uint64_t published = number_of(publish(new_text("published")));
    assert_int_equal(number_of(next[0]), published);
    assert_int_equal(number_of(next[1]), published);
    assert_pending(far);
    assert_canceled(canceled);
}

enum {
    FRAMES = 300
};

static void consume_frames(void)
{
    uint64_t version = 0;
    for (uint64_t latest = 0; latest < FRAMES;) {
        phl_value frame;
        uint64_t number;
        assert_done(watch(version));
        assert_ok(phl_value_open(conn, NAME, &frame, &version));
        assert_ok(phl_value_get(frame, &number, sizeof number));
        assert_ok(phl_value_free(frame));
        assert_true(number > latest && number % 7 != 0);
        latest = number;
    }
}

TEST(a_consumer_gets_ever_newer_good_frames_and_misses_no_wake_up)
{
    pid_t consumer = start_client(consume_frames);
    await_condition(status()->sessions == 2);
    for (uint64_t number = 1; number <= FRAMES; number++) {
        phl_value frame = new_blank();
        submit(PHL_JOB(number % 7 ? kernels.put : kernels.fails, NUMBER(number), WRITES(frame)));
        assert_ok(phl_publish(frame, NAME, NULL));
        assert_ok(phl_value_free(frame));
    }
    assert_ok(test_process_wait(consumer));
    await_condition(status()->values == 1);
}
