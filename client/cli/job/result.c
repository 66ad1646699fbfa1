#include "client/cli/job/result.h"

#include "client/cli/command/command.h"
#include "client/cli/info/job-json.h"
#include "client/cli/info/job-words.h"
#include "client/cli/info/names.h"
#include "client/cli/job/decode.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

static void describe_by_handle(const struct awaited *awaited, snapshot *into)
{
    char result[PHL_RESULT_MAX];
    phl_error *error = NULL;
    int size = phl_result(awaited->outcome, result, sizeof result);
    if (size < 0)
        (void)phl_outcome_error(awaited->outcome, &error);
    phl_job_info info = {
        .id = awaited->id,
        .kernel = "",
        .label = "",
        .waits_for = "",
        .error = error,
        .result = result,
        .result_size = (size_t)MAX(size, 0),
        .state = awaited->state,
    };
    snapshot_add(&info, into);
    phl_error_free(error);
}

int result_describe(phl_connection *connection, const struct awaited *awaited, snapshot *into)
{
    phl_job_info *info;
    int error = phl_job_info_get(connection, awaited->id, &info);
    if (error && awaited->state == PHL_PENDING)
        return report_call(error);
    if (error) {
        describe_by_handle(awaited, into);
    } else {
        snapshot_add(info, into);
        phl_job_info_free(info);
    }
    return CODE_SUCCESS;
}

int result_report(const phl_job_info *info)
{
    if (info->state == PHL_DONE)
        return CODE_SUCCESS;
    const char *noun = info->kind ? name_of_kind(info->kind) : "job";
    if (info->state == PHL_PENDING) {
        g_autofree char *activity = words_activity(info);
        return report(CODE_PENDING, "%s " ID_FORMAT " is still pending: %s", noun, info->id,
                      activity);
    }
    bool failed = info->state == PHL_ERROR;
    g_autofree char *why = info->error ? words_error(info->error, info->id) : g_strdup("unknown");
    return report(failed ? CODE_JOB_FAILED : CODE_JOB_CANCELED, "%s " ID_FORMAT " %s: %s", noun,
                  info->id, failed ? "failed" : "was canceled", why);
}

int result_print(const phl_job_info *info)
{
    g_autofree char *text = NULL;
    int code = info->state == PHL_DONE ? decode_result(info, &text) : result_report(info);
    if (common.json) {
        json_t *job = job_json(info);
        json_object_set_new(job, "decoded", text ? output_text(text) : json_null());
        output_document(job);
    } else if (text && info->result_size) {
        text_print_line("%s", text);
    }
    return code;
}
