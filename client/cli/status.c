/* Commands about the daemon as a whole. */
#include "client/cli/command.h"
#include "client/cli/output.h"
#include "client/cli/report.h"

#include <phalanstery/inspect.h>

#include <glib.h>

static json_t *status_json(const phl_status *status)
{
    /* clang-format off */
    return json_pack("{so so so so so so so so so so so so so so so so so}",
                     "version", output_text(status->version),
                     "socket", output_text(status->socket),
                     "pid", output_number(status->pid),
                     "uptime_ns", output_number(status->uptime),
                     "scheduler", output_text(status->scheduler),
                     "workers", output_number(status->workers),
                     "sessions", output_number(status->sessions),
                     "plugins", output_number(status->plugins),
                     "hosts", output_number(status->hosts),
                     "host_deaths", output_number(status->host_deaths),
                     "long_steps", output_number(status->long_steps),
                     "jobs_unfinished", output_number(status->jobs_unfinished),
                     "jobs_finished", output_number(status->jobs_finished),
                     "late_errors", output_number(status->late_errors),
                     "values", output_number(status->values),
                     "store_bytes", output_number(status->store_bytes),
                     "store_capacity", output_number(status->store_capacity));
    /* clang-format on */
}

__attribute__((format(printf, 3, 4))) static void add_row(struct libscols_table *table,
                                                          const char *name, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *value = g_strdup_vprintf(format, values);
    va_end(values);
    output_table_add(table, (const char *[]){name, value});
}

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / (1024 * 1024);
}

static int print_status_table(const phl_status *status)
{
    uint64_t seconds = status->uptime / PHL_MS(1000);
    struct libscols_table *table = output_table_new((const char *[]){"NAME", "VALUE", NULL});
    scols_table_enable_noheadings(table, 1);
    add_row(table, "version", "%s", status->version);
    add_row(table, "socket", "%s", status->socket);
    add_row(table, "pid", "%" PRIu64, status->pid);
    add_row(table, "uptime", "%" PRIu64 ":%02u:%02u", seconds / 3600, (unsigned)(seconds / 60 % 60),
            (unsigned)(seconds % 60));
    add_row(table, "scheduler", "%s", status->scheduler);
    add_row(table, "workers", "%" PRIu64, status->workers);
    add_row(table, "sessions", "%" PRIu64, status->sessions);
    add_row(table, "plugins", "%" PRIu64, status->plugins);
    add_row(table, "hosts", "%" PRIu64 " running, %" PRIu64 " died", status->hosts,
            status->host_deaths);
    add_row(table, "long steps", "%" PRIu64, status->long_steps);
    add_row(table, "jobs", "%" PRIu64 " unfinished, %" PRIu64 " finished", status->jobs_unfinished,
            status->jobs_finished);
    add_row(table, "late errors", "%" PRIu64, status->late_errors);
    add_row(table, "values", "%" PRIu64, status->values);
    add_row(table, "store", "%.1f of %.1f MiB", mebibytes(status->store_bytes),
            mebibytes(status->store_capacity));
    return output_table_finish(table);
}

static int show_status(phl_connection *connection, char **operands)
{
    (void)operands;
    phl_status *status;
    int error = phl_status_get(connection, &status);
    if (error)
        return report_call(error);
    int code = CODE_SUCCESS;
    if (common.json)
        output_document(status_json(status));
    else
        code = print_status_table(status);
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
