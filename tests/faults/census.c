#include "tests/faults/census.h"

#include "tests/faults/client.h"
#include "tests/system/daemon.h"

#include <inttypes.h>
#include <sys/wait.h>

static int forget(const phl_job_info *job, void *connection)
{
    /* One that was forgotten before may still be in the history. */
    if (job->phase == PHL_ENDED)
        (void)phl_forget(connection, job->id);
    return 0;
}

static int note_limit(const phl_limit_info *limit, void *context)
{
    struct census *census = context;
    if (g_str_equal(limit->name, "jobs"))
        census->counts[TALLY_JOBS] += limit->used;
    if (g_str_equal(limit->name, "records"))
        census->counts[TALLY_RECORDS] = limit->used;
    if (g_str_equal(limit->name, "memory"))
        census->counts[TALLY_MEMORY] = limit->used;
    return 0;
}

static uint64_t count_in_file(const char *path, const char *needle)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    uint64_t count = 0;
    for (const char *at = text; (at = strstr(at, needle)); at++)
        count++;
    return count;
}

static GDir *open_folder(const char *path)
{
    GDir *folder = g_dir_open(path, 0, NULL);
    if (!folder)
        die("cannot read %s", path);
    return folder;
}

static void look_in_proc(struct census *census, uint64_t daemon)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/fd", daemon);
    g_autoptr(GDir) descriptors = open_folder(path);
    while (g_dir_read_name(descriptors))
        census->counts[TALLY_DESCRIPTORS]++;

    snprintf(path, sizeof path, "/proc/%" PRIu64 "/maps", daemon);
    census->counts[TALLY_MAPPINGS] =
        count_in_file(path, "phalanstery-session") + count_in_file(path, "phalanstery-records");

    pid_t hosts[TEST_HOSTS_MAX];
    census->counts[TALLY_HOSTS] = test_daemon_hosts((pid_t)daemon, hosts);
}

/* A subreaper inherits the launchers of all clients. Its only other child is the daemon. */
static uint64_t count_children(void)
{
    uint64_t count = 0;
    g_autoptr(GDir) processes = open_folder("/proc");
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    for (const char *name; (name = g_dir_read_name(processes));)
        count += g_ascii_isdigit(*name) &&
                 test_process_parent((pid_t)strtol(name, NULL, 10)) == getpid();
    return count;
}

struct census census_take(phl_connection *connection)
{
    phl_status *status;
    MUST(phl_jobs_list(connection, forget, connection));
    MUST(phl_status_get(connection, &status));
    struct census census = {{
        [TALLY_SESSIONS] = status->sessions,
        [TALLY_JOBS] = status->jobs_unfinished,
        [TALLY_VALUES] = status->values,
        [TALLY_STORE_BYTES] = status->store_bytes,
        [TALLY_PLUGINS] = status->plugins,
        [TALLY_CHILDREN] = count_children(),
    }};
    MUST(phl_limits_list(connection, note_limit, &census));
    look_in_proc(&census, status->pid);
    phl_status_free(status);
    return census;
}

void census_print(const struct census *census, const char *title, FILE *stream)
{
    static const char *const names[TALLIES] = {
        "sessions", "jobs",        "records",  "values", "store bytes", "charged bytes",
        "plugins",  "descriptors", "mappings", "hosts",  "children",
    };
    fprintf(stream, "%s:", title);
    for (enum tally tally = 0; tally < TALLIES; tally++)
        fprintf(stream, "%s %s %" PRIu64, tally ? "," : "", names[tally], census->counts[tally]);
    fputc('\n', stream);
}
