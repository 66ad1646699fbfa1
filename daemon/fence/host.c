#include "daemon/fence/host.h"

#include "daemon/core/clock.h"
#include "daemon/fence/process.h"
#include "daemon/host/turn.h"
#include "daemon/sched/thread.h"
#include "daemon/store/memory.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

static const char garbled[] = "it damaged what it shares with the daemon";

static size_t memory_size(size_t lane_count)
{
    return sizeof(struct host_memory) + lane_count * sizeof(struct lane);
}

void host_unref(struct host *host)
{
    if (atomic_fetch_sub_explicit(&host->refs, 1, memory_order_acq_rel) > 1)
        return;
    promises_abandon(&host->promises, NULL, NULL);
    if (host->memory)
        munmap(host->memory, memory_size(host->lane_count));
    if (host->pidfd >= 0)
        close(host->pidfd);
    free(host);
}

static void summon(struct host *host)
{
    atomic_fetch_add(&host->memory->summons, 1);
    shared_futex_wake(&host->memory->summons);
}

struct lane *host_lane(struct host *host)
{
    unsigned index = worker_index();
    struct lane *lane = &host->memory->lanes[index];
    if (!host->lane_is_open[index]) {
        atomic_store(&lane->wanted, (uint32_t)(LANE_FIRST_CPU + thread_cpu()));
        summon(host);
        host->lane_is_open[index] = true;
    }
    return lane;
}

/* A signal cannot change how a process ends that has begun to. */
static void end_process(struct host *host)
{
    pidfd_send_signal(host->pidfd, SIGKILL, NULL, 0);
}

void host_reject(struct host *host)
{
    atomic_store(&host->garbled, true);
    end_process(host);
}

void host_kill(struct host *host, const char *why)
{
    if (!*host->fate)
        (void)snprintf(host->fate, sizeof host->fate, "was killed because %s", why);
    end_process(host);
}

bool host_has(struct host *host, struct job *job)
{
    return host->ready && (atomic_load(&job->running) || stays_include(&host->stays, job));
}

struct fault *host_blame(const struct outcome *outcome, void *host)
{
    return outcome_error(outcome, -EOWNERDEAD, "the plugin's host %s", ((struct host *)host)->fate);
}

static void wait_patiently(struct host *host, uint64_t nanoseconds)
{
    struct timeval delay = timeval_of(nanoseconds);
    if (event_add(host->patience, &delay) < 0)
        host_kill(host, "the daemon is out of memory");
}

static void lost_patience(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    char why[128];
    (void)snprintf(why, sizeof why, "it did not start within the start timeout of %g s",
                   (double)host->fence->patience->start / NS_PER_SECOND);
    host->overdue = true;
    host_kill(host, host->keeper ? why : "its fini hook did not return in time");
}

void host_retire(struct host *host)
{
    host->keeper = NULL;
    host->plugin = NULL;
    if (!host->ready) {
        end_process(host);
        return;
    }
    atomic_store(&host->memory->leave, 1);
    summon(host);
    wait_patiently(host, host->fence->patience->grace);
}

/* Notes */

static int32_t serve_promise(struct host *host, const struct note *note)
{
    phl_promise *promise = promise_find(&host->promises, note->promise);
    if (!promise)
        return -ESTALE;
    if (note->kind == NOTE_PROMISE_CANCELED)
        return promise_canceled(promise);
    return note->kind == NOTE_PROMISE_DONE ? promise_done(promise, note->bytes, note->size)
                                           : promise_fail(promise, note->code, note->bytes);
}

/* False if the note makes no sense. */
static bool serve_note(struct host *host, const struct note *note)
{
    if (note->kind >= NOTE_PROMISE_CANCELED && note->kind <= NOTE_PROMISE_FAIL) {
        int32_t answer = serve_promise(host, note);
        return send(event_get_fd(host->talk), &answer, sizeof answer,
                    MSG_NOSIGNAL | MSG_DONTWAIT) >= 0 ||
               errno != EAGAIN;
    }
    if (host->ready)
        return false;
    if (note->kind == NOTE_UNFIT) {
        host->unfit_code =
            complain(&host->unfit, note->code < 0 ? note->code : -EINVAL, "%s", note->bytes);
        return true;
    }
    if (note->kind != NOTE_READY || note->size > LANE_BYTES)
        return false;
    if (!host->keeper)
        return true; /* it was retired before this arrived, and so has been killed */
    host->ready = true;
    event_del(host->patience);
    host->keeper->ready(host->keeper, host->memory->lanes[0].calls, note->size);
    return true;
}

/* Returns whether there may be another. */
static bool hear(struct host *host)
{
    struct note note;
    ssize_t got = recv(event_get_fd(host->talk), &note, sizeof note, MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    note.bytes[sizeof note.bytes - 1] = '\0';
    if (got == sizeof note && serve_note(host, &note))
        return true;
    event_del(host->talk);
    if (got > 0)
        host_reject(host);
    else
        end_process(host);
    return false;
}

static void let_run(struct fence *fence)
{
    defer_run();
    if (fence->executor)
        executor_let_run(fence->executor);
}

static void became_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    hear(host);
    let_run(host->fence);
}

/* Death */

