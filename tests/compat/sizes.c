/* Structs of other versions than this one, and the fields that are kept free for later ones. */
#include "proto/sized.h"
#include "tests/compat/later.h"
#include "tests/system/shorthand.h"

#include <phalanstery/io.h>

#include <glib.h>
#include <limits.h>

/* Loads later.c's plugin with all its later members zero but this one. */
static int load_with(int mark)
{
    char built[PATH_MAX];
    g_autofree char *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(test_build_path(built, "tests/compat/.libs/later.so"), &bytes,
                                    &size, NULL));
    for (int i = 0; i < MARKS; i++) {
        char *found = memmem(bytes, size, &(uint64_t){MARK(i)}, sizeof(uint64_t));
        assert_non_null(found);
        if (i != mark)
            memset(found, 0, sizeof(uint64_t));
    }
    const char *path = scratch_path("later.so");
    assert_true(g_file_set_contents_full(path, bytes, (gssize)size, 0, 0600, NULL));
    return phl_plugin_load(conn, path, trust);
}

static int check_kernel(const phl_kernel_info *info, void *context)
{
    (void)context;
    if (strcmp(info->name, "later.spawn") != 0)
        return 0;
    assert_string_equal(info->fields[1]->name, "timeout");
    assert_string_equal(info->operands[1]->type, "tag");
    return 1;
}

TEST(a_later_plugin_loads_unless_it_uses_what_is_new)
{
    const char *const types[MARKS] = {"phl_plugin_def", "phl_kernel_def", "phl_field",
                                      "phl_operand"};
    for (int mark = 0; mark < MARKS; mark++) {
        assert_code(load_with(mark), -EPROTO);
        assert_contains(phl_last_error(), types[mark]);
    }
    assert_ok(load_with(MARKS));
    assert_code(phl_kernels_list(conn, check_kernel, NULL), 1);
}

static int run(const char *name, phl_value value, struct oddities oddities)
{
    phl_kernel kernel;
    phl_access accesses[] = {phl_write(value), phl_read(new_tagged(NULL, "tag", ""))};
    assert_ok(phl_kernel_find(conn, name, &kernel));
    return code_of(submit(PHL_JOB(kernel, PHL_ARGS(oddities), PHL_ACCESS_AT(accesses, 2))));
}

TEST(a_later_plugin_runs_unless_it_uses_what_is_new)
{
    assert_ok(load_with(MARKS));
    phl_value value = new_text("abc");
    assert_ok(run("later.spawn", value, (struct oddities){0}));
    assert_text(value, "bcd");
    assert_code(run("later.loop", new_text("a"), (struct oddities){.later = 1}), -EPROTO);
    assert_code(run("later.spawn", new_text("a"), (struct oddities){.later = 1}), -E2BIG);
    const struct oddities invalid[] = {{.timeout = -2}, {.reserved = 1}, {.reserved_in_access = 1}};
    for (size_t i = 0; i < LENGTH(invalid); i++)
        assert_code(run("later.spawn", new_text("a"), invalid[i]), -EINVAL);
}

/* Makes the call with a `spec` that is too small, that uses what is new, and that does not. */
#define assert_takes_later(call, expected, type, ...)                                              \
    do {                                                                                           \
        LATER(type) grown = {{.size = FIRST_SIZE(type) - 1, __VA_ARGS__}, 1};                      \
        const type *spec = &grown.known;                                                           \
        assert_code(call, -EINVAL);                                                                \
        grown.known.size = sizeof grown;                                                           \
        assert_code(call, -E2BIG);                                                                 \
        assert_contains(phl_last_error(), #type);                                                  \
        grown.later = 0;                                                                           \
        assert_code(call, expected);                                                               \
    } while (0)

TEST(a_later_client_works_unless_it_uses_what_is_new)
{
    phl_connection *other;
    phl_value value;
    phl_outcome outcome;
    assert_takes_later(phl_connect_with(spec, &other), 0, phl_connect_spec,
                       .socket = status()->socket);
    phl_disconnect(other);
    assert_takes_later(phl_executor_create(conn, spec), 0, phl_executor_spec, .name = "side",
                       .workers = 1);
    assert_ok(phl_executor_destroy(conn, "side"));
    assert_takes_later(phl_value_create(conn, spec, &value), 1, phl_value_spec, .data = "abc",
                       .data_size = 3, .flags = PHL_CONSTRUCTED);
    assert_text(value, "abc");
    assert_takes_later(phl_submit(conn, spec, &outcome), 0, phl_job_spec, .kernel = kernels.nop,
                       .label = "job");
    assert_string_equal(info_of(outcome)->label, "job");

    phl_file file;
    FILE *stream = tmpfile();
    assert_ok(phl_file_from(conn, fileno(stream), &file));
    fclose(stream);
    assert_takes_later(phl_file_write(file, 0, value, spec, &outcome), 0, phl_job_spec,
                       .label = "write");
    assert_int_equal(number_of(outcome), 3);

    phl_job_spec spec = {.size = sizeof spec, .kernel = kernels.nop, .reserved = 1};
    assert_code(phl_submit(conn, &spec, NULL), -EINVAL);
}

/* No struct has grown yet, so this one stands for those that will. */
TEST(what_an_older_caller_lacks_is_zero)
{
    LATER(phl_executor_spec) copy;
    const struct sized_type grown = {"grown", FIRST_SIZE(phl_executor_spec), sizeof copy};
    phl_executor_spec older = {sizeof older, .workers = 3, .node_plus_one = 4};
    memset(&copy, 0xff, sizeof copy);
    assert_ok(sized_copy_spec(&grown, &copy, &older));
    assert_int_equal(copy.known.size, sizeof copy);
    assert_int_equal(copy.known.node_plus_one, 4);
    assert_int_equal(copy.later, 0);
}
