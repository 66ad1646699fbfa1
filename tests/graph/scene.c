/*
 * usage: scene PLUGIN SHAPE ARGUMENT
 * Submits jobs in that shape, prints "ready", and stays connected until its standard input ends.
 * Labels tell the jobs apart.
 */
#include "tests/cli/client.h"

#include <phalanstery/inspect.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMED PHL_FLAGS(PHL_TIMED)

static phl_connection *connection;
static const char *plugin;
static phl_kernel noop;

static phl_outcome submit(const phl_job_spec *spec)
{
    phl_outcome outcome;
    check(phl_submit(connection, spec, &outcome));
    return outcome;
}

static void finish(void)
{
    phl_error *error = NULL;
    phl_finish(connection, PHL_FOREVER, &error);
    phl_error_free(error);
}

static phl_value value_named(const char *name)
{
    static const char bytes[128];
    phl_value_spec spec = {.size = sizeof spec,
                           .name = name,
                           .data = bytes,
                           .data_size = sizeof bytes,
                           .flags = PHL_CONSTRUCTED};
    phl_value value;
    check(phl_value_create(connection, &spec, &value));
    return value;
}

/* While it is pending, submitting does not wait at the high-water mark. */
static phl_outcome gate(void)
{
    phl_outcome external;
    check(phl_external_new(connection, &external));
    return external;
}

static phl_outcome use(const char *label, phl_access access)
{
    return submit(PHL_JOB(noop, PHL_LABEL(label), PHL_ACCESS(access)));
}

static phl_outcome fail(const char *label, const char *text, phl_access access)
{
    char message[1024] = "";
    snprintf(message, sizeof message, "%s", text);
    return submit(PHL_JOB(kernel_named(connection, "std.fail"), PHL_ARGS(message), PHL_LABEL(label),
                          PHL_ACCESS(access), TIMED));
}

/* Every kind of edge among jobs that wait, and an external that nothing waits for. */
static void stuck(const char *unused)
{
    (void)unused;
    phl_value x = value_named("x"), grid = value_named("grid"), parts[2];
    check(phl_value_split(grid, (phl_range[]){{0, 64}, {64, 64}}, 2, parts, NULL));
    finish();
    phl_buffer held;
    check(phl_acquire(x, PHL_WRITE, &held, NULL));
    use("w1", phl_write(x));
    phl_outcome readers[] = {use("r1", phl_read(x)), use("r2", phl_read(x))};
    use("w2", phl_write(x));
    use("w3", phl_write(x));

    phl_outcome both;
    check(phl_all(connection, readers, 2, &both));
    submit(PHL_JOB(noop, PHL_LABEL("joined"), PHL_AFTER(both)));
    submit(PHL_JOB(noop, PHL_LABEL("gated"), PHL_AFTER(gate()), PHL_ACCESS(phl_write(parts[1]))));
    use("part", phl_read(parts[1]));
    gate();
}

/* An error that travels by a value and then by `after`, another error, and a sleep and a spin. */
static void story(const char *text)
{
    phl_value value = value_named(text);
    use("prepare", phl_write(value));
    fail(text, text, phl_write(value));
    phl_outcome middle =
        submit(PHL_JOB(noop, PHL_LABEL("middle"), PHL_ACCESS(phl_read(value)), TIMED));
    phl_outcome healthy = submit(PHL_JOB(noop, PHL_LABEL("healthy"), TIMED));
    submit(PHL_JOB(noop, PHL_LABEL("last"), PHL_AFTER(healthy, middle), TIMED));
    fail("other", "another error", phl_write(value_named("spare")));
    finish();

    const uint32_t long_ms = 200, short_ms = 2;
    phl_outcome nap = submit(
        PHL_JOB(kernel_named(connection, "std.sleep"), PHL_ARGS(long_ms), PHL_LABEL("nap"), TIMED));
    phl_outcome work = submit(PHL_JOB(kernel_named(connection, "std.spin"), PHL_ARGS(short_ms),
                                      PHL_LABEL("work"), TIMED));
    submit(PHL_JOB(noop, PHL_LABEL("end"), PHL_AFTER(work, nap), TIMED));
    finish();
}

static void family(const char *unused)
{
    (void)unused;
    check(phl_plugin_load(connection, plugin, 0));
    phl_value value = value_named("estate");
    submit(PHL_JOB(kernel_named(connection, "kin.family"), PHL_LABEL("parent"),
                   PHL_ACCESS(phl_write(value))));
    use("heir", phl_read(value));
    finish();
}

static void tree(const char *argument)
{
    int levels = (int)strtol(argument, NULL, 10);
    check(phl_plugin_load(connection, plugin, PHL_TRUSTED));
    submit(PHL_JOB(kernel_named(connection, "kin.tree"), PHL_ARGS(levels)));
    finish();
}

static void single(const char *kernel)
{
    check(phl_plugin_load(connection, plugin, PHL_TRUSTED));
    submit(PHL_JOB(kernel_named(connection, kernel)));
    finish();
}

