/* value get. */
#include "client/cli/await/await.h"
#include "client/cli/command/command.h"
#include "client/cli/command/interrupt.h"
#include "client/cli/command/parse.h"
#include "client/cli/info/job-words.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"
#include "client/cli/value/rows.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *recover, *timeout_text;
static int64_t timeout = PHL_FOREVER;

static const struct flag flags[] = {
    {"recover", NULL, "print the bytes even if their writer failed", &recover},
    {"timeout", "SECONDS", "give up if its turn has not come after this long", &timeout_text},
    {0},
};

static int check_get(char **operands)
{
    int code = parse_check_names(operands);
    return code || !timeout_text ? code : parse_seconds("--timeout", timeout_text, &timeout);
}

static int refuse_unconstructed(const char *name)
{
    return report(CODE_REFUSED, "'%s' is unconstructed: nothing has written it", name);
}

static int explain_denial(const char *name, const struct awaited *grant)
{
    if (grant->state == PHL_PENDING)
        return report(CODE_PENDING, "a writer of '%s' is still pending", name);
    phl_error *error;
    int failure = phl_outcome_error(grant->outcome, &error);
    if (failure)
        return report_call(failure);
    bool is_own = !error->origin || error->origin == grant->id;
    bool is_empty = is_own && error->code == -ENODATA;
    g_autofree char *why = words_error(error, grant->id);
    phl_error_free(error);
    if (is_empty)
        return refuse_unconstructed(name);
    if (is_own)
        return report(CODE_REFUSED, "cannot read '%s': %s", name, why);
    if (grant->state == PHL_ERROR)
        return report(CODE_JOB_FAILED, "a writer of '%s' failed: %s", name, why);
    return report(CODE_JOB_CANCELED, "a writer of '%s' was canceled: %s", name, why);
}

static int await_grant(phl_connection *connection, const char *name, phl_buffer *buffer)
{
    phl_value value;
    struct awaited grant = {0};
    int error = phl_value_open(connection, name, &value, NULL);
    if (!error)
        error = phl_acquire(value, PHL_READ | (recover ? PHL_RECOVER : 0), buffer, &grant.outcome);
    if (!error)
        error = phl_outcome_id(grant.outcome, &grant.id);
    int code = error ? report_call(error) : await_one(connection, &grant, timeout);
    interrupt_reraise();
    return code || grant.state == PHL_DONE ? code : explain_denial(name, &grant);
}

/* A piece at a time, since jansson would hold two more copies. */
static void print_json(const char *name, const char *bytes, size_t size)
{
    enum {
        PIECE = 3 * 16384 /* has no padding in Base64 */
    };
    json_auto_t *text = output_text(name);
    fputs("{\"name\": ", stdout);
    (void)json_dumpf(text, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    printf(", \"size\": %zu, \"base64\": \"", size);
    for (size_t done = 0; done < size; done += PIECE) {
        g_autofree char *digits =
            g_base64_encode((const guchar *)bytes + done, MIN(size - done, PIECE));
        fputs(digits, stdout);
    }
    puts("\"}");
}

static void print_bytes(const char *name, const char *bytes, size_t size)
{
    if (common.json)
        print_json(name, bytes, size);
    else if (isatty(STDOUT_FILENO))
        text_print_lines(bytes, size);
    else if (size)
        fwrite(bytes, 1, size, stdout);
}

static bool output_can_stall(void)
{
    struct stat file;
    return fstat(STDOUT_FILENO, &file) < 0 || !S_ISREG(file.st_mode);
}

/* Writers wait while the buffer is held, so a reader that may be slow is served from a copy. */
static int print_buffer(const char *name, phl_buffer *buffer, const struct rows *rows)
{
    bool is_packed = rows->count <= 1 || !rows->size;
    char *copy = !is_packed || output_can_stall() ? g_try_malloc(rows->size) : NULL;
    if (!copy && !is_packed)
        return report(CODE_LIMIT, "the value does not fit in memory");
    if (copy) {
        size_t length = rows->size / MAX(rows->count, 1);
        for (size_t i = 0; i * length < rows->size; i++)
            memcpy(copy + i * length, rows->data + i * rows->stride, length);
        (void)phl_buffer_release(*buffer);
        *buffer = (phl_buffer){0};
    }
    print_bytes(name, copy ? copy : rows->data, rows->size);
    g_free(copy);
    return CODE_SUCCESS;
}

static int get_value(phl_connection *connection, char **operands)
{
    phl_buffer buffer = {0};
    struct rows rows = {0};
    int code = await_grant(connection, *operands, &buffer);
    int error = code ? 0 : rows_map(buffer, &rows);
    if (error)
        code = report_call(error);
    if (!code)
        code =
            rows.data ? print_buffer(*operands, &buffer, &rows) : refuse_unconstructed(*operands);
    (void)phl_buffer_release(buffer);
    return code;
}

const struct command value_get_command = {
    .name = "value get",
    .summary = "Write a value's bytes to standard output",
    .details = "It waits for the writers that were submitted before. The exit code is 1 if one\n"
               "failed, and 3 if one was canceled. A terminal gets control bytes as \\xNN.\n\n"
               "Examples:\n"
               "  phalanstery value get notes\n"
               "  phalanstery value get --timeout 5 samples >samples.bin\n",
    .flags = flags,
    .operands = "NAME",
    .check = check_get,
    .run_connected = get_value,
};
