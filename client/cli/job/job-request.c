#include "client/cli/job/job-request.h"

#include "client/cli/command/parse.h"
#include "client/cli/job/accesses.h"
#include "client/cli/job/arguments.h"
#include "client/cli/job/decode.h"
#include "client/cli/output/report.h"
#include "client/cli/plugin/session-plugins.h"

#include <errno.h>
#include <string.h>

#define PRIORITIES "low|normal|high"

static struct {
    const char *read, *write, *overwrite, *after, *run_anyway, *label, *priority, *executor, *node,
        *timeout, *args;
} given;

const struct flag job_request_flags[] = {
    DECODE_FORMAT_FLAG,
    {"read", "NAME", "let the job read this value", &given.read},
    {"write", "NAME", "let it change this value, which is made if missing", &given.write},
    {"overwrite", "NAME", "let it replace this value, which is made if missing", &given.overwrite},
    {"after", "ID", "start it once this job is done", &given.after},
    {"run-anyway", NULL, "start it however those jobs have ended", &given.run_anyway},
    {"label", "TEXT", "show it by this label", &given.label},
    {"priority", PRIORITIES, "its place among ready jobs", &given.priority},
    {"executor", "EXECUTOR", "run it on these workers, and not the default ones", &given.executor},
    {"node", "N", "prefer the workers of this NUMA node", &given.node},
    {"timeout", "SECONDS", "stop it this long after its first step", &given.timeout},
    {"args", "HEX", "pass these bytes, in place of fields", &given.args},
    SESSION_PLUGIN_FLAGS,
    {0},
};

/* The process submits one job, so this is never freed. */
static struct {
    phl_job_spec spec;
    GByteArray *args;
    GArray *accesses;
    GArray *after; /* of phl_id */
} request;

bool job_request_has_timeout(void)
{
    return request.spec.timeout > 0;
}

static int take_repeated(const struct flag_use *use)
{
    if (use->value == &given.read)
        return accesses_add(request.accesses, use->text, PHL_READ);
    if (use->value == &given.write)
        return accesses_add(request.accesses, use->text, PHL_WRITE);
    if (use->value == &given.overwrite)
        return accesses_add(request.accesses, use->text, PHL_OVERWRITE);
    if (use->value != &given.after)
        return CODE_SUCCESS;
    phl_id id = 0;
    int code = parse_id(use->text, &id);
    g_array_append_val(request.after, id);
    return code;
}

static int check_settings(void)
{
    int level = PHL_PRIORITY_NORMAL - PHL_PRIORITY_LOW;
    int code = parse_text("--label", given.label);
    if (!code)
        code = parse_text("--executor", given.executor);
    if (!code && given.priority)
        code = parse_choice("--priority", given.priority, PRIORITIES, &level);
    request.spec = (phl_job_spec){
        .size = sizeof request.spec,
        .label = given.label,
        .executor = given.executor,
        .priority = PHL_PRIORITY_LOW + level,
        .flags = given.run_anyway ? PHL_RUN_ANYWAY : 0,
    };
    if (!code)
        code = parse_node(given.node, &request.spec.node_plus_one);
    if (!code && given.timeout)
        code = parse_seconds("--timeout", given.timeout, &request.spec.timeout);
    return code;
}

int job_request_check(char **operands)
{
    request.args = g_byte_array_new();
    request.accesses = accesses_new();
    request.after = g_array_new(FALSE, FALSE, sizeof(phl_id));
    if (given.args && operands[1])
        return report(CODE_USAGE, "--args and FIELD=VALUE do not go together");

    size_t count;
    const struct flag_use *uses = command_flag_uses(&count);
    int code = check_settings();
    for (size_t i = 0; !code && i < count; i++)
        code = take_repeated(&uses[i]);
    if (!code && given.args)
        code = arguments_from_hex(given.args, request.args);
    if (!code)
        code = parse_name(operands[0]);
    if (!code)
        code = session_plugins_check();
    return code ? code : decode_check_format();
}

struct kernel_match {
    char **operands;
    int code;
};

static int match_kernel(const phl_kernel_info *kernel, void *context)
{
    struct kernel_match *match = context;
    if (strcmp(kernel->name, match->operands[0]) != 0)
        return 0;
    if (!given.args)
        match->code = arguments_from_fields(kernel, match->operands + 1, request.args);
    else if (kernel->fields && request.args->len != kernel->args_size)
        match->code = report(CODE_USAGE, "%s takes %zu bytes of arguments, and --args has %u",
                             kernel->name, (size_t)kernel->args_size, request.args->len);
    if (!match->code)
        match->code = accesses_match(request.accesses, kernel);
    return 1;
}

static int choose_kernel(phl_connection *connection, char **operands)
{
    struct kernel_match match = {operands, CODE_SUCCESS};
    int found = phl_kernel_find(connection, operands[0], &request.spec.kernel);
    if (found == 0)
        found = phl_kernels_list(connection, match_kernel, &match);
    if (found < 0)
        return report_call(found);
    return found ? match.code : report(CODE_NOT_FOUND, "%s was just unloaded", operands[0]);
}

