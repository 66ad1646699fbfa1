/* Finding an id, or an owner's jobs, looks at few outcomes however many others there are. */
#include "daemon/inspect/search.h"
#include "daemon/runtime/job/build.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/worker.h"
#include "tests/unit/world.h"

enum {
    CROWD = 16 * BLOCK_IDS
};

static size_t collected;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
size_t __real_slab_collect(size_t *cursor, struct slab_search search, void *objects[SLAB_PAGE]);
size_t __wrap_slab_collect(size_t *cursor, struct slab_search search, void *objects[SLAB_PAGE]);

/* Counts every object in the slabs that the search does not skip. */
size_t __wrap_slab_collect(size_t *cursor, struct slab_search search, void *objects[SLAB_PAGE])
{
    size_t count = __real_slab_collect(cursor, (struct slab_search){search.ids, 0}, objects);
    collected += count;
    return count;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct outcome *crowd[CROWD];

static struct outcome *make_crowd(void)
{
    struct outcome *trigger = new_external();
    for (size_t i = 0; i < CROWD; i++)
        crowd[i] = SUBMIT(succeeds, .after = trigger);
    collected = 0;
    return trigger;
}

static void an_id_is_found_among_those_of_its_block(void **state)
{
    (void)state;
    struct outcome *trigger = make_crowd();
    for (size_t i = 0; i < CROWD; i += CROWD / 7) {
        collected = 0;
        assert_ptr_equal(keep_outcome(search_find(crowd[i]->id)), crowd[i]);
        assert_in_range(collected, 1, 2 * BLOCK_IDS);
    }
    assert_ptr_equal(keep_outcome(search_find(trigger->id)), trigger);
    collected = 0;
    assert_null(search_find(crowd[CROWD - 1]->id + (phl_id)100 * BLOCK_IDS));
    assert_in_range(collected, 0, 2 * BLOCK_IDS);
    cancel(trigger);
    run_oldest_first();
}

static void an_owners_jobs_are_canceled_without_a_look_at_the_rest(void **state)
{
    (void)state;
    struct outcome *trigger = make_crowd();
    struct owner leaver;
    owner_init(&leaver, &user, 0, NULL);
    struct job *job = LOCKED(job_new(&leaver, &(struct job_spec){.kernel = &succeeds}));
    struct outcome *own = keep_outcome(outcome_ref(&job->outcome));
    job_launch(job);

    search_cancel_jobs_of(&leaver, true);
    assert_int_equal(code_of(own), -ECANCELED);
    assert_int_equal(code_of(crowd[CROWD - 1]), -EAGAIN);
    assert_in_range(collected, 1, 2 * BLOCK_IDS);
    cancel(trigger);
    run_oldest_first();
    worker_report_completions();
    owner_deinit(&leaver);
}

static struct outcome *child;

static phl_step spawn_one(struct job *job)
{
    child = SPAWN(job, succeeds);
    return PHL_DONE;
}

static void a_child_is_found_although_no_filter_has_its_id(void **state)
{
    (void)state;
    static const struct kernel spawns = {.name = "spawns", .step = spawn_one};
    struct outcome *parent = SUBMIT(spawns);
    run_step(parent);
    assert_ptr_equal(keep_outcome(search_find(child->id)), child);
    assert_false(id_may_be_members(parent->id));
    run_oldest_first();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(an_id_is_found_among_those_of_its_block),
        WORLD_TEST(an_owners_jobs_are_canceled_without_a_look_at_the_rest),
        WORLD_TEST(a_child_is_found_although_no_filter_has_its_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
