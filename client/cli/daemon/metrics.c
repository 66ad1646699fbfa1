/* metrics. The families are collected as JSON, from which the Prometheus text is then written. */
#include "client/cli/command/command.h"
#include "client/cli/daemon/users.h"
#include "client/cli/daemon/workers.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <phalanstery/inspect.h>

#include <glib.h>
#include <string.h>

/* Returns the array of its samples. By Prometheus's custom, a counter's name ends in _total. */
static json_t *add_family(json_t *families, const char *name, const char *help)
{
    json_t *samples = json_array();
    /* clang-format off */
    json_array_append_new(families, json_pack("{ss+ ss ss so}",
                                              "name", "phalanstery_", name,
                                              "type", g_str_has_suffix(name, "_total") ? "counter" : "gauge",
                                              "help", help,
                                              "samples", samples));
    /* clang-format on */
    return samples;
}

static void add_sample(json_t *samples, json_t *labels, json_t *value)
{
    json_array_append_new(samples, json_pack("{so so}", "labels", labels, "value", value));
}

static void add_status(json_t *families, const phl_status *status)
{
    const struct {
        const char *name;
        uint64_t value;
        const char *help;
    } plain[] = {
        {"paused", status->paused, "1 while the daemon is paused."},
        {"tracing", status->tracing, "1 while a trace is being recorded."},
        {"workers", status->workers, "Worker threads."},
        {"sessions", status->sessions, "Connections."},
        {"plugins", status->plugins, "Versions of plugins that are loaded from files."},
        {"hosts", status->hosts, "Processes that run fenced plugins."},
        {"host_deaths_total", status->host_deaths, "Hosts that crashed or were killed."},
        {"jobs_unfinished", status->jobs_unfinished, "Jobs of clients that have not ended."},
        {"jobs_finished_total", status->jobs_finished, "Jobs of clients that have ended."},
        {"jobs_failed_total", status->jobs_failed, "Finished jobs that failed."},
        {"jobs_canceled_total", status->jobs_canceled, "Finished jobs that were canceled."},
        {"late_errors_total", status->late_errors, "Errors that came after an outcome was final."},
        {"long_steps_total", status->long_steps, "Steps that ran for too long."},
        {"values", status->values, "Values of the user who asks."},
        {"store_bytes", status->store_bytes, "Bytes in that user's store."},
        {"store_capacity_bytes", status->store_capacity, "Bytes that fit in that user's store."},
    };
    add_sample(add_family(families, "info", "The daemon's version and scheduler."),
               json_pack("{so so}", "version", output_text(status->version), "scheduler",
                         output_text(status->scheduler)),
               json_integer(1));
    add_sample(add_family(families, "uptime_seconds", "Time since the daemon started."),
               json_object(), json_real((double)status->uptime / 1e9));
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        add_sample(add_family(families, plain[i].name, plain[i].help), json_object(),
                   output_number(plain[i].value));
}

static void add_users(json_t *families, const GArray *users)
{
    json_t *samples[] = {
        add_family(families, "user_store_bytes", "Bytes in the user's store."),
        add_family(families, "user_store_resident_bytes", "Bytes of that store's pages."),
        add_family(families, "user_memory_bytes",
                   "Bytes of the daemon's bookkeeping for the user."),
    };
    for (size_t i = 0; i < users->len; i++) {
        const phl_user_info *user = &g_array_index(users, phl_user_info, i);
        const uint64_t values[] = {user->store_bytes, user->store_resident, user->memory_bytes};
        for (size_t j = 0; j < G_N_ELEMENTS(samples); j++)
            add_sample(samples[j], json_pack("{so}", "uid", json_sprintf("%" PRIu32, user->uid)),
                       output_number(values[j]));
    }
}

static json_t *worker_labels(const phl_worker_info *worker)
{
    return json_pack("{so so}", "worker", json_sprintf("%" PRIu32, worker->index), "executor",
                     output_text(worker->executor));
}

/* The threads of blocking kernels are kept apart, so that a sum over the workers is one of cores.
 */
