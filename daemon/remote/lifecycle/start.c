#include "daemon/remote/lifecycle/start.h"

#include "daemon/host/build.h"
#include "daemon/inspect/pause.h"
#include "daemon/inspect/wire.h"
#include "daemon/io/file/file.h"
#include "daemon/remote/forward/isolation.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/host/trace.h"
#include "daemon/remote/lifecycle/monitor_reports.h"
#include "daemon/remote/lifecycle/reports.h"
#include "daemon/remote/lifecycle/shutdown.h"
#include "daemon/remote/lifecycle/stopping.h"
#include "daemon/remote/lifecycle/teardown.h"
#include "daemon/remote/resources/loan.h"
#include "daemon/remote/resources/resources.h"
#include "daemon/runtime/sched/blocking.h"
#include "daemon/store/shared_memory.h"
#include "daemon/store/store.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MODEST_HOSTS = 8 /* a user with fewer may have the daemon's last descriptors */
};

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
    memory->threads[host->thread_count].handoff.word = HANDOFF_ALONE;
}

/*
 * Sends the host its shared memory and the store. The descriptors wait in the host's own socket, so
 * the launcher never sees them.
 */
static struct error *send_setup(struct host *host, int socket)
{
    int memory =
        shared_memory_new("phalanstery-host", host_memory_size(host), (void **)&host->memory);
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

/* Makes a pair of sockets, and hands the first to `open`. */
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
    host->timer = event_new(host->remote->loop, -1, 0, host_timer_expired, host);
    bool has_events = host->timer && stopping_init(host) && isolation_init(host);
    struct error *error =
        has_events ? connect_part(host, reports_open, &fds[1]) : error_from_code(-ENOMEM);
    if (!error && meter_read(&host->user->hosts) >= MODEST_HOSTS && descriptors_are_scarce(fds[1]))
        error = error_from_code(-EMFILE);
    if (!error)
        error = send_setup(host, event_get_fd(host->control.readable));
    if (!error)
        error = connect_part(host, monitor_reports_open, &fds[0]);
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
        return error_new(-ENOBUFS, "%s", limit_describe(USER_HOSTS, most));
    return NULL;
}

/* Has the event loop ready to end jobs, and tells the host of a pause or a trace that is on. */
static void join_remote(struct host *host)
{
    struct remote *remote = host->remote;
    if (!this_worker.step) {
        worker_enter(WORKER_UNLISTED);
        worker_sleeps();
        remote->ends_jobs = true;
    }
    if (pause_is_on())
        control_tell_pause(host);
    if (remote->trace.is_running)
        trace_tell_host(host);
}

struct host *host_start(struct remote *remote, struct user *user, struct launcher *launcher,
                        struct host_observer *observer, struct error **error)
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
        .observer = observer,
        .launcher = launcher,
        .logs_output = launcher->logs_output,
    };
    struct error *failure = check_room(remote, user);
    if (!failure)
        failure = host->loans.threads ? start_process(host) : error_from_code(-ENOMEM);
    if (failure) {
        host_free_events(host);
        host_unref(host);
        return error_set(error, failure);
    }
    resources_init(&host->resources, user_budget(user));
    join_remote(host);
    charge_init(&host->charge, &user->hosts, 1);
    host_set_timer(host, remote->timeouts->start);
    LIST_INSERT_HEAD(&remote->hosts, host, link);
    remote->host_count++;
    return host;
}
