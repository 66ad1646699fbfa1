/* The command that shows the daemon's limits. */
#include "client/cli/command/command.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <phalanstery/inspect.h>

#include <glib.h>
#include <string.h>

static bool has_use(const phl_limit_info *limit)
{
    return strcmp(limit->per, "user") == 0 || strcmp(limit->per, "daemon") == 0;
}

static int add_element(const phl_limit_info *limit, void *array)
{
    /* clang-format off */
    json_array_append_new(array, json_pack("{so so so so so}",
                                           "name", output_text(limit->name),
                                           "per", output_text(limit->per),
                                           "unit", output_text(limit->unit),
                                           "value", output_number(limit->value),
                                           "used", has_use(limit) ? output_number(limit->used) : json_null()));
    /* clang-format on */
    return 0;
}

static char *format_amount(const phl_limit_info *limit, uint64_t amount)
{
    return strcmp(limit->unit, "bytes") == 0 ? text_size(amount) : text_count(amount);
}

static int add_row(const phl_limit_info *limit, void *table)
{
    g_autofree char *value = format_amount(limit, limit->value);
    g_autofree char *used = has_use(limit) ? format_amount(limit, limit->used) : g_strdup("-");
    output_table_add(table, (const char *[]){limit->name, limit->per, value, used});
    return 0;
}

static int show_limits(phl_connection *connection, char **operands)
{
    (void)operands;
    if (common.json) {
        json_auto_t *array = json_array();
        int error = phl_limits_list(connection, add_element, array);
        if (error)
            return report_call(error);
        output_document(json_incref(array));
        return CODE_SUCCESS;
    }
    struct libscols_table *table =
        output_table_new((const char *[]){"NAME", "PER", "LIMIT", "USED", NULL});
    int error = phl_limits_list(connection, add_row, table);
    int code = output_table_finish(table);
    return error ? report_call(error) : code;
}

const struct command limits_command = {
    .name = "limits",
    .summary = "Show the daemon's limits, and how much of them you use",
    .details = "phalansteryd(1) says what each one counts, and how to set it.\n\n"
               "Examples:\n"
               "  phalanstery limits\n"
               "  phalanstery limits --json | jq '.[] | select(.name == \"store\").used'\n",
    .run_connected = show_limits,
};