/* Untimed failures with two dependents each, and short chains of sleeps with one long sleep. */
static void crowd(const char *failures)
{
    char label[32], name[32], message[1024] = "";
    phl_kernel broken = kernel_named(connection, "std.fail");
    for (long i = 0, count = strtol(failures, NULL, 10); i < count; i++) {
        phl_value value;
        check(phl_value_from(connection, "x", 1, &value));
        snprintf(label, sizeof label, "broken %ld", i);
        snprintf(message, sizeof message, "disk %ld is full\n\tsee the log", i);
        submit(PHL_JOB(broken, PHL_ARGS(message), PHL_LABEL(label), PHL_ACCESS(phl_write(value))));
        for (int j = 0; j < 2; j++)
            submit(PHL_JOB(noop, PHL_ACCESS(phl_read(value)), TIMED));
    }
    finish();

    phl_kernel sleep = kernel_named(connection, "std.sleep");
    for (int i = 0; i < 100; i++) {
        snprintf(name, sizeof name, "shard-%d.", i);
        phl_value value = value_named(name);
        for (int j = 0; j < 4; j++) {
            uint32_t ms = i == 70 && j == 2 ? 100 : 0;
            snprintf(label, sizeof label, "item %d.%d", i, j);
            submit(PHL_JOB(sleep, PHL_ARGS(ms), PHL_LABEL(label), PHL_ACCESS(phl_write(value)),
                           TIMED));
        }
    }
    finish();
}

/* Jobs behind nested composites, and behind an external that is gone by the end. */
static void barrier(const char *unused)
{
    (void)unused;
    const uint32_t ms = 20;
    phl_outcome start = gate(), members[2], inner, outer;
    members[1] = submit(PHL_JOB(noop, PHL_LABEL("first"), PHL_AFTER(start)));
    members[0] = submit(PHL_JOB(kernel_named(connection, "std.sleep"), PHL_ARGS(ms),
                                PHL_LABEL("slow"), PHL_AFTER(members[1])));
    check(phl_all(connection, members, 2, &inner));
    check(phl_any(connection, &inner, 1, &outer));
    submit(PHL_JOB(noop, PHL_LABEL("last"), PHL_AFTER(outer)));
    check(phl_external_done(start, NULL, 0));
    finish();
}

/* Returns while the job is in its step, of which no event tells. */
static void hung(const char *unused)
{
    (void)unused;
    check(phl_plugin_load(connection, plugin, PHL_TRUSTED));
    phl_id id;
    check(phl_outcome_id(submit(PHL_JOB(kernel_named(connection, "kin.hang"))), &id));
    for (bool running = false; !running;) {
        phl_job_info *info;
        check(phl_job_info_get(connection, id, &info));
        running = info->phase == PHL_RUNNING && info->started;
        phl_job_info_free(info);
    }
}

/* A job after many, of which only the last is unfinished. */
static void straggler(const char *unused)
{
    (void)unused;
    phl_outcome before[120];
    for (size_t i = 0; i < 119; i++)
        before[i] = submit(PHL_JOB(noop));
    finish();
    before[119] = submit(PHL_JOB(noop, PHL_LABEL("straggler"), PHL_AFTER(gate())));
    submit(PHL_JOB(noop, PHL_LABEL("joiner"), .after = before, .after_count = 120));
}

/* An error that passes down half of a chain, and the other half waiting. */
static void chain(const char *count)
{
    long half = strtol(count, NULL, 10) / 2;
    phl_value rotten = value_named("rotten"), late = value_named("late");
    fail("culprit", "it broke", phl_write(rotten));
    for (long i = 1; i < half; i++)
        use("", phl_write(rotten));
    finish();
    submit(PHL_JOB(noop, PHL_AFTER(gate()), PHL_ACCESS(phl_write(late))));
    for (long i = 1; i < half; i++)
        check(phl_submit(connection, PHL_JOB(noop, PHL_ACCESS(phl_write(late))), NULL));
}

/* These two are for a paused daemon. Here each job writes a value and reads two, in no pattern. */
static void tangle(const char *count)
{
    phl_value values[32];
    for (size_t i = 0; i < 32; i++)
        check(phl_value_from(connection, "x", 1, &values[i]));
    gate();
    uint32_t noise = 1;
    for (long i = strtol(count, NULL, 10); i > 0; i--) {
        noise = noise * 1664525 + 1013904223;
        uint32_t a = noise >> 27, b = a + 1 + (noise >> 22) % 15, c = a + 16 + (noise >> 16) % 15;
        check(phl_submit(connection,
                         PHL_JOB(noop, PHL_ACCESS(phl_write(values[a]), phl_read(values[b % 32]),
                                                  phl_read(values[c % 32]))),
                         NULL));
    }
}

static void loose(const char *count)
{
    gate();
    for (long i = strtol(count, NULL, 10); i > 0; i--)
        check(phl_submit(connection, PHL_JOB(noop), NULL));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*make)(const char *argument);
    } shapes[] = {{"stuck", stuck},     {"story", story},   {"family", family},
                  {"tree", tree},       {"chain", chain},   {"tangle", tangle},
                  {"loose", loose},     {"single", single}, {"crowd", crowd},
                  {"barrier", barrier}, {"hung", hung},     {"straggler", straggler}};
    if (argc != 4)
        return 2;
    plugin = argv[1];
    check(phl_connect(NULL, &connection));
    noop = kernel_named(connection, "std.noop");
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(shapes[i].name, argv[2]) == 0)
            shapes[i].make(argv[3]);
    check(phl_flush(connection));
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    phl_disconnect(connection);
    return 0;
}
