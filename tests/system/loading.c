/* Loading, replacing and unloading plugins, and files that are none. */
#include "tests/system/remote.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static int load(const char *name, uint32_t flags)
{
    return load_plugin(plugin_path(name), trust | flags);
}

/* Which edition a lookup finds now, or the lookup's error. */
static int current_edition(void)
{
    phl_kernel kernel;
    int error = phl_kernel_find(conn, "versioned.edition", &kernel);
    if (error)
        return error;
    int edition = (int)number_of(submit(PHL_JOB(kernel)));
    assert_ok(phl_kernel_free(kernel));
    return edition;
}

static off_t size_of(const char *path)
{
    struct stat file = {0};
    assert_ok(stat(path, &file));
    return file.st_size;
}

/* Writes over the file in place, as cp does. */
static void copy_over(const char *target, const char *source, off_t size)
{
    int from = open(source, O_RDONLY | O_CLOEXEC);
    int to = open(target, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_int_equal(sendfile(to, from, NULL, size), size);
    close(from);
    close(to);
}

static void install(const char *target, const char *name)
{
    copy_over(target, plugin_path(name), size_of(plugin_path(name)));
}

TEST(an_unknown_kernel_or_plugin_is_an_error_that_names_it)
{
    const char *names[] = {"fixture.unknown", "unknown.nop", "nop", "fixture.", "builtin.copy"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        phl_kernel kernel;
        assert_code(phl_kernel_find(conn, names[i], &kernel), -ENOENT);
        assert_contains(phl_last_error(), i == 0 || i == 1 ? "unknown" : "");
    }
    assert_code(phl_plugin_unload(conn, "unknown"), -ENOENT);
    assert_contains(phl_last_error(), "unknown");
}

TEST(a_plugin_needs_known_flags)
{
    assert_code(load("edition1", 1 << 20), -EINVAL);
    assert_string_equal(daemon_output(), "");
}

/* The load must fail with a sentence that has the path, and must change nothing. */
static void assert_load_fails(const char *path, int code, const char *cause)
{
    uint64_t plugins = status()->plugins;
    assert_code(load_plugin(path, trust), code);
    assert_contains(phl_last_error(), path + (*path == '.'));
    assert_contains(phl_last_error(), cause);
    assert_int_equal(status()->plugins, plugins);
    assert_code(current_edition(), 1);
}

TEST(a_file_that_is_no_library_is_refused)
{
    const char *text = scratch_path("text.so");
    const char *fifo = scratch_path("fifo.so");
    FILE *file = fopen(text, "we");
    assert_non_null(file);
    fprintf(file, "%200s\n", "This is no plugin.");
    fclose(file);
    assert_ok(mkfifo(fifo, 0600));
    assert_ok(load("edition1", 0));
    assert_load_fails(scratch_path("missing.so"), -ENOENT, "");
    assert_load_fails(text, -ENOEXEC, "");
    assert_load_fails(fifo, -ENOEXEC, "");
    assert_load_fails(server.folder, -ENOEXEC, "");
}

TEST(a_truncated_library_is_refused)
{
    const off_t sizes[] = {0, 3, 64, 1000, 4096, 8192, 10000};
    const char *path = scratch_path("truncated.so");
    assert_ok(load("edition1", 0));
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        copy_over(path, plugin_path("fixture"), sizes[i]);
        assert_load_fails(path, -ENOEXEC, "");
    }
}

TEST(a_faulty_plugin_is_refused_and_the_loaded_version_stays)
{
    assert_ok(load("edition1", 0));
    assert_load_fails(plugin_path("no_descriptor"), -ENOEXEC, "PHL_PLUGIN");
    assert_load_fails(plugin_path("unresolved"), -ENOEXEC, "defined_nowhere");
    assert_load_fails(plugin_path("other_abi"), -EPROTO, "ABI");
    assert_load_fails(plugin_path("newer_api"), -EPROTO, "");
    assert_load_fails(plugin_path("failing_init"), -ENODEV, "init");
    assert_load_fails(plugin_path("bad_name"), -EINVAL, "name");
    assert_load_fails(plugin_path("large_state"), -E2BIG, "state");
    assert_load_fails(plugin_path("odd_alignment"), -EINVAL, "power of two");
    assert_load_fails(plugin_path("text_array"), -EINVAL, "field 0 of edition a type");
    assert_load_fails(plugin_path("ragged_array"), -EINVAL, "field 0 of edition a type");
    assert_load_fails(plugin_path("two_repeated"), -EINVAL, "repeats the operands left and right");
    assert_string_equal(daemon_output(), "init 1\n");
}

