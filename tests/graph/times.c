/* Time spent and the critical path, for jobs whose steps are at given moments. */
#include "client/cli/graph/model/build.h"
#include "client/cli/graph/model/intervals.h"
#include "client/cli/graph/model/paths.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define NOW 10000
#define AFTER(id) .after = &(phl_id){id}, .after_count = 1
#define STEPS(...) ((const struct step[]){__VA_ARGS__, {0, 0}})

static source *new_source(bool recorded)
{
    source *from = source_new();
    if (recorded)
        source_begin_recording(from, 100);
    from->taken_at = NOW;
    return from;
}

/* Ids count from 1. A job has ended unless it has another phase. */
static void add(source *from, phl_job_info info, const struct step *steps)
{
    info.id = from->outcomes->infos->len + 1;
    info.kind = PHL_KIND_JOB;
    info.phase = info.phase ? info.phase : PHL_ENDED;
    info.flags = info.started_at ? PHL_TIMED : 0;
    info.started |= info.started_at || steps;
    info.kernel = info.label = info.waits_for = "";
    snapshot_add(&info, from->outcomes);
    for (; steps && steps->end; steps++)
        source_add_step(from, info.id, *steps);
}

/* `expected` has "ID:TIME" for each job on the path, with its time there. */
static void assert_path(source *from, const char *expected)
{
    g_autoptr(model) graph = model_build(from);
    intervals_find(graph);
    g_autoptr(paths) found = paths_new(graph);
    g_autoptr(GString) path = g_string_new(NULL);
    uint64_t sum = 0;
    for (guint i = 0; i < found->critical->len; i++) {
        const struct vertex *vertex = &graph->vertices[g_array_index(found->critical, uint32_t, i)];
        g_string_append_printf(path, "%s%d:%d", i ? " " : "", (int)vertex->info->id,
                               (int)vertex->critical_time);
        sum += vertex->critical_time;
    }
    assert_string_equal(path->str, expected);
    assert_int_equal(found->critical_time, sum);
    assert_false(found->cyclic);
}

static void a_parent_and_its_helper_do_not_outweigh_a_longer_job(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(true);
    add(from, (phl_job_info){0}, STEPS({100, 300}, {300, 600}));
    add(from, (phl_job_info){.parent = 1}, STEPS({110, 590}));
    add(from, (phl_job_info){0}, STEPS({100, 800}));
    assert_path(from, "3:700");
}

static void a_parent_counts_before_and_after_its_child(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(true);
    add(from, (phl_job_info){0}, STEPS({900, 950}, {100, 400}));
    add(from, (phl_job_info){.parent = 1}, STEPS({300, 900}));
    add(from, (phl_job_info){AFTER(1)}, STEPS({1000, 1005}));
    assert_path(from, "1:250 2:600 3:5");
}

static void children_count_in_turn_only_if_a_step_lies_between_them(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(true);
    add(from, (phl_job_info){0}, STEPS({100, 110}, {410, 420}));
    add(from, (phl_job_info){.parent = 1}, STEPS({110, 210}));
    add(from, (phl_job_info){.parent = 1}, STEPS({210, 410}));
    add(from, (phl_job_info){.parent = 1}, STEPS({420, 720}));
    assert_path(from, "1:20 3:200 4:300");
}

static void a_timed_child_leaves_its_parent_when_it_is_spawned(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(true);
    add(from, (phl_job_info){0}, STEPS({100, 400}));
    add(from, (phl_job_info){.parent = 1, .submitted_at = 110, .started_at = 400},
        STEPS({400, 900}));
    assert_path(from, "1:10 2:500");
}

static void an_early_release_counts_the_overlap_once(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(true);
    add(from, (phl_job_info){0}, STEPS({100, 600}));
    add(from, (phl_job_info){AFTER(1)}, STEPS({300, 900}));
    assert_path(from, "1:200 2:600");
}

static void a_lazy_buffer_is_waited_for_in_a_later_step(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(true);
    add(from, (phl_job_info){0}, STEPS({100, 600}));
    add(from, (phl_job_info){AFTER(1)}, STEPS({110, 200}, {600, 650}));
    assert_path(from, "1:500 2:50");
}

static void a_step_that_has_not_returned_counts(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(true);
    add(from, (phl_job_info){0}, STEPS({100, 600}));
    add(from, (phl_job_info){.phase = PHL_RUNNING, .started = 1, .long_step = 5000}, NULL);
    assert_path(from, "2:5000");
}

