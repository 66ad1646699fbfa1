#include "daemon/remote/host.h"

#include "daemon/base/clock.h"
#include "daemon/base/offload.h"
#include "daemon/host/build.h"
#include "daemon/inspect/wire.h"
#include "daemon/io/file/file.h"
#include "daemon/remote/messages.h"
#include "daemon/runtime/sched/blocking.h"
#include "daemon/store/shared_memory.h"
#include "daemon/store/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LAST_WAIT_NS = 1000000000, /* for the monitor of a host that is abandoned */
    LOCK_WAIT_NS = 1000000,
    MANY_SLOTS = 1 << 14, /* to free on the event loop */
    MODEST_HOSTS = 8,     /* a user with fewer may have the daemon's last descriptors */
};

static const char garbled[] = "it damaged what it shares with the daemon";

static size_t memory_size(const struct host *host)
{
    return sizeof(struct host_memory) + (host->thread_count + 1) * sizeof(struct host_thread);
}

static void host_free(struct work *work)
{
    struct host *host = container_of(work, struct host, burial);
    window_deinit(&host->window);
    error_unref(host->unfit);
    free(host->loans.threads);
    if (host->memory)
        munmap(host->memory, memory_size(host));
    free(host);
}

void host_unref(struct host *host)
{
    if (atomic_fetch_sub_explicit(&host->refs, 1, memory_order_acq_rel) > 1)
        return;
    host->burial.run = host_free;
    if (offloader && host->window.slot_count > MANY_SLOTS)
        offload(host->user->uid, &host->burial);
    else
        host_free(&host->burial);
}

static bool lock_unless_slow(struct host *host)
{
    if (pthread_mutex_trylock(&host->mutex) == 0)
        return true;
    if (!offload_is_needed(host->user->uid))
        return pthread_mutex_lock(&host->mutex) == 0;
    struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + LOCK_WAIT_NS);
    return pthread_mutex_timedlock(&host->mutex, &deadline) == 0;
}

bool host_lock_unless_slow(struct host *host)
{
    bool is_locked = lock_unless_slow(host);
    if (is_locked)
        worklist_forbid();
    return is_locked;
}

void host_run_or_offload(struct host *host, struct work *work)
{
    struct remote *remote = host->remote;
    if (offload_is_needed(host->user->uid)) {
        offload(host->user->uid, work);
        return;
    }
    work->run(work);
    remote_let_run(remote);
}

void host_answer(struct host *host, unsigned asker, const struct answer *answer)
{
    struct host_thread *thread = &host->memory->threads[asker - 1];
    thread->answer = *answer;
    atomic_fetch_add(&thread->answered, 1);
    if (atomic_load(&thread->turn.word) != TURN_CALLING)
        shared_futex_wake(&thread->answered);
}

void host_end_process(struct host *host)
{
    monitor_kill_host(&host->monitor);
}

void host_check_idle(struct host *host)
{
    if (host->when_idle && (host_is_dead(host) || loans_are_over(host)))
        defer(g_steal_pointer(&host->when_idle));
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
    info->uid = host->user->uid;
    for (size_t i = 0; i < info->n_tickets; i++)
        info->tickets[i]->queue = own_queue(host, info->tickets[i]->queue);
    for (size_t i = 0; i < info->n_blockers; i++)
        if (info->blockers[i]->by == PHLWIRE__BLOCKER__BY__QUEUE)
            info->blockers[i]->subject = own_queue(host, info->blockers[i]->subject);
}

struct error *host_error(struct host *host, const Phlwire__Error *error)
{
    char kernel[PHL_NAME_MAX + 1];
    (void)snprintf(kernel, sizeof kernel, "%.*s", WIRE_TEXT(error->kernel));
    return error_new_at(PHL_ERROR, error->code, error->origin,
                        host->plugin ? plugin_lasting_name(host->plugin, kernel) : "", "%.*s",
                        WIRE_TEXT(error->message));
}

