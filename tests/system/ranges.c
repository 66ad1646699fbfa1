/* Children that borrow byte ranges of their parent's buffer. */
#include "tests/system/remote.h"

#define WHOLE phl_held(0)
#define RANGE(parent, offset, size) phl_held_range(parent, 0, offset, size)

/* Waits for the child, which this excuses, and returns 0 or the code that it failed with. */
static int code_of_child(phl_job *parent, phl_outcome child)
{
    int size = await_result(parent, child);
    return size < 0 ? size : 0;
}

#define assert_child(parent, code, ...)                                                            \
    assert_code(code_of_child(parent, SPAWN(parent, __VA_ARGS__)), code)

static int match_label(const phl_job_info *info, void *label)
{
    notes[0] = info->id;
    return strcmp(info->label, label) == 0;
}

static const phl_job_info *info_labelled(const char *label)
{
    assert_code(phl_jobs_list(conn, match_label, (void *)label), 1);
    return info_by_id(notes[0]);
}

static void assert_behind(const phl_job_info *info, uint32_t by, phl_id ahead)
{
    char words[64];
    snprintf(words, sizeof words, "buffer 0, behind job %016llx", (unsigned long long)ahead);
    assert_code(info->phase, PHL_WAITING);
    assert_string_equal(info->waits_for, words);
    assert_int_equal(info->blocker_count, 1);
    assert_int_equal(info->blockers[0]->by, by);
    assert_true(by != PHL_BY_OUTCOME || info->blockers[0]->subject == ahead);
}

/* Order */

TEST(disjoint_ranges_run_at_the_same_time_also_between_loans_of_the_whole)
{
    phl_value x = new_text("ab");
    phl_job *parent = PUPPET(WRITES(x));
    phl_job *before = CHILD_PUPPET(parent, WRITES(WHOLE));
    phl_job *left = CHILD_PUPPET(parent, WRITES(RANGE(parent, 0, 3)), PHL_LABEL("left"));
    phl_job *right = CHILD_PUPPET(parent, WRITES(RANGE(parent, 3, 3)));
    SPAWN(parent, "append", TEXT("!"), WRITES(WHOLE), PHL_LABEL("after"));
    assert_null(phl_data(parent, 0));
    end_done(parent);
    assert_behind(info_labelled("left"), PHL_BY_QUEUE, phl_job_id(before));
    assert_behind(info_labelled("after"), PHL_BY_QUEUE, phl_job_id(before));
    assert_ok(phl_resize(before, 0, 6));
    scribble(before, 0, "abcdef");
    end_done(before);

    assert_string_equal(seen_by(right, 0), "def");
    assert_string_equal(seen_by(left, 0), "abc");
    assert_code(phl_resize(right, 0, 4), -EPERM);
    scribble(right, 0, "DE");
    scribble(left, 0, "A");
    end_done(right);
    assert_behind(info_labelled("after"), PHL_BY_OUTCOME, phl_job_id(left));
    end_done(left);
    assert_text(x, "AbcDEf!");
}

TEST(ranges_that_overlap_wait_unless_both_are_read)
{
    phl_value x = new_text("abcdef");
    phl_job *parent = PUPPET(WRITES(x));
    phl_job *writer = CHILD_PUPPET(parent, WRITES(RANGE(parent, 0, 3)));
    phl_job *wide = CHILD_PUPPET(parent, READS(RANGE(parent, 2, 4)), PHL_LABEL("wide"));
    phl_job *narrow = CHILD_PUPPET(parent, READS(RANGE(parent, 4, 2)));
    SPAWN(parent, "put", TEXT("EF"), OVERWRITES(RANGE(parent, 4, 2)), PHL_LABEL("last"));
    assert_child(parent, 0, "nop", WRITES(RANGE(parent, 1, 0)));
    park(parent, phl_await_buffer(parent, 0));
    assert_string_equal(seen_by(narrow, 0), "ef");
    assert_behind(info_labelled("wide"), PHL_BY_OUTCOME, phl_job_id(writer));
    assert_behind(info_of(outcome_of(parent)), PHL_BY_OUTCOME, phl_job_id(writer));

    scribble(writer, 0, "ABC");
    assert_ok(phl_release(writer, 0));
    assert_string_equal(seen_by(wide, 0), "Cdef");
    end_done(narrow);
    assert_behind(info_labelled("last"), PHL_BY_OUTCOME, phl_job_id(wide));
    end_done(wide);
    assert_string_equal(seen_by(parent, 0), "ABCdEF");
}

