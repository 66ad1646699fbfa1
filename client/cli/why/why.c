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

static bool needs_survey(const phl_job_info *subject)
{
    if (subject->error && subject->phase == PHL_ENDED)
        return subject->error->origin && subject->error->origin != subject->id;
    return subject->blocker_count > 0 || is_up_to_process(subject) ||
           subject->kind == PHL_KIND_WATCH;
}

static answer *investigate(const survey *taken, const phl_job_info *first_seen)
{
    const phl_job_info *subject = snapshot_find(taken->outcomes, subject_id);
    if (!subject)
        subject = first_seen;
    if (!needs_survey(subject))
        return answer_new(subject);
    return subject->error && subject->phase == PHL_ENDED ? origin_explain(taken, subject)
                                                         : waits_explain(taken, subject);
}

static int tell(const answer *found, const survey *taken)
{
    (common.json ? tell_in_json : tell_in_words)(found, taken);
    return CODE_SUCCESS;
}

/* A survey takes time, and may see a cycle that was never there at once. A real one lasts. */
static int explain(phl_connection *connection, const phl_job_info *subject)
{
    for (bool confirms = false;; confirms = true) {
        g_autoptr(survey) taken = NULL;
        int error = survey_take(connection, &taken);
        if (error)
            return report_call(error);
        g_autoptr(answer) found = investigate(taken, subject);
        if (confirms || found->cycle->len == 0)
            return tell(found, taken);
    }
}

static int why(phl_connection *connection, char **operands)
{
    (void)operands;
    phl_job_info *subject;
    int error = phl_job_info_get(connection, subject_id, &subject);
    if (error)
        return report_call(error);
    g_autoptr(answer) plain = answer_new(subject);
    int code = needs_survey(subject) ? explain(connection, subject) : tell(plain, NULL);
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
