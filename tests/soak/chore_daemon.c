/* Chores that change the daemon, or look at it. */
#include "tests/soak/chore.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <unistd.h>

static uint32_t roll_trust(struct client *client)
{
    return client_roll(client, 2) ? PHL_TRUSTED : 0;
}

/* The session's own versions hide the kept one, and go while a job still needs them. */
void chore_plugins(struct client *client)
{
    phl_outcome gate;
    MUST(phl_external_new(client->connection, &gate));
    load(client, roll_trust(client));
    phl_outcome old = START(client, "soak.count", NUMBER(9), PHL_AFTER(gate));
    load(client, roll_trust(client));
    chore_children(client);
    chore_loops(client);
    chore_blocking(client);
    chore_cancels(client);
    MUST(phl_plugin_unload(client->connection, "soak"));
    MUST(phl_external_done(gate, NULL, 0));
    expect_code(gate, 0);
    expect_number(old, 9);
}

/* A step that finds no room counts too. */
static bool has_step_of(const phl_trace_page *page, phl_id job)
{
    for (size_t i = 0; i < page->step_count; i++)
        if (page->steps[i]->job == job)
            return true;
    return page->lost > 0;
}

void chore_traces(struct client *client)
{
    int error = phl_trace_start(client->connection, client_roll(client, 2) ? PHL_TRACE_JOBS : 0);
    if (error == -EBUSY)
        return;
    must(error, "starting a trace");
    phl_id id;
    phl_outcome job = START(client, "soak.count", NUMBER(20), PHL_LABEL("traced"));
    MUST(phl_outcome_id(job, &id));
    expect_number(job, 20);
    for (bool found = false; !found;) {
        phl_trace_page *page;
        MUST(phl_trace_read(client->connection, &page));
        found = has_step_of(page, id);
        phl_trace_page_free(page);
    }
    MUST(phl_trace_stop(client->connection));
}

static int is_job(const phl_job_info *info, void *id)
{
    return info->id == *(const phl_id *)id;
}

static int is_own_session(const phl_session_info *info, void *context)
{
    (void)context;
    return (info->flags & PHL_SESSION_OWN) && info->pid == (uint32_t)getpid();
}

static int is_kernel(const phl_kernel_info *info, void *name)
{
    return g_str_equal(info->name, name);
}

static int is_plugin(const phl_plugin_info *info, void *name)
{
    return g_str_equal(info->name, name);
}

static int is_worker_of(const phl_worker_info *info, void *executor)
{
    return g_str_equal(info->executor, executor);
}

/* A client that is killed while it fills a value of its own leaves that one failed. */
static int is_broken(const phl_value_info *info, void *context)
{
    (void)context;
    return info->error && g_str_has_prefix(info->name, "common-");
}

void chore_listings(struct client *client)
{
    phl_connection *connection = client->connection;
    phl_outcome gate;
    phl_id id;
    MUST(phl_external_new(connection, &gate));
    phl_outcome job = START(client, "std.noop", PHL_AFTER(gate));
    MUST(phl_outcome_id(job, &id));
    EXPECT(phl_jobs_list(connection, is_job, &id) == 1);
    EXPECT(phl_outcomes_list(connection, is_job, &id) == 1);
    EXPECT(phl_sessions_list(connection, is_own_session, NULL) == 1);
    EXPECT(phl_kernels_list(connection, is_kernel, "soak.count") == 1);
    EXPECT(phl_plugins_list(connection, is_plugin, "soak") == 1);
    EXPECT(phl_workers_list(connection, is_worker_of, "default") == 1);
    EXPECT(phl_values_list(connection, is_broken, NULL) == 0);
    MUST(phl_external_done(gate, NULL, 0));
    expect_code(gate, 0);
    expect_code(job, 0);
}

static int is_leaving(const phl_executor_info *info, void *context)
{
    (void)context;
    return (int)info->leaving;
}

void chore_executors(struct client *client)
{
    phl_executor_spec spec = {.size = sizeof spec, .name = "aside", .workers = 1};
    while (MUST(phl_executors_list(client->connection, is_leaving, NULL)))
        client_dither(client);
    MUST(phl_executor_create(client->connection, &spec));
    phl_outcome job = START(client, "soak.count", NUMBER(50), PHL_EXECUTOR(spec.name));
    MUST(phl_executor_destroy(client->connection, spec.name));
    expect_number(job, 50);
}
