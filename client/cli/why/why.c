/* why: follow a job's wait to its root, or its error to its origin. */
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/output/report.h"
#include "client/cli/why/json.h"
#include "client/cli/why/origin.h"
#include "client/cli/why/waits.h"
#include "client/cli/why/words.h"

static phl_id subject_id;

static int check(char **operands)
{
    return parse_id(operands[0], &subject_id);
}

static bool needs_daemon_state(const phl_job_info *subject)
{
    if (subject->error && subject->phase == PHL_ENDED)
        return subject->error->origin && subject->error->origin != subject->id;
    return subject->blocker_count > 0 || is_controlled_by_process(subject) ||
           subject->kind == PHL_KIND_WATCH;
}

static explanation *find_explanation(const daemon_state *daemon, const phl_job_info *first_seen)
{
    const phl_job_info *subject = snapshot_find(daemon->outcomes, subject_id);
    if (!subject)
        subject = first_seen;
    if (!needs_daemon_state(subject))
        return explanation_new(subject);
    return subject->error && subject->phase == PHL_ENDED ? origin_explain(daemon, subject)
                                                         : waits_explain(daemon, subject);
}

static int print_explanation(const explanation *found, const daemon_state *daemon)
{
    (common.json ? explanation_print_json : words_print_explanation)(found, daemon);
    return CODE_SUCCESS;
}

/*
 * Fetching the state takes time, so it may show a cycle whose waits never existed together. A cycle
 * is therefore confirmed by fetching again.
 */
static int explain(phl_connection *connection, const phl_job_info *subject)
{
    for (bool confirms = false;; confirms = true) {
        g_autoptr(daemon_state) daemon = NULL;
        int error = daemon_state_fetch(connection, &daemon);
        if (error)
            return report_call(error);
        g_autoptr(explanation) found = find_explanation(daemon, subject);
        if (confirms || found->cycle->len == 0)
            return print_explanation(found, daemon);
    }
}

static int why(phl_connection *connection, char **operands)
{
    (void)operands;
    phl_job_info *subject;
    int error = phl_job_info_get(connection, subject_id, &subject);
    if (error)
        return report_call(error);
    g_autoptr(explanation) plain = explanation_new(subject);
    int code =
        needs_daemon_state(subject) ? explain(connection, subject) : print_explanation(plain, NULL);
    phl_job_info_free(subject);
    return code;
}

const struct command why_command = {
    .name = "why",
    .summary = "Explain why a job waits, or where its error began",
    .details = "Follows what the job waits for to the root: a job that runs, a buffer that a\n"
               "process holds, an external outcome. A cycle is shown as a deadlock. For a job\n"
               "that failed or was canceled, follows that to its origin.\n\n"
               "Examples:\n"
               "  phalanstery why 18f4c8c47775b5ce\n"
               "  phalanstery why --json 18f4c8c47775b5ce | jq '.chain[-1].outcome.pid'\n",
    .operands = "ID",
    .check = check,
    .run_connected = why,
};
