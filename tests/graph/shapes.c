/* The model, on what a daemon shows only rarely: cycles, wrapped epochs, and writers that are gone.
 */
#include "client/cli/graph/model/build.h"
#include "client/cli/graph/model/fold.h"
#include "client/cli/graph/model/intervals.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LAST_EPOCH ((UINT64_C(1) << 31) - 1)

/* Ids count from 1, so the job with id N is vertex N - 1. */
static void add(source *from, phl_job_info info)
{
    info.id = from->outcomes->infos->len + 1;
    info.kind = info.kind ? info.kind : PHL_KIND_JOB;
    info.phase = info.ended_at ? PHL_ENDED : PHL_WAITING;
    info.flags = info.ended_at ? PHL_TIMED : 0;
    info.kernel = info.label = info.waits_for = "";
    snapshot_add(&info, from->outcomes);
}

static void add_after(source *from, phl_id before)
{
    add(from, (phl_job_info){.after = &before, .after_count = 1});
}

static void add_ticket(source *from, uint64_t epoch, bool writes)
{
    const phl_ticket *ticket = &(phl_ticket){.queue = 1, .epoch = epoch, .writes = writes};
    add(from, (phl_job_info){.tickets = &ticket, .ticket_count = 1});
}

static void assert_edges(const model *graph, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t i = 0; i < graph->edges->len; i++)
        g_string_append_printf(found, "%s%u>%u", i ? " " : "", model_edge(graph, i)->from + 1,
                               model_edge(graph, i)->to + 1);
    assert_string_equal(found->str, expected);
}

static void epochs_wrap(void **state)
{
    (void)state;
    g_autoptr(source) from = source_new();
    add_ticket(from, LAST_EPOCH, true);
    add_ticket(from, LAST_EPOCH, false);
    add_ticket(from, 0, true);
    add_ticket(from, 1, true);
    g_autoptr(model) graph = model_build(from);
    assert_edges(graph, "1>2 2>3 3>4");
}

static void missing_epochs_are_bridged(void **state)
{
    (void)state;
    g_autoptr(source) from = source_new();
    add_ticket(from, 1, true);
    add_ticket(from, 3, false);
    add_ticket(from, 3, false);
    add_ticket(from, 5, false);
    add_ticket(from, 8, true);
    g_autoptr(model) graph = model_build(from);
    assert_edges(graph, "1>2 1>3 3>4 2>5 3>5 4>5");
}

static void two_crowds_of_readers_need_few_edges(void **state)
{
    (void)state;
    g_autoptr(source) from = source_new();
    for (int i = 0; i < 2000; i++)
        add_ticket(from, i / 1000, false);
    g_autoptr(model) graph = model_build(from);
    assert_int_equal(graph->edges->len, 1000);
}

/* The ring runs against the ids, so the search is as deep as the ring is long. */
static void a_long_cycle_is_found_and_folded(void **state)
{
    (void)state;
    const uint32_t length = 200000;
    g_autoptr(source) from = source_new();
    for (uint32_t id = 1; id <= length; id++)
        add_after(from, id % length + 1);
    g_autoptr(model) graph = model_build(from);
    intervals_find(graph);
    graph->vertices[7].focus = true;
    model_narrow(graph);
    g_autoptr(paths) found = paths_new(graph);
    assert_true(found->cyclic);
    assert_int_equal(found->critical_jobs, length);
    g_autoptr(fold) folded = fold_new(graph, found, 100);
    assert_in_range(folded->nodes->len, 2, 100);
}

/* A path that is too long to draw is folded in runs, and with no job that is off it. */
static void a_long_path_is_folded_apart(void **state)
{
    (void)state;
    g_autoptr(source) from = source_new();
    from->taken_at = 1000000;
    for (uint64_t id = 1, at = 1; id <= 2000; id++) {
        bool on_path = id <= 1000;
        uint64_t time = id == 500 ? 900 : on_path ? 10 : 1;
        at = on_path ? at : 1;
        add(from, (phl_job_info){.after = &(phl_id){id - 1},
                                 .after_count = on_path,
                                 .started_at = at,
                                 .ended_at = at + time});
        at += time;
    }
    g_autoptr(model) graph = model_build(from);
    intervals_find(graph);
    g_autoptr(paths) found = paths_new(graph);
    g_autoptr(fold) folded = fold_new(graph, found, 300);
    assert_int_equal(fold_node(folded, folded->node_of[499])->count, 1);
    assert_int_not_equal(folded->node_of[498], folded->node_of[500]);
    for (uint32_t v = 0; v < graph->count; v++)
        assert_int_equal(fold_node(folded, folded->node_of[v])->critical, v < 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(epochs_wrap),
        cmocka_unit_test(missing_epochs_are_bridged),
        cmocka_unit_test(two_crowds_of_readers_need_few_edges),
        cmocka_unit_test(a_long_cycle_is_found_and_folded),
        cmocka_unit_test(a_long_path_is_folded_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