static void wait_patiently(struct host *host, uint64_t nanoseconds)
{
    struct timeval delay = timeval_of(nanoseconds);
    if (!host->is_being_buried && event_add(host->patience, &delay) < 0)
        event_active(host->patience, EV_TIMEOUT, 0);
}

/* A host dies with its monitor, and its socket ends after its last instruction. */
void host_hung_up(struct host *host)
{
    if (host->monitor.has_gone)
        wait_patiently(host, 0);
}

void host_abandon(struct host *host)
{
    host_end_process(host);
    if (!host->is_abandoned)
        wait_patiently(host, LAST_WAIT_NS);
    host->is_abandoned = true;
    if (!control_is_open(host))
        host_hung_up(host);
}

static void finish_burial(struct host *host);

static void lost_patience(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct host *host = context;
    char why[128];
    if (host->is_being_buried) {
        if (what & EV_READ)
            finish_burial(host);
        return;
    }
    if (host->is_abandoned) {
        host_bury(host);
        return;
    }
    (void)snprintf(why, sizeof why, "it did not start within the start timeout of %g s",
                   (double)host->remote->patience->start / NS_PER_SECOND);
    host->overdue = true;
    host_kill(host, host->keeper ? why : "its fini hook did not return in time");
    host_abandon(host);
}

void host_retire(struct host *host)
{
    host->keeper = NULL;
    host->launcher = NULL;
    host->plugin = NULL;
    if (!host->ready || host->is_abandoned) {
        host_abandon(host);
        return;
    }
    control_send(host, HOST_COMMAND(LEAVE), false);
    wait_patiently(host, host->remote->patience->grace);
}

void host_log_output(struct host *host)
{
    host_lock(host);
    host->logs_output = true;
    host_unlock(host);
    control_send(host, HOST_COMMAND(LOG_OUTPUT), true);
}

void host_note_unfit(struct host *host, const Phlwire__Error *error)
{
    error_replace(&host->unfit, error_new(error->code < 0 ? error->code : -EINVAL, "%.*s",
                                          WIRE_TEXT(error->message)));
}

void host_became_ready(struct host *host, const Phlwire__HostReport *report)
{
    if (host->is_abandoned)
        return;
    host->ready = true;
    event_del(host->patience);
    host_lock(host);
    host->is_single_threaded = report->number & PHL_SINGLE_THREADED;
    loans_start(host);
    host_unlock(host);
    host->keeper->ready(host->keeper, host, report->data.data, report->data.len);
}

/* Death */

/* The step whose kernel is at error, else any that was under way, else one without a job. */
static struct step_snapshot suspect(const struct host *host, bool *guilty)
{
    const struct host_thread *threads = host->memory->threads;
    uint32_t culprit = atomic_load(&host->memory->culprit) - 1;
    *guilty = culprit < host->thread_count;
    struct step_snapshot step =
        *guilty ? step_snapshot(&threads[culprit].step) : (struct step_snapshot){0};
    for (size_t i = 0; !*guilty && !step.job && i < host->thread_count; i++)
        step = step_snapshot(&threads[i].step);
    return step;
}

static void write_fate(struct host *host)
{
    const Phlwire__MonitorReport *ending = host->monitor.ending;
    char how[128] = "was lost with its monitor";
    char where[PHL_NAME_MAX + 64] = "";
    bool guilty;
    struct step_snapshot step = suspect(host, &guilty);
    if (*host->fate)
        return;
    if (atomic_load(&host->garbled))
        (void)snprintf(how, sizeof how, "was killed because %s", garbled);
    else if (ending)
        (void)snprintf(how, sizeof how, "%.*s", WIRE_TEXT(ending->how));
    if (step.job && host->plugin && step.kernel_number - 1 < host->plugin->kernel_count)
        (void)snprintf(where, sizeof where, " %s the kernel %s, job %016" PRIx64,
                       guilty ? "in" : "while it ran",
                       host->plugin->kernels[step.kernel_number - 1].name, step.job);
    (void)snprintf(host->fate, sizeof host->fate, "%s%s%.*s", how, where,
                   WIRE_TEXT(ending ? ending->detail : (ProtobufCBinaryData){0}));
}