static void a_listed_parent_does_not_spend_its_childrens_time(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(false);
    add(from, (phl_job_info){.started_at = 100, .ended_at = 1010, .run_time = 30, .steps = 2},
        NULL);
    add(from, (phl_job_info){.parent = 1, .started_at = 110, .ended_at = 200}, NULL);
    add(from, (phl_job_info){.parent = 1, .started_at = 200, .ended_at = 1000}, NULL);
    add(from, (phl_job_info){AFTER(1), .started_at = 2000, .ended_at = 2005}, NULL);
    assert_path(from, "1:30 3:800 4:5");
}

static void a_listed_parent_spends_its_first_step_and_untimed_waits(void **state)
{
    (void)state;
    g_autoptr(source) from = new_source(false);
    add(from, (phl_job_info){.phase = PHL_RUNNING, .started_at = 1000}, NULL);
    add(from, (phl_job_info){.parent = 1, .phase = PHL_RUNNING, .started_at = 2000}, NULL);
    add(from, (phl_job_info){.phase = PHL_WAITING, .started_at = 3000, .run_time = 5, .steps = 1},
        NULL);
    add(from, (phl_job_info){.parent = 3, .phase = PHL_RUNNING, .started = 1}, NULL);
    g_autoptr(model) graph = model_build(from);
    intervals_find(graph);
    assert_int_equal(graph->vertices[0].time, NOW - 1000);
    assert_int_equal(graph->vertices[2].time, NOW - 3000);
}

static void add_random(source *from, GRand *random, int32_t count)
{
    struct step steps[5] = {0};
    uint64_t at = (uint64_t)g_rand_int_range(random, 100, NOW / 2), run_time = 0;
    int step_count = g_rand_int_range(random, 0, 5);
    for (int i = 0; i < step_count; i++) {
        steps[i].start = at += (uint64_t)g_rand_int_range(random, 0, 100);
        steps[i].end = at += (uint64_t)g_rand_int_range(random, 1, 1000);
        run_time += steps[i].end - steps[i].start;
    }
    phl_job_info info = {AFTER((phl_id)g_rand_int_range(random, 0, count)),
                         .parent = (phl_id)g_rand_int_range(random, 0, 2 * count),
                         .phase = g_rand_int_range(random, PHL_WAITING, PHL_ENDED + 1)};
    if (!from->recorded_steps) {
        info.started_at = steps[0].start;
        info.ended_at = at;
        info.run_time = run_time;
        info.steps = (uint64_t)step_count;
    }
    add(from, info, from->recorded_steps && step_count ? steps : NULL);
}

/* The edges need not agree with the times here, and may form cycles. */
static void no_path_is_longer_than_the_run_or_shorter_than_a_job(void **state)
{
    (void)state;
    for (guint32 seed = 0; seed < 2000; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(source) from = new_source(seed % 2);
        int32_t count = g_rand_int_range(random, 1, 30);
        for (int32_t i = 0; i < count; i++)
            add_random(from, random, count);
        g_autoptr(model) graph = model_build(from);
        intervals_find(graph);
        g_autoptr(paths) found = paths_new(graph);
        assert_in_range(found->critical_time, 0, NOW - 100);
        for (uint32_t v = 0; found->by_time && v < graph->count; v++) {
            const struct vertex *vertex = &graph->vertices[v];
            assert_in_range(vertex->time, vertex->critical_time,
                            found->cyclic ? NOW : found->critical_time);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parent_and_its_helper_do_not_outweigh_a_longer_job),
        cmocka_unit_test(a_parent_counts_before_and_after_its_child),
        cmocka_unit_test(children_count_in_turn_only_if_a_step_lies_between_them),
        cmocka_unit_test(a_timed_child_leaves_its_parent_when_it_is_spawned),
        cmocka_unit_test(an_early_release_counts_the_overlap_once),
        cmocka_unit_test(a_lazy_buffer_is_waited_for_in_a_later_step),
        cmocka_unit_test(a_step_that_has_not_returned_counts),
        cmocka_unit_test(a_listed_parent_does_not_spend_its_childrens_time),
        cmocka_unit_test(a_listed_parent_spends_its_first_step_and_untimed_waits),
        cmocka_unit_test(no_path_is_longer_than_the_run_or_shorter_than_a_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