static void add_workers(json_t *families, const GArray *workers)
{
    json_t *busy = add_family(families, "worker_busy", "1 while the worker is in a step.");
    json_t *steps = add_family(families, "worker_steps_total", "Steps that the worker has run.");
    uint64_t blocking_busy = 0;
    uint64_t blocking_steps = 0;
    for (size_t i = 0; i < workers->len; i++) {
        const phl_worker_info *worker = &g_array_index(workers, phl_worker_info, i);
        if (worker_is_blocking(worker)) {
            blocking_busy += worker->busy;
            blocking_steps += worker->steps;
        } else {
            add_sample(busy, worker_labels(worker), output_number(worker->busy));
            add_sample(steps, worker_labels(worker), output_number(worker->steps));
        }
    }
    add_sample(add_family(families, "blocking_busy", "Threads in a step of a blocking kernel."),
               json_object(), output_number(blocking_busy));
    add_sample(add_family(families, "blocking_steps_total", "Steps that those threads have run."),
               json_object(), output_number(blocking_steps));
}

static json_t *limit_labels(const phl_limit_info *limit)
{
    return json_pack("{so so so}", "name", output_text(limit->name), "per", output_text(limit->per),
                     "unit", output_text(limit->unit));
}

static int add_limit(const phl_limit_info *limit, void *context)
{
    json_t **samples = context;
    add_sample(samples[0], limit_labels(limit), output_number(limit->value));
    if (strcmp(limit->per, "user") == 0 || strcmp(limit->per, "daemon") == 0)
        add_sample(samples[1], limit_labels(limit), output_number(limit->used));
    return 0;
}

static int collect(phl_connection *connection, json_t *families)
{
    phl_status *status;
    int error = phl_status_get(connection, &status);
    if (error)
        return error;
    add_status(families, status);
    phl_status_free(status);

    g_autoptr(GArray) users = NULL;
    error = users_fetch(connection, &users);
    if (error)
        return error;
    add_users(families, users);

    g_autoptr(GArray) workers = NULL;
    error = workers_fetch(connection, &workers);
    add_workers(families, workers);
    json_t *samples[2];
    samples[0] = add_family(families, "limit", "A limit of the daemon.");
    samples[1] = add_family(families, "limit_used",
                            "What the user who asks has taken of it, or all of one per daemon.");
    return error ? error : phl_limits_list(connection, add_limit, samples);
}

static void print_labels(json_t *labels)
{
    const char *name;
    json_t *value;
    char before = '{';
    json_object_foreach(labels, name, value)
    {
        g_autofree char *safe = text_safe(json_string_value(value));
        g_autoptr(GString) quoted = g_string_new(safe);
        g_string_replace(quoted, "\\", "\\\\", 0);
        g_string_replace(quoted, "\"", "\\\"", 0);
        printf("%c%s=\"%s\"", before, name, quoted->str);
        before = ',';
    }
    if (json_object_size(labels))
        putchar('}');
}

static void print_family(const json_t *family)
{
    const char *name = json_string_value(json_object_get(family, "name"));
    const json_t *samples = json_object_get(family, "samples");
    printf("# HELP %s %s\n", name, json_string_value(json_object_get(family, "help")));
    printf("# TYPE %s %s\n", name, json_string_value(json_object_get(family, "type")));
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        fputs(name, stdout);
        print_labels(json_object_get(sample, "labels"));
        putchar(' ');
        (void)json_dumpf(json_object_get(sample, "value"), stdout,
                         JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
        putchar('\n');
    }
}

static int print_metrics(phl_connection *connection, char **operands)
{
    (void)operands;
    json_auto_t *families = json_array();
    int error = collect(connection, families);
    if (error)
        return report_call(error);
    if (common.json)
        output_document(json_incref(families));
    for (size_t i = 0; !common.json && i < json_array_size(families); i++)
        print_family(json_array_get(families, i));
    return CODE_SUCCESS;
}

const struct command metrics_command = {
    .name = "metrics",
    .summary = "Print the counters in Prometheus's text format",
    .details = "Sessions and jobs are everyone's for root and the daemon's user, and otherwise\n"
               "your own.\n\n"
               "Examples:\n"
               "  phalanstery metrics\n"
               "  phalanstery metrics >phalanstery.new && mv phalanstery.new phalanstery.prom\n",
    .run_connected = print_metrics,
};
