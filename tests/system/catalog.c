/* Listings of workers, plugins, kernels and named values. */
#include "tests/system/remote.h"

#include <limits.h>

static int note_worker(const phl_worker_info *info, void *context)
{
    unsigned *count = context;
    assert_int_equal(info->index, (*count)++);
    if (info->busy) {
        assert_string_equal(info->kernel, "fixture.puppet");
        assert_true(info->steps > 0);
        notes[0] = info->job;
        notes[1] = info->index;
    }
    return 0;
}

TEST(workers_say_whose_step_they_are_in)
{
    unsigned count = 0;
    phl_job *job = await_step(PUPPET());
    assert_ok(phl_workers_list(conn, note_worker, &count));
    assert_int_equal(count, 4);
    assert_int_equal(notes[0], id_of(outcome_of(job)));
    assert_int_equal(notes[1], phl_worker(job));
    end_done(job);
}

static int spell_plugin(const phl_plugin_info *info, void *text)
{
    char real[PATH_MAX];
    assert_int_equal(info->session == 0, (info->flags & PHL_KEEP) != 0);
    if (*info->path)
        assert_string_equal(realpath(info->path, real),
                            realpath(plugin_path("fixture"), scratch_memory(PATH_MAX)));
    fprintf(text, "%s:%u ", info->name, info->flags);
    return 0;
}

static int check_declared(const phl_kernel_info *info, void *count)
{
    if (strcmp(info->name, "fixture.nop") == 0) {
        assert_true(!info->fields && !info->operands);
    } else if (strcmp(info->name, "fixture.variadic") == 0) {
        assert_true(info->operands[1]->repeated == 1 && info->operands[1]->right == PHL_READ);
        assert_true(!info->operands[0]->repeated && !info->operands[2]->repeated);
    }
    if (strcmp(info->name, "fixture.declared") != 0)
        return 0;
    assert_int_equal(info->args_size, sizeof(struct declared_args));
    assert_int_equal(info->field_count, 3);
    assert_string_equal(info->fields[2]->name, "word");
    assert_int_equal(info->fields[2]->offset, offsetof(struct declared_args, word));
    assert_true(info->fields[2]->size == 11 && info->fields[2]->type == PHL_TEXT);
    assert_true(info->operand_count > 0 && *info->operands[0]->name && *info->summary);
    ++*(int *)count;
    return 0;
}

TEST(plugins_are_listed_and_a_hidden_one_has_no_kernels)
{
    char text[256] = "";
    char expected[256];
    int count = 0;
    phl_connection *other = connect_again(0);
    assert_ok(phl_kernels_list(other, check_declared, &count));
    assert_int_equal(count, 0);
    assert_ok(phl_plugin_load(other, plugin_path("fixture"), trust | PHL_KEEP));
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_ok(phl_plugins_list(other, spell_plugin, stream));
    fclose(stream);
    snprintf(expected, sizeof expected, "std:3 fixture:%u fixture:%u ", trust | PHL_KEEP, trust);
    assert_string_equal(text, expected);
    assert_ok(phl_kernels_list(conn, check_declared, &count));
    assert_int_equal(count, 1);
    assert_ok(phl_plugin_unload(other, "fixture"));
    phl_disconnect(other);
}

static phl_value_info *value_info(void)
{
    phl_value_info *info;
    assert_ok(phl_value_info_get(conn, NAME, &info));
    at_test_end((void (*)(void *))phl_value_info_free, info);
    return info;
}

TEST(a_value_shows_its_size_and_error_unless_a_writer_has_it)
{
    phl_value_info *missing;
    assert_code(phl_value_info_get(conn, NAME, &missing), -ENOENT);
    phl_value x = new_tagged(NAME, "text", "four");
    const phl_value_info *info = value_info();
    assert_string_equal(info->type, "text");
    assert_true(info->size == 4 && info->flags == PHL_VALUE_CONSTRUCTED && !info->error);

    phl_job *writer = await_step(PUPPET(WRITES(x)));
    assert_int_equal(value_info()->flags, PHL_VALUE_BUSY);
    assert_int_equal(value_info()->epoch, info->epoch + 1);
    assert_int_equal(info->queue, info_of(outcome_of(writer))->tickets[0]->queue);
    end_failed(writer);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    assert_int_equal(value_info()->error->origin, id_of(outcome_of(writer)));
}

TEST(a_partitioned_value_shows_the_queues_and_errors_of_its_parts)
{
    phl_value parts[2];
    phl_value whole = new_tagged(NAME, NULL, "abcd");
    assert_ok(phl_value_split(whole, (phl_range[]){{0, 2}, {2, 2}}, 2, parts, NULL));
    phl_outcome failed = RUN(fails, WRITES(parts[1]));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    const phl_value_info *info = value_info();
    assert_int_equal(info->part_count, 2);
    assert_int_equal(info->part_queues[1], info_of(failed)->tickets[0]->queue);
    assert_int_equal(info->error->origin, id_of(failed));
    RUN(nop, WRITES(parts[1]), PHL_AFTER(new_gate()));
    assert_int_equal(value_info()->flags, PHL_VALUE_BUSY);
}

/* Each name goes while it is being listed, the one that a page ends with too. */
static int unlink_in_order(const phl_value_info *info, void *count)
{
    char name[16];
    snprintf(name, sizeof name, "%04d", (*(int *)count)++);
    assert_string_equal(info->name, name);
    return phl_value_unlink(conn, info->name);
}

TEST(values_come_in_the_order_of_their_names_across_pages)
{
    enum {
        COUNT = 300
    };
    phl_outcome watch;
    phl_value x = new_text("x");
    for (int i = 0; i < COUNT; i++) {
        char name[32];
        snprintf(name, sizeof name, "- no value %d", i); /* these fill the first page */
        assert_ok(phl_watch(conn, name, PHL_NEXT, &watch));
        snprintf(name, sizeof name, "%04d", i * 7 % COUNT);
        assert_ok(phl_publish(x, name, NULL));
    }
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    int count = 0;
    assert_ok(phl_values_list(conn, unlink_in_order, &count));
    assert_int_equal(count, COUNT);
}

TEST(status_counts_failures_and_cancels)
{
    phl_outcome failed = RUN(fails);
    RUN(nop, PHL_AFTER(failed));
    RUN(quits);
    RUN(nop);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_ERROR);
    const phl_status *now = status();
    assert_true(now->jobs_finished == 4 && now->jobs_failed == 2 && now->jobs_canceled == 1);
}