static void free_events(struct host *host)
{
    control_close(host);
    monitor_close(host);
    stopping_deinit(host);
    isolation_deinit(host);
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
    resources_end(host);
    host_check_idle(host);
    host_unlock(host);
    for (size_t i = 0; i < host->loans.threads_used; i++) {
        atomic_store(&host->memory->threads[i].turn.word, TURN_IDLE);
        shared_futex_wake(&host->memory->threads[i].turn.word);
    }
}

static void retire_jobs(struct work *work)
{
    struct host *host = container_of(work, struct host, burial);
    window_retire(&host->ended);
    host_unref(host);
}

static void finish_burial(struct host *host)
{
    struct remote *remote = host->remote;
    LIST_REMOVE(host, link);
    remote->host_count--;
    charge_release(&host->charge);
    if (host->plugin && !remote->stopping) {
        remote->host_deaths++;
        remote->warn(host->plugin->name, "process %d, a host of the plugin %s, %s", host->pid,
                     host->plugin->name, host->fate);
    } else if (!host->keeper && host->ready && strcmp(host->fate, "exited with status 0") != 0) {
        remote->warn(NULL, "process %d, the host of a plugin that was unloaded, %s", host->pid,
                     host->fate);
    }

    /* In this order: whoever hears of a failure and tries again gets a new host. */
    if (host->keeper)
        host->keeper->died(host->keeper, host, &host->ended);
    free_events(host);
    host->burial.run = retire_jobs;
    if (offload_is_needed(host->user->uid))
        offload(host->user->uid, &host->burial);
    else
        retire_jobs(&host->burial);
    remote_let_run(remote);
}

static void settle_offloaded(struct work *work)
{
    struct host *host = container_of(work, struct host, burial);
    settle_jobs(host, &host->ended);
    event_active(host->patience, EV_READ, 0);
}

void host_bury(struct host *host)
{
    control_drain(host);
    write_fate(host);
    host->is_being_buried = true;
    if (!offload_is_needed(host->user->uid)) {
        settle_jobs(host, &host->ended);
        finish_burial(host);
        return;
    }
    event_del(host->monitor.readable);
    loop_share_leave(&host->monitor.entry);
    event_del(host->patience);
    host->burial.run = settle_offloaded;
    offload(host->user->uid, &host->burial);
}

/* Birth */

static void describe_machine(struct host *host)
{
    const struct worker_threads *worker_threads = host->remote->worker_threads;
    struct host_memory *memory = host->memory;
    memory->thread_count = host->thread_count + 1;
    memory->cpu_slot_count = worker_threads->cpu_slot_count;
    memory->node_count = worker_threads->topology.node_count;
    memory->uid = host->user->uid;
    memory->cpus = thread_cpus;
    memory->store_capacity = store_capacity(host->remote->store_of(host->user));
    resources_tell_limits(host);
    loans_tell_executor(host, SCHEDULER_DEFAULT);
    memory->first_spare = host->first_spare;
    for (unsigned i = 0; i < worker_threads->cpu_slot_count; i++)
        memory->threads[i].cpu_slot_node = (uint8_t)worker_threads->cpu_slots[i].node;
    loans_prepare_thread(host, 0); /* a single-threaded host has it from the start */
    memory->threads[host->thread_count].turn.word = TURN_ALONE;
}