TEST(the_daemon_runs_a_private_copy_until_the_file_is_loaded_again)
{
    const char *path = scratch_path("changing.so");
    install(path, "edition1");
    assert_ok(load_plugin(path, trust));
    phl_kernel pinned = kernel_named("versioned.edition");
    assert_ok(truncate(path, 0));
    assert_code(current_edition(), 1);
    for (int round = 0; round < 6; round++) {
        install(path, round % 2 ? "edition1" : "edition2");
        assert_code(current_edition(), 1 + round % 2);
        assert_ok(load_plugin(path, trust));
        assert_code(current_edition(), 2 - round % 2);
        assert_int_equal(number_of(submit(PHL_JOB(pinned))), 1);
    }
}

TEST(a_version_unloads_after_its_last_handle_and_job)
{
    assert_ok(load("edition1", 0));
    phl_kernel kernel = kernel_named("versioned.edition");
    assert_ok(phl_plugin_unload(conn, "versioned"));
    assert_code(current_edition(), -ENOENT);
    phl_outcome gate = new_gate();
    phl_outcome job = submit(PHL_JOB(kernel, PHL_AFTER(gate)));
    assert_ok(phl_kernel_free(kernel));
    assert_int_equal(status()->plugins, 2);
    assert_string_equal(daemon_output(), "init 1\n");
    open_gate(gate);
    assert_int_equal(number_of(job), 1);
    await_condition(status()->plugins == 1);
    await_condition(strcmp(daemon_output(), "init 1\nfini 1\n") == 0);
    assert_string_equal(info_of(job)->kernel, "versioned.edition");
}

TEST(an_error_outlives_the_plugin_where_it_began)
{
    new_tagged(NAME, NULL, "x");
    assert_fails(RUN(fails, WRITES(value_named(NAME))), -EDOM);
    reconnect(0);
    await_condition(status()->plugins == 1);
    assert_string_equal(error_of(RUN(nop, READS(value_named(NAME))))->kernel, "fixture.fails");
}

static void find_the_noted_edition(void)
{
    assert_code(current_edition(), (int)notes[0]);
}

static void assert_others_find(int edition)
{
    notes[0] = edition;
    assert_ok(test_process_wait(start_client(find_the_noted_edition)));
}

TEST(a_plugin_belongs_to_its_session)
{
    assert_ok(load("edition1", 0));
    assert_others_find(-ENOENT);
    reconnect(0);
    assert_code(current_edition(), -ENOENT);
    await_condition(strstr(daemon_output(), "fini 1"));
}

TEST(a_kept_plugin_serves_all_sessions_and_their_own_come_first)
{
    assert_ok(load("edition1", PHL_KEEP));
    reconnect(0);
    assert_code(current_edition(), 1);
    assert_ok(load("edition2", 0));
    assert_code(current_edition(), 2);
    assert_others_find(1);
    assert_ok(phl_plugin_unload(conn, "versioned"));
    assert_code(current_edition(), 1);
    assert_ok(phl_plugin_unload(conn, "versioned"));
    assert_others_find(-ENOENT);
}

TEST(keeping_a_plugin_replaces_one_of_that_name_for_later_lookups)
{
    assert_ok(load("edition1", 0));
    assert_ok(load("edition2", PHL_KEEP));
    assert_code(current_edition(), 2);
    assert_ok(load("edition1", PHL_KEEP));
    assert_others_find(1);
}

TEST(stopping_the_daemon_runs_fini)
{
    assert_ok(load("edition1", PHL_KEEP));
    stop_daemon(0);
    assert_string_equal(daemon_output(),
                        "init 1\nphalansteryd: dropping what only a --state-dir would keep: "
                        "1 kept plugin (\"versioned\")\nfini 1\n");
}

TEST(reloading_under_load_disturbs_no_job)
{
    enum {
        ROUNDS = 8,
        JOBS = 500
    };
    static phl_outcome jobs[ROUNDS][JOBS];
    const char *path = scratch_path("busy.so");
    phl_value turn = new_text("x");
    for (size_t round = 0; round < ROUNDS; round++) {
        install(path, round % 2 ? "edition2" : "edition1");
        assert_ok(load_plugin(path, trust | PHL_KEEP));
        phl_kernel kernel = kernel_named("versioned.edition");
        /* Across the reload, the jobs of one round wait and those of the next run. */
        phl_buffer held = hold(turn, round % 2 ? PHL_READ : PHL_WRITE, NULL);
        for (size_t i = 0; i < JOBS; i++)
            jobs[round][i] = submit(PHL_JOB(kernel, READS(turn)));
        assert_ok(phl_kernel_free(kernel));
        assert_ok(truncate(path, 0));
        assert_ok(load(round % 2 ? "edition1" : "edition2", PHL_KEEP));
        assert_ok(phl_buffer_release(held));
    }
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < JOBS; i++)
            assert_int_equal(number_of(jobs[round][i]), 1 + round % 2);
    await_condition(status()->plugins == 2);
}
