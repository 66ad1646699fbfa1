#include "tests/soak/sample.h"

#include "tests/faults/client.h"
#include "tests/system/daemon.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

/* Empty if the process has gone. The caller frees it. */
static char *read_proc(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static uint64_t status_field(pid_t pid, const char *key)
{
    g_autofree char *text = read_proc(pid, "status");
    const char *line = strstr(text, key);
    return line ? g_ascii_strtoull(line + strlen(key), NULL, 10) : 0;
}

/* The caller frees it with globfree(). */
static glob_t list_proc(pid_t pid, const char *pattern)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, pattern);
    glob_t found;
    if (glob(path, GLOB_NOSORT, NULL, &found) != 0)
        die("nothing matches %s", path);
    return found;
}

/* The pages of the store have a gauge of their own. */
static uint64_t resident_kib(pid_t pid)
{
    return status_field(pid, "\nRssAnon:") + status_field(pid, "\nVmSwap:");
}

/* Without the threads for files, which end by themselves a moment after their last transfer. */
static uint64_t count_threads(pid_t pid)
{
    glob_t names = list_proc(pid, "task/*/comm");
    uint64_t count = 0;
    for (size_t i = 0; i < names.gl_pathc; i++) {
        g_autofree char *name = NULL;
        count += g_file_get_contents(names.gl_pathv[i], &name, NULL, NULL) &&
                 !g_str_has_prefix(name, "iou-") && !g_str_equal(name, "transfer\n");
    }
    globfree(&names);
    return count;
}

/* Adds to four gauges, which stand in the order of the daemon's. */
static void add_process(uint64_t *values, pid_t pid)
{
    glob_t descriptors = list_proc(pid, "fd/*");
    g_autofree char *maps = read_proc(pid, "maps");
    values[GAUGE_MEMORY] += resident_kib(pid);
    values[GAUGE_DESCRIPTORS] += descriptors.gl_pathc;
    for (const char *at = maps; *at; at++)
        values[GAUGE_MAPPINGS] += *at == '\n';
    values[GAUGE_THREADS] += count_threads(pid);
    globfree(&descriptors);
}

/* Whether it has a descriptor whose link has that text. */
static bool stat_descriptor(pid_t pid, const char *text, struct stat *status)
{
    glob_t descriptors = list_proc(pid, "fd/*");
    bool found = false;
    for (size_t i = 0; i < descriptors.gl_pathc && !found; i++) {
        g_autofree char *target = g_file_read_link(descriptors.gl_pathv[i], NULL);
        found = target && strstr(target, text) && stat(descriptors.gl_pathv[i], status) == 0;
    }
    globfree(&descriptors);
    return found;
}

static uint64_t store_pages_kib(pid_t daemon)
{
    struct stat status;
    if (!stat_descriptor(daemon, "phalanstery-store", &status))
        die("the daemon has no store");
    return (uint64_t)status.st_blocks / 2;
}

struct sample sample_take(pid_t daemon, const struct census *census)
{
    struct sample sample = {{
        [GAUGE_CLIENT_MEMORY] = resident_kib(getpid()),
        [GAUGE_STORE_PAGES] = store_pages_kib(daemon),
        [GAUGE_STORE_BYTES] = census->counts[TALLY_STORE_BYTES] / 1024,
        [GAUGE_CHARGED] = census->counts[TALLY_MEMORY] / 1024,
    }};
    add_process(sample.values, daemon);
    pid_t hosts[TEST_HOSTS_MAX];
    for (size_t i = test_daemon_hosts(daemon, hosts); i-- > 0;)
        add_process(&sample.values[GAUGE_HOSTS_MEMORY], hosts[i]);
    return sample;
}

/* Its own, and that of the children that it has reaped. See proc(5). */
static uint64_t ticks_of(pid_t pid)
{
    enum {
        FIRST_TIME = 12, /* counted from the end of the name */
        TIMES = 4,
    };
    g_autofree char *text = read_proc(pid, "stat");
    const char *name_end = strrchr(text, ')');
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", 0);
    uint64_t ticks = 0;
    for (size_t i = FIRST_TIME; i < MIN(FIRST_TIME + TIMES, g_strv_length(fields)); i++)
        ticks += g_ascii_strtoull(fields[i], NULL, 10);
    return ticks;
}

double sample_seconds_used(pid_t daemon)
{
    uint64_t ticks = ticks_of(getpid()) + ticks_of(daemon);
    pid_t hosts[TEST_HOSTS_MAX];
    for (size_t i = test_daemon_hosts(daemon, hosts); i-- > 0;)
        ticks += ticks_of(hosts[i]);
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}