static int open_dependencies(phl_connection *connection, GArray *outcomes)
{
    for (size_t i = 0; i < request.after->len; i++) {
        phl_outcome outcome;
        int error = phl_outcome_open(connection, g_array_index(request.after, phl_id, i), &outcome);
        if (error)
            return report_call(error);
        g_array_append_val(outcomes, outcome);
    }
    return CODE_SUCCESS;
}

static void drop_record(phl_connection *connection, const struct awaited *job)
{
    phl_outcome stopped;
    if (phl_stopped(job->outcome, &stopped) == 0 && phl_wait(stopped, PHL_MS(5000)) == PHL_DONE)
        (void)phl_forget(connection, job->id);
}

/* A refusal is an error that the job has at once, and without having started. */
static int check_refusal(phl_connection *connection, const struct awaited *job)
{
    phl_job_info *info;
    if (phl_job_info_get(connection, job->id, &info) < 0)
        return CODE_SUCCESS; /* whoever waits for it finds out more */
    const phl_error *error = info->error;
    int code = CODE_SUCCESS;
    if (error && !info->started && error->origin == job->id &&
        g_str_has_prefix(error->message, "the job is refused"))
        code = report(report_code_of(error->code), "%s", error->message);
    if (code && info->flags & PHL_DETACHED)
        drop_record(connection, job);
    phl_job_info_free(info);
    return code;
}

static int submit(phl_connection *connection, const phl_job_spec *spec, struct awaited *job)
{
    *job = (struct awaited){0};
    int error = phl_submit(connection, spec, &job->outcome);
    if (!error)
        error = phl_outcome_id(job->outcome, &job->id);
    return error ? report_call(error) : check_refusal(connection, job);
}

static int check_room(const phl_limit_info *limit, void *context)
{
    (void)context;
    bool counts = strcmp(limit->name, "jobs") == 0 ||
                  (strcmp(limit->name, "records") == 0 && request.spec.flags & PHL_DETACHED);
    if (!counts || limit->used < limit->value)
        return 0;
    return report(CODE_LIMIT, "the job is refused: the limit \"%s\" of %zu is reached", limit->name,
                  (size_t)limit->value);
}

static int is_wanted_executor(const phl_executor_info *executor, void *context)
{
    (void)context;
    return !executor->leaving && strcmp(executor->name, given.executor) == 0;
}

static int check_executor(phl_connection *connection)
{
    int found = phl_executors_list(connection, is_wanted_executor, NULL);
    if (found)
        return found < 0 ? report_call(found) : CODE_SUCCESS;
    return report(CODE_NOT_FOUND, "the job is refused: there is no executor named \"%s\"",
                  given.executor);
}

/* Checks the node by making an empty value on it. A node without workers is in no listing. */
static int check_node(phl_connection *connection)
{
    phl_value_spec spec = {.size = sizeof spec, .node_plus_one = request.spec.node_plus_one};
    phl_value probe = {0};
    if (phl_value_create(connection, &spec, &probe) == -ENODEV)
        return report(CODE_NOT_FOUND, "the job is refused: %s", phl_last_error());
    (void)phl_value_free(probe);
    return CODE_SUCCESS;
}

/*
 * Checks the limits, the executor and the node before submitting, because a refused job would mark
 * the values that it writes as failed.
 */
static int precheck(phl_connection *connection)
{
    int code = phl_limits_list(connection, check_room, NULL);
    if (code < 0)
        return report_call(code);
    if (!code && given.executor && *given.executor)
        code = check_executor(connection);
    return code || !given.node ? code : check_node(connection);
}

static int commit(phl_connection *connection, const GArray *after, struct awaited *job)
{
    g_autoptr(GArray) accesses = g_array_new(FALSE, FALSE, sizeof(phl_access));
    int code = accesses_create_missing(request.accesses, connection, accesses);
    phl_job_spec spec = request.spec;
    spec.args = request.args->data;
    spec.args_size = request.args->len;
    spec.accesses = (const void *)accesses->data;
    spec.access_count = accesses->len;
    spec.after = (const void *)after->data;
    spec.after_count = after->len;
    if (!code)
        code = submit(connection, &spec, job);
    if (code)
        accesses_undo(request.accesses, connection);
    return code;
}

int job_request_submit(phl_connection *connection, char **operands, uint32_t flags,
                       struct awaited *job)
{
    g_autoptr(GArray) after = g_array_new(FALSE, FALSE, sizeof(phl_outcome));
    request.spec.flags |= flags;
    int code = session_plugins_load(connection, flags & PHL_DETACHED);
    if (!code)
        code = choose_kernel(connection, operands);
    if (!code)
        code = open_dependencies(connection, after);
    if (!code)
        code = accesses_open(request.accesses, connection);
    if (!code && accesses_write_existing(request.accesses))
        code = precheck(connection);
    return code ? code : commit(connection, after, job);
}