TEST(a_range_waits_for_the_parts_that_were_lent_before_it)
{
    phl_value parts[2];
    phl_value x = new_text("abcd");
    assert_ok(phl_value_split(x, (phl_range[]){{0, 2}, {2, 2}}, 2, parts, NULL));
    phl_job *parent = PUPPET(WRITES(x));
    phl_job *writer = CHILD_PUPPET(parent, WRITES(phl_held_part(0, 1)));
    SPAWN(parent, "nop", READS(phl_held_part(0, 1)));
    SPAWN(parent, "put", TEXT("BC"), WRITES(RANGE(parent, 1, 2)), PHL_LABEL("range"));
    SPAWN(parent, "nop", READS(phl_held_part(0, 0)), PHL_LABEL("other part"));
    end_done(parent);
    assert_behind(info_labelled("range"), PHL_BY_QUEUE, phl_job_id(writer));
    assert_behind(info_labelled("other part"), PHL_BY_QUEUE, phl_job_id(writer));
    scribble(writer, 0, "XD");
    end_done(writer);
    assert_text(x, "aBCD");
}

TEST(a_child_lends_ranges_of_its_range_and_a_release_comes_behind_them)
{
    phl_value x = new_text("abcdef");
    phl_job *parent = PUPPET(WRITES(x));
    phl_outcome reader = RUN(look, READS(x));
    phl_job *child = CHILD_PUPPET(parent, WRITES(RANGE(parent, 2, 4)));
    assert_ok(phl_release(parent, 0));
    assert_child(child, -ERANGE, "nop", READS(RANGE(child, 3, 2)));
    phl_job *grandchild = CHILD_PUPPET(child, WRITES(RANGE(child, 1, 2)));
    end_done(child);
    scribble(grandchild, 0, "DE");
    assert_waiting(reader);
    end_done(grandchild);
    assert_result(reader, "abcDEf");
    assert_pending(outcome_of(parent));
}

TEST(a_cancel_reaches_the_children_that_wait_for_ranges)
{
    phl_value x = new_text("abcdef");
    phl_job *parent = PUPPET(WRITES(x));
    phl_job *first = await_step(CHILD_PUPPET(parent, WRITES(RANGE(parent, 0, 4))));
    SPAWN(parent, "ticket", WRITES(RANGE(parent, 2, 4)));
    SPAWN(parent, "ticket", READS(RANGE(parent, 5, 1)));
    park(parent, phl_await_buffer(parent, 0));
    assert_code(phl_cancel(outcome_of(parent)), PHL_AFTER_START);
    assert_code(phl_poll_buffer(parent, 0), 0);
    end_done(parent);
    end_done(first);
    assert_text(x, "ECANCELED");
    assert_int_equal(tickets_drawn(), 0);
}

TEST(a_child_inherits_the_priority_of_one_that_waits_for_its_range)
{
    if (!trust)
        skip(); /* none is inherited from a fenced job's child */
    phl_job *parent = PUPPET(WRITES(new_text("abc")), PHL_PRIORITY(PHL_PRIORITY_LOW));
    phl_id ahead = phl_job_id(CHILD_PUPPET(parent, WRITES(RANGE(parent, 0, 2))));
    SPAWN(parent, "nop", READS(RANGE(parent, 1, 2)), PHL_PRIORITY(PHL_PRIORITY_HIGH));
    RUN(nop, PHL_AFTER(new_gate()), PHL_PRIORITY(PHL_PRIORITY_HIGH)); /* has the daemon look */
    await_condition(info_by_id(ahead)->priority == PHL_PRIORITY_HIGH);
    assert_code(info_of(outcome_of(parent))->priority, PHL_PRIORITY_LOW);
}

