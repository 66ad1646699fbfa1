#include "client/cli/job/verdict.h"

#include "client/cli/command.h"
#include "client/cli/job-json.h"
#include "client/cli/job-words.h"
#include "client/cli/names.h"
#include "client/cli/output.h"
#include "client/cli/parse.h"
#include "client/cli/report.h"
#include "client/cli/text.h"

#include <float.h>
#include <string.h>

/* In the order of VERDICT_FORMATS. */
enum {
    AS_HEX,
    AS_INT,
    AS_UINT,
    AS_FLOAT,
    AS_TEXT,
};

const char *verdict_format;
static int format;

int verdict_check_format(void)
{
    return verdict_format ? parse_choice("--as", verdict_format, VERDICT_FORMATS, &format) : 0;
}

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

int verdict_describe(phl_connection *connection, const struct awaited *awaited, snapshot *into)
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

int verdict_report(const phl_job_info *info)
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

union number {
    uint8_t one;
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    float single;
    double wide;
};

static void append_integer(GString *text, const union number *number, size_t size)
{
    uint64_t bits = size == 1   ? number->one
                    : size == 2 ? number->two
                    : size == 4 ? number->four
                                : number->eight;
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (format == AS_INT && bits & sign)
        g_string_append_printf(text, "-%" PRIu64, 2 * sign - bits);
    else
        g_string_append_printf(text, "%" PRIu64, bits);
}

/* With the digits that are always exact, or as many more as it takes to read back the same. */
static void append_float(GString *text, const union number *number, size_t size)
{
    bool is_single = size == sizeof(float);
    double value = is_single ? number->single : number->wide;
    char digits[32];
    for (int precision = is_single ? FLT_DIG : DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        g_snprintf(digits, sizeof digits, "%.*g", precision, value);
        if ((is_single ? strtof(digits, NULL) : strtod(digits, NULL)) == value)
            break;
    }
    g_string_append(text, digits);
}

/* NULL if the size is wrong. More than 8 bytes are several numbers. */
static char *as_numbers(const char *bytes, size_t size)
{
    size_t each = MIN(size, 8);
    bool fits = each == 4 || each == 8 || (format != AS_FLOAT && (each == 1 || each == 2));
    if (!fits || size % each)
        return NULL;
    GString *text = g_string_new(NULL);
    for (size_t offset = 0; offset < size; offset += each) {
        union number number = {.eight = 0};
        memcpy(&number, bytes + offset, each);
        g_string_append(text, offset ? " " : "");
        (format == AS_FLOAT ? append_float : append_integer)(text, &number, each);
    }
    return g_string_free(text, FALSE);
}

static int decode(const phl_job_info *info, char **text)
{
    g_autofree char *hex = text_hex(info->result, info->result_size);
    if (format == AS_HEX || (format == AS_TEXT && !info->result_size))
        *text = g_steal_pointer(&hex);
    else if (format == AS_TEXT)
        *text = g_strndup(info->result, info->result_size);
    else
        *text = as_numbers(info->result, info->result_size);
    if (*text)
        return CODE_SUCCESS;
    return report(CODE_REFUSED, "the job is done, but its result of %zu bytes is no %s%s%s",
                  info->result_size, verdict_format, info->result_size ? ": " : "", hex);
}

int verdict_print(const phl_job_info *info)
{
    g_autofree char *text = NULL;
    int code = info->state == PHL_DONE ? decode(info, &text) : verdict_report(info);
    if (common.json) {
        json_t *job = job_json(info);
        json_object_set_new(job, "decoded", text ? output_text(text) : json_null());
        output_document(job);
    } else if (text && info->result_size) {
        text_print_line("%s", text);
    }
    return code;
}
