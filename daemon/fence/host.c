#include "daemon/fence/host.h"

#include "daemon/core/clock.h"
#include "daemon/fence/messages.h"
#include "daemon/fence/process.h"
#include "daemon/fence/stopping.h"
#include "daemon/inspect/wire.h"
#include "daemon/store/memory.h"
#include "daemon/store/store.h"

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

static size_t memory_size(const struct host *host)
{
    return sizeof(struct host_memory) + (host->thread_count + 1) * sizeof(struct host_thread);
}

void host_unref(struct host *host)
{
    if (atomic_fetch_sub_explicit(&host->refs, 1, memory_order_acq_rel) > 1)
        return;
    window_deinit(&host->window);
    owner_deinit(&host->loans.owner);
    free(host->loans.threads);
    if (host->memory)
        munmap(host->memory, memory_size(host));
    if (host->pidfd >= 0)
        close(host->pidfd);
    free(host);
}

void host_end_process(struct host *host)
{
    pidfd_send_signal(host->pidfd, SIGKILL, NULL, 0);
}

bool host_has_cores(struct host *host)
{
    bool is_lent = false;
    host_lock(host);
    for (unsigned i = 0; i < host->thread_count; i++)
        is_lent |= host->loans.threads[i].state > THREAD_FREE;
    host_unlock(host);
    return is_lent;
}

void host_reject(struct host *host)
{
    atomic_store(&host->garbled, true);
    host_end_process(host);
}

void host_kill(struct host *host, const char *why)
{
    if (!*host->fate)
        (void)snprintf(host->fate, sizeof host->fate, "was killed because %s", why);
    host_end_process(host);
}

static uint64_t own_queue(const struct host *host, uint64_t queue)
{
    return host->number * MARK_QUEUES + queue % MARK_QUEUES;
}

void host_claim_info(const struct host *host, Phlwire__JobInfo *info)
{
    info->uid = host->domain->uid;
    for (size_t i = 0; i < info->n_tickets; i++)
        info->tickets[i]->queue = own_queue(host, info->tickets[i]->queue);
    for (size_t i = 0; i < info->n_blockers; i++)
        if (info->blockers[i]->by == PHLWIRE__BLOCKER__BY__QUEUE)
            info->blockers[i]->subject = own_queue(host, info->blockers[i]->subject);
}

struct fault *host_fault(struct host *host, int state, const Phlwire__Error *error)
{
    char kernel[PHL_NAME_MAX + 1];
    (void)snprintf(kernel, sizeof kernel, "%.*s", WIRE_TEXT(error->kernel));
    return fault_with(state, error->code, error->origin,
                      host->plugin ? plugin_lasting_name(host->plugin, kernel) : "", "%.*s",
                      WIRE_TEXT(error->message));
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
        host_end_process(host);
        return;
    }
    control_send(host, HOST_COMMAND(LEAVE), false);
    wait_patiently(host, host->fence->patience->grace);
}

void host_became_ready(struct host *host, const void *manifest, size_t size)
{
    if (!host->keeper)
        return; /* it was retired before this arrived, and so has been killed */
    host->ready = true;
    event_del(host->patience);
    host_lock(host);
    loans_start(host);
    host_unlock(host);
    host->keeper->ready(host->keeper, manifest, size);
}

/* Death */

/* The step whose kernel is at fault, else any that was under way, else one without a job. */
static struct step_glance suspect(const struct host *host, bool *guilty)
{
    const struct host_thread *threads = host->memory->threads;
    uint32_t culprit = atomic_load(&host->memory->culprit) - 1;
    *guilty = culprit < host->thread_count;
    struct step_glance step =
        *guilty ? step_glance(&threads[culprit].step) : (struct step_glance){0};
    for (size_t i = 0; !*guilty && !step.job && i < host->thread_count; i++)
        step = step_glance(&threads[i].step);
    return step;
}

static void write_fate(struct host *host)
{
    char words[128];
    bool guilty;
    process_reap(host->pidfd, words, sizeof words);
    struct step_glance step = suspect(host, &guilty);
    if (*host->fate)
        return;
    if (atomic_load(&host->garbled))
        (void)snprintf(words, sizeof words, "was killed because %s", garbled);
    if (step.job && host->plugin && step.kernel_number - 1 < host->plugin->kernel_count)
        (void)snprintf(host->fate, sizeof host->fate, "%s %s the kernel %s, job %016" PRIx64, words,
                       guilty ? "in" : "while it ran",
                       host->plugin->kernels[step.kernel_number - 1].name, step.job);
    else
        (void)snprintf(host->fate, sizeof host->fate, "%s", words);
}

