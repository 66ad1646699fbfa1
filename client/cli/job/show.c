/* show: all that is known of one job or other outcome. */
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/info/job-json.h"
#include "client/cli/info/job-words.h"
#include "client/cli/info/names.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <glib.h>
#include <string.h>

enum {
    LINKS_SHOWN = 20, /* of each sort; the JSON has them all */
};

/* Frees `text`. */
static void add_owned(struct libscols_table *table, const char *name, char *text)
{
    output_property(table, name, "%s", text);
    g_free(text);
}

static void add_identity(struct libscols_table *table, const phl_job_info *info)
{
    g_autofree char *user = text_user(info->uid);
    output_property(table, "id", ID_FORMAT, info->id);
    output_property(table, "kind", "%s%s%s", name_of_kind(info->kind),
                    info->flags & PHL_DETACHED ? ", detached" : "",
                    info->flags & PHL_RUN_ANYWAY ? ", runs anyway" : "");
    if (*info->kernel)
        output_property(table, "kernel", "%s", info->kernel);
    if (*info->label)
        output_property(table, info->kind == PHL_KIND_WATCH ? "name" : "label", "%s", info->label);
    if (info->parent)
        output_property(table, "parent", ID_FORMAT, info->parent);
    output_property(table, "user", "%s", user);
    if (info->pid)
        output_property(table, "pid", "%" PRIu32, info->pid);
    if (info->kind == PHL_KIND_JOB)
        output_property(table, "priority", "%s", name_of_priority(info->priority));
}

static void add_state(struct libscols_table *table, const phl_job_info *info)
{
    output_property(table, "state", "%s", name_of_state(info->state));
    output_table_colour(table, 1, colour_of_job(info->state, info->phase));
    output_property(table, "phase", "%s", name_of_phase(info->phase));
    if (info->progress_done || info->progress_total)
        add_owned(table, "progress", words_progress(info));
    if (info->long_step)
        add_owned(table, "long step", text_duration(info->long_step));
    if (info->result_size)
        add_owned(table, "result", text_hex(info->result, info->result_size));
    if (info->error) {
        add_owned(table, "error", words_error(info->error, info->id));
        output_property(table, "code", "%d (%s)", info->error->code, strerror(-info->error->code));
    }
    if (*info->log)
        output_property(table, "log", "%zu bytes", strlen(info->log));
}

static void add_moment(struct libscols_table *table, const char *name, uint64_t moment,
                       uint64_t before)
{
    if (!moment)
        return;
    g_autofree char *time = text_time(moment);
    g_autofree char *gap = text_duration(moment - MIN(moment, before));
    if (before)
        output_property(table, name, "%s, %s later", time, gap);
    else
        output_property(table, name, "%s", time);
}

static void add_times(struct libscols_table *table, const phl_job_info *info)
{
    add_moment(table, "submitted", info->submitted_at, 0);
    add_moment(table, "started", info->started_at, info->submitted_at);
    add_moment(table, "ended", info->ended_at, MAX(info->started_at, info->submitted_at));
    g_autofree char *duration = text_duration(info->run_time);
    if (info->steps)
        output_property(table, "run time", "%s in %" PRIu64 " step%s", duration, info->steps,
                        info->steps == 1 ? "" : "s");
}

static char *describe_dependency(const phl_job_info *info, size_t index)
{
    return g_strdup_printf(ID_FORMAT, info->after[index]);
}

static char *describe_ticket(const phl_job_info *info, size_t index)
{
    const phl_ticket *ticket = info->tickets[index];
    return g_strdup_printf("%" PRIu32 ": %s epoch %" PRIu64 " of queue %" PRIu64 ", %s",
                           ticket->access, ticket->writes ? "writes" : "reads", ticket->epoch,
                           ticket->queue, name_of_stand(ticket->stand));
}

static char *describe_blocker(const phl_job_info *info, size_t index)
{
    const phl_blocker *blocker = info->blockers[index];
    switch (blocker->by) {
    case PHL_BY_OUTCOME:
        return g_strdup_printf(ID_FORMAT, blocker->subject);
    case PHL_BY_QUEUE:
        return g_strdup_printf("the holders of queue %" PRIu64 ", for access %" PRIu32,
                               blocker->subject, blocker->access);
    case PHL_BY_CHILDREN:
        return g_strdup_printf("%" PRIu64 " of its children", blocker->subject);
    case PHL_BY_PAUSE:
        return g_strdup("the daemon's pause");
    default:
        return g_strdup(name_of_blocker(blocker->by));
    }
}

static void add_links(struct libscols_table *table, const char *name, const phl_job_info *info,
                      size_t count, char *(*describe)(const phl_job_info *, size_t))
{
    for (size_t i = 0; i < count && i < LINKS_SHOWN; i++)
        add_owned(table, i ? "" : name, describe(info, i));
    if (count > LINKS_SHOWN)
        output_property(table, "", "and %s%zu more", info->links_cut ? "at least " : "",
                        count - LINKS_SHOWN);
}

static int print_properties(const phl_job_info *info)
{
    struct libscols_table *table = output_properties_new();
    add_identity(table, info);
    add_state(table, info);
    add_times(table, info);
    add_links(table, info->kind == PHL_KIND_JOB ? "after" : "members", info, info->after_count,
              describe_dependency);
    add_links(table, "accesses", info, info->ticket_count, describe_ticket);
    if (*info->waits_for)
        output_property(table, "waits for", "%s", info->waits_for);
    add_links(table, "blockers", info, info->blocker_count, describe_blocker);
    return output_table_finish(table);
}

static int show_job(phl_connection *connection, char **operands)
{
    phl_job_info *info;
    int error = phl_job_info_get(connection, parse_checked_id(*operands), &info);
    if (error)
        return report_call(error);
    int code = CODE_SUCCESS;
    if (common.json)
        output_document(job_json_with_links(info));
    else
        code = print_properties(info);
    phl_job_info_free(info);
    return code;
}

const struct command show_command = {
    .name = "show",
    .summary = "Describe a job, or an outcome of another kind",
    .details = "Times are kept for jobs that are detached or timed, as those of 'submit' and\n"
               "'run' are. 'phalanstery why' follows the blockers further.\n\n"
               "Examples:\n"
               "  phalanstery show \"$id\"\n"
               "  phalanstery show --json \"$id\" | jq -r '.after[]'\n",
    .operands = "ID",
    .check = parse_check_ids,
    .run_connected = show_job,
};
