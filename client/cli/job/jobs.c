/* jobs: the listing and its filters. */
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/info/job-json.h"
#include "client/cli/info/job-words.h"
#include "client/cli/info/names.h"
#include "client/cli/job/job-list.h"
#include "client/cli/output/output.h"
#include "client/cli/output/paged-table.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <pwd.h>

/* The states from 0, and then the phases from 1. */
#define STATES "pending|done|error|canceled|waiting|ready|running|stopping|ended"

enum {
    COLUMN_STATE = 1,
    COLUMN_PHASE,
    COLUMN_USER,
    COLUMN_KERNEL,
    COLUMN_LABEL,
    COLUMN_PROGRESS,
};

static const char *states, *label, *kernel, *user, *ids_only;
static unsigned wanted_states; /* a bit for each of STATES */
static uint64_t wanted_uid;

static const struct flag flags[] = {
    {"state", STATES ",...", "only those in one of these states or phases", &states},
    {"label", "PATTERN", "only those with this label; * and ? are wildcards", &label},
    {"kernel", "KERNEL", "only those of this kernel, likewise", &kernel},
    {"user", "USER", "only those of the user with this name or id", &user},
    {"ids", NULL, "print the ids alone", &ids_only},
    {0},
};

static int check_user(void)
{
    const struct passwd *entry = getpwnam(user);
    if (entry)
        wanted_uid = entry->pw_uid;
    else if (!g_ascii_string_to_unsigned(user, 10, 0, UINT32_MAX, &wanted_uid, NULL))
        return report(CODE_USAGE, "there is no user named '%s'", user);
    return CODE_SUCCESS;
}

static int check_filters(char **operands)
{
    (void)operands;
    if (states && !*states)
        return report(CODE_USAGE, "--state needs an argument");
    g_auto(GStrv) words = g_strsplit(states ? states : "", ",", -1);
    for (char **word = words; *word; word++) {
        int index;
        int code = parse_choice("--state", *word, STATES, &index);
        if (code)
            return code;
        wanted_states |= 1U << index;
    }
    return user ? check_user() : CODE_SUCCESS;
}

static bool is_wanted_state(int index)
{
    return index >= 0 && index <= PHL_CANCELED + PHL_ENDED && wanted_states >> index & 1;
}

static int add_if_wanted(const phl_job_info *info, void *jobs)
{
    if ((!states || is_wanted_state(info->state) || is_wanted_state(PHL_CANCELED + info->phase)) &&
        (!user || info->uid == wanted_uid) && text_matches(label, info->label) &&
        text_matches(kernel, info->kernel))
        job_list_add(jobs, info);
    return 0;
}

static void reserve_row(struct paged_table *table, const phl_job_info *info)
{
    g_autofree char *owner = text_user(info->uid);
    g_autofree char *progress = words_progress(info);
    paged_table_reserve(table, COLUMN_STATE, name_of_state(info->state));
    paged_table_reserve(table, COLUMN_PHASE, name_of_phase(info->phase));
    paged_table_reserve(table, COLUMN_USER, owner);
    paged_table_reserve(table, COLUMN_KERNEL, info->kernel);
    paged_table_reserve(table, COLUMN_LABEL, info->label);
    paged_table_reserve(table, COLUMN_PROGRESS, progress);
}

static bool add_row(struct paged_table *table, const phl_job_info *info)
{
    char id[17];
    g_snprintf(id, sizeof id, ID_FORMAT, info->id);
    g_autofree char *owner = text_user(info->uid);
    g_autofree char *progress = words_progress(info);
    g_autofree char *detail = words_detail(info);
    const char *cells[] = {
        id,
        name_of_state(info->state),
        name_of_phase(info->phase),
        owner,
        output_cell(info->kernel),
        output_cell(info->label),
        progress,
        detail,
    };
    return paged_table_add(table, cells, COLUMN_STATE, colour_of_job(info->state, info->phase));
}

static int print_table(const job_list *jobs, size_t count)
{
    static const char *const headings[] = {"ID",    "STATE",    "PHASE",  "USER", "KERNEL",
                                           "LABEL", "PROGRESS", "DETAIL", NULL};
    struct paged_table *table = paged_table_new(headings);
    for (size_t i = 0; i < count; i++) {
        phl_job_info info = job_list_at(jobs, i);
        reserve_row(table, &info);
    }
    for (size_t i = 0; i < count; i++) {
        phl_job_info info = job_list_at(jobs, i);
        if (!add_row(table, &info))
            break;
    }
    return paged_table_finish(table);
}

static int list_jobs(phl_connection *connection, char **operands)
{
    (void)operands;
    g_autoptr(job_list) jobs = job_list_new();
    int error = phl_jobs_list(connection, add_if_wanted, jobs);
    if (error)
        return report_call(error);
    size_t count = job_list_sort(jobs);
    if (!common.json && !ids_only)
        return print_table(jobs, count);
    for (size_t i = 0; i < count && !ferror(stdout); i++) {
        phl_job_info info = job_list_at(jobs, i);
        if (common.json)
            output_array_add(i, ids_only ? output_id(info.id) : job_json(&info));
        else
            printf(ID_FORMAT "\n", info.id);
    }
    if (common.json)
        output_array_finish(count);
    return CODE_SUCCESS;
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "List unfinished, detached and recent jobs",
    .details = "Jobs are sorted by id. DETAIL is what a job waits for, or its error and where\n"
               "that began. With no jobs the table is empty, without headings.\n\n"
               "Examples:\n"
               "  phalanstery jobs\n"
               "  phalanstery jobs --state running,error --user \"$USER\"\n"
               "  phalanstery jobs --label 'night*' --ids | xargs -r phalanstery cancel\n",
    .flags = flags,
    .check = check_filters,
    .run_connected = list_jobs,
};
