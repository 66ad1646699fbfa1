/* executor list, create and destroy. */
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/daemon/workers.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <errno.h>
#include <string.h>

struct listing {
    const GArray *workers;
    json_t *array;                /* with --json */
    struct libscols_table *table; /* without */
};

static int compare_numbers(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

/* Formats numbers as "0-3,8". It sorts the array, and leaves out repeats and negative numbers. */
static char *describe_set(int32_t *numbers, size_t count)
{
    GString *text = g_string_new(NULL);
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    for (size_t i = 0; i < count; i++) {
        int32_t first = numbers[i];
        if (first < 0)
            continue;
        while (i + 1 < count && numbers[i + 1] - numbers[i] <= 1)
            i++;
        g_string_append_printf(text, "%s%" PRId32, text->len ? "," : "", first);
        if (numbers[i] > first)
            g_string_append_printf(text, "-%" PRId32, numbers[i]);
    }
    return g_string_free(text, FALSE);
}

static const phl_worker_info *worker_of(const struct listing *listing,
                                        const phl_executor_info *executor, size_t index)
{
    return &g_array_index(listing->workers, phl_worker_info, executor->workers[index]);
}

static bool counts_jobs(const phl_executor_info *executor)
{
    return strcmp(executor->name, "default") != 0;
}

static int add_row(const phl_executor_info *executor, void *context)
{
    const struct listing *listing = context;
    size_t count = executor->worker_count;
    g_autofree int32_t *cpus = g_new(int32_t, count + 1);
    g_autofree int32_t *nodes = g_new(int32_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        cpus[i] = worker_of(listing, executor, i)->cpu;
        nodes[i] = worker_of(listing, executor, i)->node;
    }
    g_autofree char *workers = text_count(count);
    g_autofree char *cpu_set = describe_set(cpus, count);
    g_autofree char *node_set = describe_set(nodes, count);
    g_autofree char *jobs = text_count(executor->jobs_unfinished);
    output_table_add(listing->table,
                     (const char *[]){executor->name, executor->leaving ? "leaving" : "open",
                                      executor->scheduler, workers, output_cell(cpu_set),
                                      output_cell(node_set), counts_jobs(executor) ? jobs : "-"});
    return 0;
}

static int add_object(const phl_executor_info *executor, void *context)
{
    const struct listing *listing = context;
    json_t *workers = json_array();
    for (size_t i = 0; i < executor->worker_count; i++)
        json_array_append_new(workers, worker_place_json(worker_of(listing, executor, i)));
    json_t *jobs = counts_jobs(executor) ? output_number(executor->jobs_unfinished) : json_null();
    /* clang-format off */
    return json_array_append_new(listing->array, json_pack("{so so sb so so}",
                                                           "name", output_text(executor->name),
                                                           "scheduler", output_text(executor->scheduler),
                                                           "leaving", executor->leaving != 0,
                                                           "jobs_unfinished", jobs,
                                                           "workers", workers));
    /* clang-format on */
}

static int print_json(phl_connection *connection, const GArray *workers)
{
    json_auto_t *array = json_array();
    int error = phl_executors_list(connection, add_object,
                                   &(struct listing){.workers = workers, .array = array});
    if (error)
        return report_call(error);
    for (size_t i = 0; i < json_array_size(array); i++)
        output_array_add(i, json_incref(json_array_get(array, i)));
    output_array_finish(json_array_size(array));
    return CODE_SUCCESS;
}

static int print_table(phl_connection *connection, const GArray *workers)
{
    struct libscols_table *table = output_table_new(
        (const char *[]){"NAME", "STATE", "SCHEDULER", "WORKERS", "CPUS", "NODES", "JOBS", NULL});
    int error = phl_executors_list(connection, add_row,
                                   &(struct listing){.workers = workers, .table = table});
    if (!error)
        return output_table_finish(table);
    scols_unref_table(table);
    return report_call(error);
}

static int list_executors(phl_connection *connection, char **operands)
{
    (void)operands;
    g_autoptr(GArray) workers = NULL;
    int error = workers_fetch(connection, &workers);
    if (error)
        return report_call(error);
    return common.json ? print_json(connection, workers) : print_table(connection, workers);
}

const struct command executor_list_command = {
    .name = "executor list",
    .summary = "List the executors and their cores",
    .details = "JOBS counts the unfinished jobs that named the executor. One that is leaving has\n"
               "been destroyed, and keeps its cores until those have ended.\n\n"
               "Examples:\n"
               "  phalanstery executor list\n",
    .run_connected = list_executors,
};

static const char *workers_text, *node_text;
static phl_executor_spec spec = {.size = sizeof spec};

static int check_create(char **operands)
{
    uint64_t workers = 1;
    int code = parse_check_names(operands);
    if (!code)
        code = parse_text("--scheduler", spec.scheduler);
    if (!code && workers_text)
        code = parse_count("--workers", workers_text, 1, UINT32_MAX, &workers);
    spec.name = *operands;
    spec.workers = (uint32_t)workers;
    return code ? code : parse_node(node_text, &spec.node_plus_one);
}

static int create_executor(phl_connection *connection, char **operands)
{
    (void)operands;
    int error = phl_executor_create(connection, &spec);
    if (error == -EINVAL)
        return report(CODE_USAGE, "%s", phl_last_error());
    if (error == -ENOSPC)
        return report(CODE_LIMIT, "the executor cannot be made: %s", phl_last_error());
    return error ? report_call(error) : CODE_SUCCESS;
}

const struct command executor_create_command = {
    .name = "executor create",
    .summary = "Reserve cores for the jobs that name an executor",
    .details = "The cores come from \"default\", which keeps at least one. The executor lasts\n"
               "until it is destroyed or the daemon stops. Only root and the daemon's user may\n"
               "make one, and anyone may submit to it.\n\n"
               "Examples:\n"
               "  phalanstery executor create urgent\n"
               "  phalanstery executor create near --workers 4 --node 1\n"
               "  phalanstery run std.noop --executor urgent\n",
    .flags =
        (const struct flag[]){
            {"workers", "N", "how many cores it takes; 1 by default", &workers_text},
            {"scheduler", "pool|debug", "debug, or debug:SEED, runs one step at a time",
             &spec.scheduler},
            {"node", "N", "take the cores from this NUMA node", &node_text},
            {0},
        },
    .operands = "NEW-NAME",
    .check = check_create,
    .needs_running_daemon = true,
    .run_connected = create_executor,
};

static int destroy_executor(phl_connection *connection, char **operands)
{
    int error = phl_executor_destroy(connection, *operands);
    return error ? report_call(error) : CODE_SUCCESS;
}

const struct command executor_destroy_command = {
    .name = "executor destroy",
    .summary = "Give an executor's cores back",
    .details = "The name is free at once. Jobs that named it still run, and the cores go back to\n"
               "\"default\" when the last has ended.\n\n"
               "Examples:\n"
               "  phalanstery executor destroy urgent\n",
    .operands = "EXECUTOR",
    .check = parse_check_names,
    .run_connected = destroy_executor,
};
