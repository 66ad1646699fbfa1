#include "tests/faults/quarry.h"

#include "tests/system/daemon.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <unistd.h>

pid_t quarry_start(phl_connection *connection, const char *kernel, uint32_t flags, phl_outcome *job)
{
    phl_kernel linger;
    phl_value note;
    phl_buffer buffer;
    void *data;
    size_t size;
    MUST(phl_kernel_find(connection, kernel, &linger));
    MUST(phl_value_from(connection, NULL, 1, &note));
    MUST(phl_submit(connection, PHL_JOB(linger, PHL_ACCESS(phl_write(note)), PHL_FLAGS(flags)),
                    job));
    MUST(phl_acquire(note, PHL_READ, &buffer, NULL));
    MUST(phl_buffer_map(buffer, PHL_FOREVER, &data, &size));
    if (size != sizeof(pid_t))
        die("the id of a host has %zu bytes", size);
    pid_t host = *(const pid_t *)data;
    MUST(phl_buffer_release(buffer));
    MUST(phl_value_free(note));
    MUST(phl_kernel_free(linger));
    return host;
}

void quarry_end(phl_outcome job)
{
    phl_outcome stopped;
    MUST(phl_stopped(job, &stopped));
    if (phl_cancel(job) != PHL_AFTER_START)
        die("a job that waits for its cancel has ended");
    MUST(phl_wait(stopped, PHL_FOREVER));
    MUST(phl_outcome_free(stopped));
    MUST(phl_outcome_free(job));
}

static pid_t find_host(phl_connection *connection, uint32_t flags)
{
    phl_outcome lingering;
    pid_t host = quarry_start(connection, "faults.linger", flags, &lingering);
    quarry_end(lingering);
    return host;
}

void quarry_kill_detached_host(struct client *client)
{
    pid_t host = find_host(client->connection, PHL_DETACHED);
    if (host == find_host(client->connection, 0))
        return;
    client->board->hosts_killed++;
    if (kill(host, SIGKILL) < 0)
        die("a host has gone by itself");
}

void quarry_corner(struct quarry *quarry, struct client *client, enum place place)
{
    quarry->pid = quarry_start(client->connection, "faults.linger", 0, &quarry->lingering);
    quarry->pidfd = pidfd_open(quarry->pid, 0);
    if (quarry->pidfd < 0)
        die("a host has gone by itself");
    batch_submit(&quarry->batch, client, place);
    MUST(phl_flush(client->connection));
    if (client_roll(client, 2))
        client_dither(client);
}

static void send_signal(const struct quarry *quarry, int number)
{
    if (pidfd_send_signal(quarry->pidfd, number, NULL, 0) < 0)
        die("a host has gone by itself");
}

void quarry_stop(const struct quarry *quarry)
{
    send_signal(quarry, SIGSTOP);
    client_dither(quarry->batch.client);
}

static void let_go(const struct quarry *quarry)
{
    batch_judge(&quarry->batch);
    MUST(phl_outcome_free(quarry->lingering));
    close(quarry->pidfd);
}

void quarry_spare(const struct quarry *quarry)
{
    send_signal(quarry, SIGCONT);
    if (phl_cancel(quarry->lingering) != PHL_AFTER_START)
        die("a job did not outlast a stop of its host");
    let_go(quarry);
}

static void count_kill(const struct quarry *quarry)
{
    if (quarry->batch.place == PLACE_SHARED)
        quarry->batch.client->board->shared_kills++;
}

static void doom(struct quarry *quarry, const char *cause)
{
    quarry->cause = cause;
    quarry->batch.doomed = true;
    quarry->batch.client->board->hosts_killed++;
    count_kill(quarry);
}

void quarry_kill(struct quarry *quarry)
{
    doom(quarry, "SIGKILL");
    send_signal(quarry, SIGKILL);
}

void quarry_orphan(struct quarry *quarry)
{
    pid_t monitor = test_process_parent(quarry->pid);
    doom(quarry, "monitor");
    if (!monitor || kill(monitor, SIGKILL) < 0)
        die("a monitor has gone by itself");
}

/* Its memory goes before its socket ends, and its pidfd tells of its end only after that. */
static bool can_write(const struct quarry *quarry)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", quarry->pid);
    g_autofree char *maps = NULL;
    return g_file_get_contents(path, &maps, NULL, NULL) && strstr(maps, "phalanstery-store") &&
           poll(&(struct pollfd){.fd = quarry->pidfd, .events = POLLIN}, 1, 0) != 1;
}

void quarry_mourn(const struct quarry *quarry)
{
    int code = phl_result(quarry->lingering, NULL, 0);
    if (code != -EOWNERDEAD || !strstr(phl_last_error(), quarry->cause))
        die("a job in a host that was killed gave %d: %s", code, phl_last_error());
    if (can_write(quarry))
        die("a job has failed while its host could still write");
    count_kill(quarry);
    let_go(quarry);
    batch_check(quarry->batch.client, quarry->batch.place);
}
