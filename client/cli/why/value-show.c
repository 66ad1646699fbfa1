/* value show: a named value's epochs, their phases, and who is in them. */
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/info/job-json.h"
#include "client/cli/info/names.h"
#include "client/cli/info/process.h"
#include "client/cli/info/value-json.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"
#include "client/cli/why/epochs.h"
#include "client/cli/why/words.h"

enum {
    HOLDERS_SHOWN = 16, /* in one epoch */
    EPOCHS_SHOWN = 64,
};

static char *describe_holder(const phl_job_info *holder)
{
    g_autofree char *title = words_title(holder);
    g_autofree char *process = process_title(holder->pid);
    if (holder->kind != PHL_KIND_JOB)
        return g_strdup_printf("%s of %s", title, process);
    return g_strdup_printf("%s, %s", title,
                           holder->phase == PHL_ENDED ? name_of_state(holder->state)
                                                      : name_of_phase(holder->phase));
}

static void add_entry_row(struct libscols_table *table, const struct epoch *epoch, size_t index)
{
    g_autofree char *part = epoch->part < 0 ? g_strdup("-") : g_strdup_printf("%ld", epoch->part);
    g_autofree char *number = text_count(epoch->number);
    const char *cells[] = {number, part, epoch->phase, "-", "-", "-"};
    g_autofree char *who = NULL;
    if (index == HOLDERS_SHOWN) {
        who = g_strdup_printf("and %zu more", epoch->entry_count - index);
    } else if (index < epoch->entry_count) {
        const struct queue_entry *entry = &epoch->entries[index];
        cells[3] = entry->ticket->writes ? "write" : "read";
        cells[4] = name_of_stand(entry->ticket->stand);
        who = describe_holder(entry->holder);
    }
    if (who)
        cells[5] = who;
    output_table_add(table, cells);
}

static int print_epochs(const GArray *epochs)
{
    struct libscols_table *table = output_table_new(
        (const char *[]){"EPOCH", "PART", "PHASE", "ACCESS", "TICKET", "WHO", NULL});
    for (guint i = 0; i < epochs->len && i < EPOCHS_SHOWN; i++) {
        const struct epoch *epoch = &g_array_index(epochs, struct epoch, i);
        for (size_t entry = 0; entry == 0 || (entry < epoch->entry_count && entry <= HOLDERS_SHOWN);
             entry++)
            add_entry_row(table, epoch, entry);
    }
    int code = output_table_finish(table);
    if (epochs->len > EPOCHS_SHOWN)
        text_print_line("and %u more epochs", epochs->len - EPOCHS_SHOWN);
    return code;
}

static int print_words(const phl_value_info *value, const GArray *epochs)
{
    g_autofree char *size = text_size(value->size);
    text_print_line("name     %s", value->name);
    if (*value->type)
        text_print_line("type     %s", value->type);
    text_print_line("size     %s", value->flags & PHL_VALUE_BUSY ? "not known while a writer has it"
                                   : value->flags & PHL_VALUE_CONSTRUCTED ? size
                                                                          : "unconstructed");
    text_print_line("version  %" PRIu64, value->version);
    if (value->part_count > 0)
        text_print_line("parts    %zu", value->part_count);
    if (value->node >= 0)
        text_print_line("node     %" PRId32, value->node);
    if (value->error)
        text_print_line("error    %s (from " ID_FORMAT ")", value->error->message,
                        value->error->origin);
    putchar('\n');
    return print_epochs(epochs);
}

static json_t *epoch_json(const struct epoch *epoch)
{
    json_t *tickets = json_array();
    for (size_t i = 0; i < epoch->entry_count && i < HOLDERS_SHOWN; i++) {
        const struct queue_entry *entry = &epoch->entries[i];
        json_array_append_new(tickets, json_pack("{sb ss so}", "writes", entry->ticket->writes != 0,
                                                 "stand", name_of_stand(entry->ticket->stand),
                                                 "outcome", job_json(entry->holder)));
    }
    return json_pack("{so so ss so so}", "epoch", output_number(epoch->number), "part",
                     epoch->part < 0 ? json_null() : json_integer(epoch->part), "phase",
                     epoch->phase, "tickets", tickets, "ticket_count",
                     output_number(epoch->entry_count));
}

static int print_json(const phl_value_info *value, const GArray *epochs)
{
    json_t *array = json_array();
    for (guint i = 0; i < epochs->len && i < EPOCHS_SHOWN; i++)
        json_array_append_new(array, epoch_json(&g_array_index(epochs, struct epoch, i)));
    json_t *object = value_json(value);
    json_object_update_new(
        object, json_pack("{so so}", "epochs", array, "epoch_count", output_number(epochs->len)));
    output_document(object);
    return CODE_SUCCESS;
}

static int show(phl_connection *connection, char **operands)
{
    phl_value_info *value;
    int error = phl_value_info_get(connection, operands[0], &value);
    if (error)
        return report_call(error);
    g_autoptr(history) found = NULL;
    error = history_fetch(connection, value, &found);
    int code =
        error ? report_call(error) : (common.json ? print_json : print_words)(value, found->epochs);
    phl_value_info_free(value);
    return code;
}

const struct command value_show_command = {
    .name = "value show",
    .summary = "Show a value's epochs, their phases and who holds them",
    .details = "An epoch is one writer and then its readers. It is pending until the one before\n"
               "has finished, and then started, writing, reading and finished.\n\n"
               "Examples:\n"
               "  phalanstery value show totals\n"
               "  phalanstery value show --json totals | jq '.epochs[].phase'\n",
    .operands = "NAME",
    .check = parse_check_names,
    .run_connected = show,
};
