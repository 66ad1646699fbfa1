/* value list, watch and unlink. */
#include "client/cli/await/await.h"
#include "client/cli/command/command.h"
#include "client/cli/command/interrupt.h"
#include "client/cli/command/parse.h"
#include "client/cli/info/job-words.h"
#include "client/cli/info/value-json.h"
#include "client/cli/output/output.h"
#include "client/cli/output/paged-table.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <glib.h>

enum {
    COLUMN_STATE = 1,
};

static int add_element(const phl_value_info *info, void *context)
{
    size_t *count = context;
    output_array_add((*count)++, value_json(info));
    return ferror(stdout) != 0;
}

static int add_row(const phl_value_info *info, void *table)
{
    g_autofree char *size = value_has_size(info) ? text_size(info->size) : g_strdup("-");
    g_autofree char *version = text_count(info->version);
    g_autofree char *error = info->error ? words_error(info->error, 0) : g_strdup("-");
    const char *cells[] = {info->name, value_state(info), size, output_cell(info->type), version,
                           error};
    return !paged_table_add(table, cells, COLUMN_STATE, info->error ? COLOUR_RED : COLOUR_PLAIN);
}

static int list_values(phl_connection *connection, char **operands)
{
    static const char *const headings[] = {"NAME",    "STATE", "SIZE", "TYPE",
                                           "VERSION", "ERROR", NULL};
    (void)operands;
    if (common.json) {
        size_t count = 0;
        int error = phl_values_list(connection, add_element, &count);
        if (error < 0)
            return report_call(error);
        output_array_finish(count);
        return CODE_SUCCESS;
    }
    struct paged_table *table = paged_table_new(headings);
    int error = phl_values_list(connection, add_row, table);
    int code = paged_table_finish(table);
    return error < 0 ? report_call(error) : code;
}

const struct command value_list_command = {
    .name = "value list",
    .summary = "List your named values",
    .details = "A value is busy while a writer has it.\n\n"
               "Examples:\n"
               "  phalanstery value list\n"
               "  phalanstery value list --json | jq 'map(.size) | add'\n",
    .run_connected = list_values,
};

static const char *count_text, *since_text, *timeout_text;
static uint64_t wanted = UINT64_MAX, since = PHL_NEXT;
static int64_t timeout = PHL_FOREVER;

static const struct flag watch_flags[] = {
    {"count", "N", "end after N versions", &count_text},
    {"since", "VERSION", "begin with any version above this, and not the next", &since_text},
    {"timeout", "SECONDS", "give up after this long", &timeout_text},
    {0},
};

static int check_watch(char **operands)
{
    int code = parse_check_names(operands);
    if (!code && count_text)
        code = parse_count("--count", count_text, 1, INT64_MAX, &wanted);
    if (!code && since_text)
        code = parse_count("--since", since_text, 0, INT64_MAX, &since);
    if (!code && timeout_text)
        code = parse_seconds("--timeout", timeout_text, &timeout);
    return code;
}

static int await_version(phl_connection *connection, const char *name, int64_t time_left)
{
    struct awaited watch = {0};
    int error = phl_watch(connection, name, since, &watch.outcome);
    int code = error ? report_call(error) : await_one(connection, &watch, time_left);
    interrupt_reraise();
    if (code)
        return code;
    if (watch.state == PHL_PENDING)
        return report(CODE_PENDING, "the time to watch '%s' is up", name);
    error = phl_result(watch.outcome, &since, sizeof since);
    if (error < 0)
        return report_call(error);
    (void)phl_outcome_free(watch.outcome);
    return CODE_SUCCESS;
}

static int watch_value(phl_connection *connection, char **operands)
{
    int64_t start = g_get_monotonic_time();
    for (uint64_t seen = 0; seen < wanted && fflush(stdout) == 0 && !ferror(stdout); seen++) {
        int code = await_version(connection, *operands, await_time_left(start, timeout));
        if (code)
            return code;
        if (common.json)
            output_line(json_pack("{so so}", "name", output_text(*operands), "version",
                                  output_number(since)));
        else
            printf("version %" PRIu64 "\n", since);
    }
    return CODE_SUCCESS;
}

const struct command value_watch_command = {
    .name = "value watch",
    .summary = "Print a line for each new version of a name",
    .details = "A name gets a new version when it is made or published, and with 'value put'.\n"
               "A job that writes the value gives it none. The name need not exist yet.\n\n"
               "Examples:\n"
               "  phalanstery value watch frame\n"
               "  phalanstery value watch --since 0 --count 1 --timeout 10 frame\n",
    .flags = watch_flags,
    .operands = "NAME",
    .check = check_watch,
    .run_connected = watch_value,
};

static int unlink_values(phl_connection *connection, char **operands)
{
    int first = CODE_SUCCESS;
    for (int code = first; *operands && code != CODE_UNREACHABLE; operands++) {
        int error = phl_value_unlink(connection, *operands);
        code = error ? report_call(error) : CODE_SUCCESS;
        first = first ? first : code;
    }
    return first;
}

const struct command value_unlink_command = {
    .name = "value unlink",
    .summary = "Remove names",
    .details = "A value goes once no job or program uses it.\n\n"
               "Examples:\n"
               "  phalanstery value unlink notes backup\n",
    .operands = "NAME...",
    .check = parse_check_names,
    .run_connected = unlink_values,
};