static void free_events(struct host *host)
{
    control_close(host);
    stopping_clear(host);
    if (host->exited)
        event_free(host->exited);
    if (host->patience)
        event_free(host->patience);
}

/* Each job's record says what becomes of it. */
static void settle_jobs(struct host *host, struct task_list *ended)
{
    host_lock(host);
    if (!host_is_lost(host))
        messages_serve(host);
    atomic_store(&host->dead, true);
    window_close(host, ended);
    leases_end(host);
    host_unlock(host);
    for (size_t i = 0; i < host->thread_count; i++) {
        atomic_store(&host->memory->threads[i].turn.word, TURN_IDLE);
        shared_futex_wake(&host->memory->threads[i].turn.word);
    }
}

static void exited(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct fence *fence = host->fence;
    struct task_list ended = {0};
    control_drain(host);
    write_fate(host);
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
    settle_jobs(host, &ended);
    if (host->keeper)
        host->keeper->died(host->keeper, host);
    free_events(host);
    window_retire(&ended);
    host_unref(host);
    fence_let_run(fence);
}

/* Birth */

static void describe_machine(struct host *host)
{
    const struct crew *crew = host->fence->crew;
    struct host_memory *memory = host->memory;
    memory->thread_count = host->thread_count + 1;
    memory->seat_count = crew->seat_count;
    memory->node_count = crew->topology.node_count;
    memory->uid = host->domain->uid;
    memory->store_capacity = store_capacity(host->fence->store_of(host->domain));
    leases_tell_limits(host);
    loans_tell_executor(host, SCHEDULER_DEFAULT);
    for (unsigned i = 0; i < host->thread_count; i++) {
        memory->threads[i].turn.word = TURN_IDLE;
        memory->threads[i].seat_node = i < crew->seat_count ? (uint8_t)crew->seats[i].node : 0;
    }
    memory->threads[host->thread_count].turn.word = TURN_ALONE;
}

static int start_process(struct host *host, int image)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return -errno;
    int error = control_open(host, sockets[0]);
    int memory =
        error ? error
              : shared_memory_new("phalanstery-host", memory_size(host), (void **)&host->memory);
    int records = memory < 0 ? memory : window_init(&host->window);
    error = records;
    if (error >= 0) {
        const int fds[] = {sockets[1], memory, records, image,
                           store_fd(host->fence->store_of(host->domain))};
        describe_machine(host);
        error = host->pidfd = process_start(fds, &host->pid);
        close(records);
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
    host_end_process(host);
    process_reap(host->pidfd, host->fate, sizeof host->fate);
    return -ENOMEM;
}

int host_start(struct fence *fence, struct domain *domain, int image, struct host_keeper *keeper,
               struct host **started)
{
    unsigned thread_count = fence->crew->seat_count + fence->crew->blocking_threads;
    struct host *host = aligned_alloc(alignof(struct host), sizeof *host);
    if (!host)
        return -ENOMEM;
    *host = (struct host){
        .refs = 1,
        .number = ++fence->hosts_started,
        .fence = fence,
        .domain = domain,
        .thread_count = thread_count,
        .pidfd = -1,
        .control.mutex = PTHREAD_MUTEX_INITIALIZER,
        .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .loans.threads = calloc(thread_count, sizeof(struct lent_thread)),
        .keeper = keeper,
    };
    owner_init(&host->loans.owner, domain, 0, NULL);
    int error = fence->stopping       ? -ESHUTDOWN
                : host->loans.threads ? start_process(host, image)
                                      : -ENOMEM;
    if (!error)
        error = watch_process(host);
    if (error) {
        free_events(host);
        host_unref(host);
        return error;
    }
    leases_init(&host->leases);
    fence_greet(host);
    wait_patiently(host, fence->patience->start);
    LIST_INSERT_HEAD(&fence->hosts, host, link);
    fence->host_count++;
    *started = host;
    return 0;
}
