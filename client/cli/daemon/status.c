#include "client/cli/daemon/status.h"

#include "client/cli/command/command.h"
#include "client/cli/daemon/users.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <glib.h>
#include <string.h>

/* What `status` shows of memory beyond a phl_status. */
struct memory {
    GArray *users;
    uint64_t total_bytes, total_capacity; /* 0 from a daemon that has no such limit */
};

json_t *status_json(const phl_status *status)
{
    /* clang-format off */
    return json_pack("{so so so so so sb sb so so so so so so so so so so so so so so}",
                     "version", output_text(status->version),
                     "socket", output_text(status->socket),
                     "pid", output_number(status->pid),
                     "uptime_ns", output_number(status->uptime),
                     "scheduler", output_text(status->scheduler),
                     "paused", status->paused != 0,
                     "tracing", status->tracing != 0,
                     "workers", output_number(status->workers),
                     "sessions", output_number(status->sessions),
                     "plugins", output_number(status->plugins),
                     "hosts", output_number(status->hosts),
                     "host_deaths", output_number(status->host_deaths),
                     "long_steps", output_number(status->long_steps),
                     "jobs_unfinished", output_number(status->jobs_unfinished),
                     "jobs_finished", output_number(status->jobs_finished),
                     "jobs_failed", output_number(status->jobs_failed),
                     "jobs_canceled", output_number(status->jobs_canceled),
                     "late_errors", output_number(status->late_errors),
                     "values", output_number(status->values),
                     "store_bytes", output_number(status->store_bytes),
                     "store_capacity", output_number(status->store_capacity));
    /* clang-format on */
}

static void print_status_json(const phl_status *status, const struct memory *memory)
{
    json_t *document = status_json(status);
    json_object_set_new(document, "total_bytes", output_number(memory->total_bytes));
    json_object_set_new(document, "total_capacity", output_number(memory->total_capacity));
    json_object_set_new(document, "users", users_json(memory->users));
    output_document(document);
}

static int print_status_table(const phl_status *status, const struct memory *memory)
{
    g_autofree char *uptime = text_duration(status->uptime);
    g_autofree char *used = text_size(status->store_bytes);
    g_autofree char *capacity = text_size(status->store_capacity);
    struct libscols_table *table = output_properties_new();
    output_property(table, "version", "%s", status->version);
    output_property(table, "socket", "%s", status->socket);
    output_property(table, "pid", "%" PRIu32, status->pid);
    output_property(table, "uptime", "%s", uptime);
    output_property(table, "state", "%s%s", status->paused ? "paused" : "running",
                    status->tracing ? ", tracing" : "");
    output_table_colour(table, 1, status->paused ? COLOUR_YELLOW : COLOUR_GREEN);
    output_property(table, "scheduler", "%s", status->scheduler);
    output_property(table, "workers", "%" PRIu64, status->workers);
    output_property(table, "sessions", "%" PRIu64, status->sessions);
    output_property(table, "plugins", "%" PRIu64, status->plugins);
    output_property(table, "hosts", "%" PRIu64 " running, %" PRIu64 " died", status->hosts,
                    status->host_deaths);
    output_property(table, "long steps", "%" PRIu64, status->long_steps);
    output_property(
        table, "jobs",
        "%" PRIu64 " unfinished, %" PRIu64 " finished (%" PRIu64 " failed, %" PRIu64 " canceled)",
        status->jobs_unfinished, status->jobs_finished, status->jobs_failed, status->jobs_canceled);
    output_property(table, "late errors", "%" PRIu64, status->late_errors);
    output_property(table, "values", "%" PRIu64, status->values);
    output_property(table, "store", "%s of %s", used, capacity);
    g_autofree char *total = text_size(memory->total_bytes);
    g_autofree char *total_capacity = text_size(memory->total_capacity);
    if (memory->total_capacity > 0)
        output_property(table, "total", "%s of %s", total, total_capacity);
    users_add_properties(table, memory->users);
    return output_table_finish(table);
}

static int note_total(const phl_limit_info *limit, void *context)
{
    struct memory *memory = context;
    if (strcmp(limit->name, "total") == 0) {
        memory->total_bytes = limit->used;
        memory->total_capacity = limit->value;
    }
    return 0;
}

static int show_status(phl_connection *connection, char **operands)
{
    (void)operands;
    phl_status *status;
    g_autoptr(GArray) users = NULL;
    int error = users_fetch(connection, &users);
    struct memory memory = {.users = users};
    if (!error)
        error = phl_limits_list(connection, note_total, &memory);
    if (!error)
        error = phl_status_get(connection, &status);
    if (error)
        return report_call(error);
    int code = CODE_SUCCESS;
    if (common.json)
        print_status_json(status, &memory);
    else
        code = print_status_table(status, &memory);
    phl_status_free(status);
    return code;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show the daemon's settings and counters",
    .details = "The exit code is 7 if no daemon answers.\n\n"
               "Examples:\n"
               "  phalanstery status\n"
               "  phalanstery status --json | jq .jobs_unfinished\n",
    .run_connected = show_status,
};