/* The launcher never sees these. They wait in the host's own socket. */
static struct error *send_setup(struct host *host, int socket)
{
    int memory = shared_memory_new("phalanstery-host", memory_size(host), (void **)&host->memory);
    int records = memory < 0 ? memory : window_init(&host->window);
    ssize_t sent = records;
    if (records >= 0) {
        const int fds[] = {memory, records, store_fd(host->remote->store_of(host->user))};
        struct byte_queue output = {0};
        describe_machine(host);
        sent = frame_append(
            &output,
            &HOST_COMMAND(SETUP, .data = wire_text(HOST_BUILD), .flag = host->logs_output)->base);
        if (sent == 0)
            sent = frame_send(&output, socket, fds, G_N_ELEMENTS(fds));
        byte_queue_deinit(&output);
        close(records);
    }
    if (memory >= 0)
        close(memory);
    return sent < 0 ? error_from_code((int)sent) : NULL;
}

/* Makes a pair, and hands its first end to `open`. */
static struct error *connect_part(struct host *host, bool (*open)(struct host *host, int fd),
                                  int *other_end)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_code(errno);
    *other_end = ends[1];
    return open(host, ends[0]) ? NULL : error_from_code(-ENOMEM);
}

static struct error *start_process(struct host *host)
{
    int fds[LAUNCH_FDS] = {-1, -1};
    host->patience = event_new(host->remote->loop, -1, 0, lost_patience, host);
    bool has_events = host->patience && stopping_init(host) && isolation_init(host);
    struct error *error =
        has_events ? connect_part(host, control_open, &fds[1]) : error_from_code(-ENOMEM);
    if (!error && meter_read(&host->user->hosts) >= MODEST_HOSTS && descriptors_are_scarce(fds[1]))
        error = error_from_code(-EMFILE);
    if (!error)
        error = send_setup(host, event_get_fd(host->control.readable));
    if (!error)
        error = connect_part(host, monitor_open, &fds[0]);
    if (!error)
        error = launcher_start_host(host->launcher, fds);
    for (size_t i = 0; i < LAUNCH_FDS; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    return error;
}

static struct error *check_room(const struct remote *remote, const struct user *user)
{
    uint64_t most = limit_of(USER_HOSTS);
    if (remote->stopping)
        return error_from_code(-ESHUTDOWN);
    if (meter_read(&user->hosts) >= most)
        return error_new(-ENOBUFS, "%s", limit_words(USER_HOSTS, most));
    return NULL;
}

struct host *host_start(struct remote *remote, struct user *user, struct launcher *launcher,
                        struct host_keeper *keeper, struct error **error)
{
    const struct worker_threads *worker_threads = remote->worker_threads;
    unsigned first_spare =
        worker_threads->cpu_slot_count + blocking_most_for_user(worker_threads->blocking_threads);
    unsigned thread_count =
        first_spare +
        (launcher->is_kept ? isolation_spare_threads(worker_threads->cpu_slot_count) : 0);
    struct host *host = aligned_alloc(alignof(struct host), sizeof *host);
    if (!host)
        return error_set(error, error_from_code(-ENOMEM));
    *host = (struct host){
        .refs = 1,
        .number = ++remote->hosts_started,
        .remote = remote,
        .user = user,
        .thread_count = thread_count,
        .first_spare = first_spare,
        .monitor.socket = -1,
        .control.mutex = PTHREAD_MUTEX_INITIALIZER,
        .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .loans.threads = calloc(thread_count, sizeof(struct lent_thread)),
        .keeper = keeper,
        .launcher = launcher,
        .logs_output = launcher->logs_output,
    };
    struct error *failure = check_room(remote, user);
    if (!failure)
        failure = host->loans.threads ? start_process(host) : error_from_code(-ENOMEM);
    if (failure) {
        free_events(host);
        host_unref(host);
        return error_set(error, failure);
    }
    resources_init(&host->resources, user_budget(user));
    remote_greet(host);
    charge_init(&host->charge, &user->hosts, 1);
    wait_patiently(host, remote->patience->start);
    LIST_INSERT_HEAD(&remote->hosts, host, link);
    remote->host_count++;
    return host;
}
