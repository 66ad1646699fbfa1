#include "daemon/service/config.h"

#include "daemon/base/clock.h"
#include "daemon/server/start.h"
#include "daemon/server/support/settings.h"
#include "daemon/workers/cgroup.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    BLOCKING_THREADS_MAX = 1024,
    DRAIN_SECONDS = 30,
};

static void plugin_config_free(void *item)
{
    struct plugin_config *plugin = item;
    g_free(plugin->name);
    g_free(plugin->path);
    g_free(plugin->location);
    g_free(plugin);
}

static void executor_config_free(void *item)
{
    struct executor_config *executor = item;
    g_free(executor->name);
    g_free(executor->location);
    g_free(executor);
}

/* The bytes that the daemon's cgroups and `ulimit -v` allow it. */
static uint64_t usable_memory(void)
{
    uint64_t quota = memory_quota("/proc/self");
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    return MIN(quota ? quota : UINT64_MAX, addresses.rlim_cur / 2); /* half is mapped but unused */
}

struct config *config_new(void)
{
    struct config *config = g_new(struct config, 1);
    *config = (struct config){
        .server = server_defaults,
        .socket_mode = 0600,
        .drain = DRAIN_SECONDS * NS_PER_SECOND,
        .plugins = g_ptr_array_new_with_free_func(plugin_config_free),
        .executors = g_ptr_array_new_with_free_func(executor_config_free),
    };
    uint64_t memory = usable_memory();
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        config->limits[limit] = limit_default(limit, memory);
    return config;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    g_ptr_array_unref(config->plugins);
    g_ptr_array_unref(config->executors);
    g_free(config->socket);
    g_free(config->state_dir);
    g_free(config);
}

struct plugin_config *config_add_plugin(struct config *config, const char *name)
{
    struct plugin_config *plugin = g_new0(struct plugin_config, 1);
    plugin->name = g_strdup(name);
    g_ptr_array_add(config->plugins, plugin);
    return plugin;
}

struct executor_config *config_add_executor(struct config *config, const char *name)
{
    struct executor_config *executor = g_new(struct executor_config, 1);
    *executor = (struct executor_config){.name = g_strdup(name), .plan.workers = 1};
    g_ptr_array_add(config->executors, executor);
    return executor;
}

static bool set_socket(struct config *config, const char *text)
{
    g_free(config->socket);
    config->socket = g_strdup(text);
    return *text;
}

static bool set_socket_mode(struct config *config, const char *text)
{
    size_t digits = strspn(text, "01234567");
    config->socket_mode = (mode_t)strtoul(text, NULL, 8);
    return digits >= 3 && digits <= 4 && !text[digits] && config->socket_mode <= 0777;
}

static bool set_state_dir(struct config *config, const char *text)
{
    g_free(config->state_dir);
    config->state_dir = g_strdup(text);
    return *text;
}

static bool set_workers(struct config *config, const char *text)
{
    uint64_t number = 0;
    bool good =
        g_ascii_strcasecmp(text, "auto") == 0 || parse_between(text, 1, WORKERS_MAX, &number);
    config->server.plan.workers = (unsigned)number;
    return good;
}

static bool set_scheduler(struct config *config, const char *text)
{
    return parse_scheduler(text, &config->server.plan.debug, &config->server.plan.seed);
}

static bool set_blocking_threads(struct config *config, const char *text)
{
    uint64_t number = 0;
    bool good = parse_between(text, 1, BLOCKING_THREADS_MAX, &number);
    config->server.blocking_threads = (unsigned)number;
    return good;
}

static bool set_long_step(struct config *config, const char *text)
{
    return parse_seconds(text, &config->server.long_step);
}

static bool set_grace(struct config *config, const char *text)
{
    return parse_seconds(text, &config->server.timeouts.grace);
}

static bool set_start_timeout(struct config *config, const char *text)
{
    return parse_seconds(text, &config->server.timeouts.start);
}

static bool set_drain(struct config *config, const char *text)
{
    return parse_seconds_or_zero(text, &config->drain);
}

const struct config_key config_keys[CONFIG_KEY_COUNT] = {
    {"socket", "a path", set_socket},
    {"socket-mode", "an octal mode such as 660", set_socket_mode},
    {"state-dir", "a path", set_state_dir},
    {"workers", "auto or a number from 1 to 4096", set_workers},
    {"scheduler", SCHEDULER_EXPECTED, set_scheduler},
    {"blocking-threads", "a number from 1 to 1024", set_blocking_threads},
    {"long-step", SECONDS_EXPECTED, set_long_step},
    {"grace", SECONDS_EXPECTED, set_grace},
    {"start-timeout", SECONDS_EXPECTED, set_start_timeout},
    {"drain", "0 or " SECONDS_EXPECTED, set_drain},
};

const struct config_key *config_key_find(const char *name)
{
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        if (g_ascii_strcasecmp(name, config_keys[i].name) == 0)
            return &config_keys[i];
    return NULL;
}