/* Refusals */

TEST(each_bad_range_is_refused_with_its_code)
{
    phl_value tiles[2];
    assert_ok(phl_value_tile(new_text("abcdefgh"), 2, 4, 2, 2, tiles, 2, NULL));
    phl_value alias = new_alias(new_text("abcdef"), 1, 2, PHL_WRITE);
    phl_job *parent =
        PUPPET(PHL_ACCESS(phl_write(new_text("abcd")), phl_write(tiles[0]), phl_read(alias)));
    phl_value old = RANGE(parent, 0, 1);
    end_step(parent, PHL_YIELD);
    RANGE(parent, 0, 1);
    assert_child(parent, -ESTALE, "ticket", READS(old));
    assert_child(parent, -EBADF, "ticket", READS(phl_held_range(parent, 3, 0, 1)));
    assert_child(parent, -EINVAL, "ticket", READS(phl_held_range(parent, 1, 0, 1)));
    assert_child(parent, -EPERM, "ticket", WRITES(phl_held_range(parent, 2, 0, 1)));
    assert_child(parent, -ERANGE, "ticket", READS(phl_held_range(parent, 2, 1, 2)));
    assert_child(parent, -ERANGE, "ticket", READS(RANGE(parent, 2, 3)));
    assert_child(parent, -ERANGE, "ticket", READS(RANGE(parent, 5, 0)));
    assert_child(parent, -ERANGE, "ticket", READS(RANGE(parent, 2, SIZE_MAX)));
    assert_child(parent, -EDEADLK, "ticket",
                 PHL_ACCESS(phl_read(WHOLE), phl_read(RANGE(parent, 0, 1))));
    assert_child(parent, -EDEADLK, "ticket",
                 PHL_ACCESS(phl_read(RANGE(parent, 0, 1)), phl_read(WHOLE)));
    assert_int_equal(tickets_drawn(), 0);

    assert_child(parent, 0, "nop",
                 PHL_ACCESS(phl_read(phl_held(2)), phl_read(phl_held_range(parent, 2, 1, 1))));
    assert_child(parent, 0, "nop",
                 PHL_ACCESS(phl_read(RANGE(parent, 0, 2)), phl_read(RANGE(parent, 1, 2)),
                            phl_write(RANGE(parent, 3, 1))));
    assert_child(parent, -EDEADLK, "nop",
                 PHL_ACCESS(phl_read(RANGE(parent, 0, 2)), phl_write(RANGE(parent, 1, 1))));
    assert_child(parent, -EDEADLK, "nop",
                 PHL_ACCESS(phl_write(RANGE(parent, 2, 2)), phl_read(RANGE(parent, 3, 1))));
    end_done(parent);
    assert_done(outcome_of(parent));
}

/* Marks */

TEST(a_writer_that_fails_marks_only_its_range_until_the_buffer_comes_back)
{
    phl_value x = new_text("abcdef");
    phl_job *parent = PUPPET(WRITES(x));
    assert_child(parent, -EDOM, "fails", WRITES(RANGE(parent, 2, 2)));
    assert_child(parent, -ENOLINK, "fails", NUMBER(ENOLINK), READS(RANGE(parent, 0, 2)));
    assert_child(parent, 0, "put", TEXT("AB"), WRITES(RANGE(parent, 0, 2)));
    assert_child(parent, -EDOM, "nop", READS(RANGE(parent, 3, 2)));
    assert_child(parent, 0, "put", TEXT("C"), OVERWRITES(RANGE(parent, 2, 1)));
    assert_child(parent, 0, "nop", READS(RANGE(parent, 0, 3)));
    end_step(parent, phl_await_buffer(parent, 0));
    assert_fails(outcome_of(parent), -EDOM);
    assert_text(x, "EDOM");
    assert_remains(x, "ABCdef");
}