/* The lane whose kernel is at fault, else any that was in a kernel, else NULL. */
static const struct lane *suspect(const struct host *host, bool *guilty)
{
    const struct lane *lanes = host->memory->lanes;
    uint32_t culprit = atomic_load(&host->memory->culprit) - 1;
    *guilty = culprit < host->lane_count;
    if (*guilty)
        return &lanes[culprit];
    for (size_t i = 0; i < host->lane_count; i++)
        if (lanes[i].job)
            return &lanes[i];
    return NULL;
}

static void write_fate(struct host *host)
{
    char words[128];
    bool guilty;
    process_reap(host->pidfd, words, sizeof words);
    const struct lane *lane = suspect(host, &guilty);
    if (lane)
        atomic_store(&host->used, true);
    if (*host->fate)
        return;
    if (atomic_load(&host->garbled))
        (void)snprintf(words, sizeof words, "was killed because %s", garbled);
    if (lane && host->plugin && lane->kernel < host->plugin->kernel_count)
        (void)snprintf(host->fate, sizeof host->fate, "%s %s the kernel %s, job %016" PRIx64, words,
                       guilty ? "in" : "while it ran", host->plugin->kernels[lane->kernel].name,
                       lane->job);
    else
        (void)snprintf(host->fate, sizeof host->fate, "%s", words);
}

static void free_events(struct host *host)
{
    if (host->talk) {
        int socket = event_get_fd(host->talk);
        event_free(host->talk);
        close(socket);
    }
    if (host->exited)
        event_free(host->exited);
    if (host->patience)
        event_free(host->patience);
}

static void exited(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct fence *fence = host->fence;
    /* A process that it forked could go on writing. */
    shutdown(event_get_fd(host->talk), SHUT_RD);
    while (hear(host))
        continue;
    write_fate(host);
    free_events(host);
    LIST_REMOVE(host, link);
    fence->host_count--;
    if (host->plugin && !fence->stopping) {
        fence->host_deaths++;
        fence->warn(host->plugin->name, "process %d, a host of the plugin %s, %s", host->pid,
                    host->plugin->name, host->fate);
    } else if (!host->keeper && host->ready && strcmp(host->fate, "exited with status 0") != 0) {
        fence->warn(NULL, "process %d, the host of a plugin that was unloaded, %s", host->pid,
                    host->fate);
    }

    /* In this order: whoever hears of a failure and tries again gets a new host. */
    if (host->keeper)
        host->keeper->died(host->keeper, host);
    atomic_store(&host->dead, true);
    stays_close(&host->stays, host_blame, host);
    for (size_t i = 0; i < host->lane_count; i++) {
        turn_pass(&host->memory->lanes[i].turn, SIDE_WORKER);
        shared_futex_wake(&host->memory->lanes[i].turn);
    }
    promises_abandon(&host->promises, host_blame, host);
    host_unref(host);
    let_run(fence);
}

/* Birth */

static int start_process(struct host *host, struct domain *domain, int image)
{
    struct fence *fence = host->fence;
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return -errno;
    host->talk = event_new(fence->loop, sockets[0], EV_READ | EV_PERSIST, became_readable, host);
    if (!host->talk)
        close(sockets[0]);
    int memory = shared_memory_new("phalanstery-lanes", memory_size(host->lane_count),
                                   (void **)&host->memory);
    int error = memory < 0 ? memory : 0;
    if (!error && (!host->talk || event_add(host->talk, NULL) < 0))
        error = -ENOMEM;
    if (!error) {
        const int fds[] = {sockets[1], memory, image, fence->store_fd(domain),
                           fence->interruptions_fd};
        host->memory->lane_count = (uint32_t)host->lane_count;
        error = host->pidfd = process_start(fds, &host->pid);
    }
    if (memory >= 0)
        close(memory);
    close(sockets[1]);
    return error < 0 ? error : 0;
}

static int watch_process(struct host *host)
{
    struct event_base *loop = host->fence->loop;
    host->exited = event_new(loop, host->pidfd, EV_READ, exited, host);
    host->patience = event_new(loop, -1, 0, lost_patience, host);
    if (host->exited && host->patience && event_add(host->exited, NULL) == 0)
        return 0;
    end_process(host);
    process_reap(host->pidfd, host->fate, sizeof host->fate);
    return -ENOMEM;
}

int host_start(struct fence *fence, struct domain *domain, int image, struct host_keeper *keeper,
               struct host **started)
{
    size_t lane_count = fence->workers;
    struct host *host = calloc(1, sizeof *host + lane_count * sizeof(bool));
    if (!host)
        return -ENOMEM;
    *host = (struct host){
        .refs = 1,
        .lane_count = lane_count,
        .promises.mutex = PTHREAD_MUTEX_INITIALIZER,
        .stays.mutex = PTHREAD_MUTEX_INITIALIZER,
        .uid = domain->uid,
        .pidfd = -1,
        .fence = fence,
        .keeper = keeper,
    };
    int error = fence->stopping ? -ESHUTDOWN : start_process(host, domain, image);
    if (!error)
        error = watch_process(host);
    if (error) {
        free_events(host);
        host_unref(host);
        return error;
    }
    wait_patiently(host, fence->patience->start);
    LIST_INSERT_HEAD(&fence->hosts, host, link);
    fence->host_count++;
    *started = host;
    return 0;
}