TEST(a_range_heals_itself_until_the_whole_has_its_error)
{
    phl_value x = new_text("abc");
    phl_job *parent = PUPPET(WRITES(x));
    assert_child(parent, -EDOM, "fails", WRITES(RANGE(parent, 1, 1)));
    assert_child(parent, 0, "nop", USES(RANGE(parent, 0, 2), PHL_WRITE | PHL_RECOVER));
    assert_child(parent, 0, "nop", READS(WHOLE));

    assert_child(parent, -ECANCELED, "quits", WRITES(RANGE(parent, 0, 1)));
    assert_child(parent, -EDOM, "fails", WRITES(RANGE(parent, 1, 1)));
    assert_child(parent, -EDOM, "nop", READS(WHOLE));
    assert_child(parent, -EDOM, "nop", READS(RANGE(parent, 2, 1)));
    assert_child(parent, 0, "put", TEXT("ABC"), OVERWRITES(RANGE(parent, 0, 3)));
    assert_child(parent, 0, "nop", READS(RANGE(parent, 2, 1)));
    assert_ok(phl_release(parent, 0));
    assert_text(x, "EDOM");
    assert_remains(x, "ABC");
}

/* Memory */

/* A join takes no buffer back, so all loans are in one set. */
TEST_WITH(a_parent_that_lends_one_range_again_and_again_does_not_grow, "--workers=2",
          "--limit=memory=64M")
{
    enum {
        STEPS = 200,
        IN_A_STEP = 100
    };
    phl_job *parent = PUPPET(WRITES(new_zeros(8)));
    await_step(parent);
    uint64_t before = limit_named("memory").used;
    for (int i = 0; i < 2 * STEPS; i++) {
        assert_ok(
            lend_ranges(parent, i < STEPS ? PHL_WRITE : PHL_READ, (phl_range){2, 4}, 0, IN_A_STEP));
        end_step(parent, phl_join(parent));
    }
    await_step(parent);
    assert_in_range(limit_named("memory").used, 0, before + (128 << 10));
    end_done(parent);
    assert_done(outcome_of(parent));
}

/* In these two, the parent's step keeps the only worker, so its children pile up. */
TEST_WITH(the_reads_of_a_parent_that_reads_cost_no_more_for_overlapping, "--workers=1",
          "--limit=memory=64M")
{
    enum {
        COUNT = 1000
    };
    phl_job *parent = PUPPET(READS(new_zeros(COUNT)));
    assert_ok(lend_ranges(parent, PHL_READ, (phl_range){0, 1}, 1, COUNT));
    assert_in_range(limit_named("memory").used, 0, COUNT * 1024);
    end_done(parent);
    assert_done(outcome_of(parent));
}

TEST_WITH(a_writer_that_is_refused_for_memory_fails_its_parent_even_if_excused, "--workers=1",
          "--limit=memory=1M")
{
    enum {
        WRITERS = 100,
        READERS = 75
    };
    phl_value x = new_zeros(WRITERS);
    phl_job *parent = PUPPET(WRITES(x));
    for (size_t i = 0; i < WRITERS; i++)
        assert_ok(lend_ranges(parent, PHL_WRITE, (phl_range){i, 1}, 0, 1));
    /* These fit. One more wait for each reader of each byte does not. */
    assert_ok(lend_ranges(parent, PHL_READ, (phl_range){0, WRITERS}, 0, READERS));
    phl_outcome writer = SPAWN(parent, "nop", WRITES(RANGE(parent, 0, WRITERS)));
    assert_code(phl_peek(parent, writer), PHL_ERROR);
    end_done(parent);
    assert_contains(error_of(outcome_of(parent))->message, "cannot lend to a child");
    assert_text(x, "ENOBUFS");
}
