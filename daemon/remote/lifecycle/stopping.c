#include "daemon/remote/lifecycle/stopping.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/stop_status.h"
#include "daemon/remote/forward/window.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/lifecycle/shutdown.h"
#include "daemon/runtime/plugin/plugin.h"

enum {
    CHECKED_MAX = 1024, /* jobs that are checked at once. The rest wait for those to stop */
    CANCEL_GRACES = 3,
    BUSY_FRACTION = 20,      /* a host computes if it uses more than 1/20 of a core, */
    ANSWER_CPU_NS = 1000000, /* beyond what answering may cost */
};

enum cause {
    CAUSE_CANCEL,
    CAUSE_DISCONNECT, /* of its client */
    CAUSE_FORCE,
};

struct stopping_job {
    struct question question;
    struct host *host;
    const struct owner *owner; /* only ever compared */
    phl_id id;
    uint32_t record; /* plus one; 0 for a child */
    const char *kernel;
    enum cause cause;
    unsigned late_checks; /* that have counted against it */
    uint64_t cpu_ns;      /* of its host, at the last check */
    bool is_new;          /* it skips the next tick */
    bool is_asked;        /* its question has no answer yet */
    struct charge charge; /* CHECKED_MAX are free, since each outlasts its job by one check */
    TAILQ_ENTRY(stopping_job) link;
};

static void forget(struct stopping_job *entry)
{
    TAILQ_REMOVE(&entry->host->stopping.jobs, entry, link);
    entry->host->stopping.count--;
    charge_release(&entry->charge);
    g_free(entry);
}

/* Checking */

static bool is_delaying(struct stopping_job *entry, const Phlwire__HostReport *answer)
{
    if (!answer)
        return entry->cause != CAUSE_CANCEL;
    uint64_t between_checks = entry->host->remote->timeouts->grace / GRACE_CHECKS;
    bool computes = answer->cpu_ns - entry->cpu_ns > between_checks / BUSY_FRACTION + ANSWER_CPU_NS;
    entry->cpu_ns = answer->cpu_ns;
    if (answer->number == PHLWIRE__HOST_REPORT__STOP_STATUS__RUNS)
        return entry->cause != CAUSE_CANCEL || computes;
    return entry->cause != CAUSE_CANCEL &&
           answer->number == PHLWIRE__HOST_REPORT__STOP_STATUS__WAITS;
}

static unsigned graces_of(const struct stopping_job *entry)
{
    return entry->cause == CAUSE_CANCEL ? CANCEL_GRACES : 1;
}

/* Whether steps of stopping jobs have held all threads of that scheduler since the last tick. */
static bool is_pool_stuck(const struct host *host, unsigned scheduler, uint32_t held_pools)
{
    unsigned lender = scheduler_lender(scheduler);
    unsigned pool = lender == scheduler ? 0 : 1 + scheduler - SCHEDULER_FIRST_SPARE;
    unsigned held = 0;
    if (!(held_pools & 1U << pool) ||
        (scheduler == SCHEDULER_BLOCKING && !host->is_single_threaded))
        return false;
    for (unsigned i = 0; i < host->loans.threads_used; i++) {
        const struct lent_thread *thread = &host->loans.threads[i];
        held += thread->state > THREAD_FREE && thread->is_in_same_step &&
                (thread->scheduler == scheduler || host->is_single_threaded);
    }
    return held >= (host->is_single_threaded
                        ? 1
                        : host->remote->worker_threads->executor_slots[lender].workers);
}

/* Whether a job that is wanted has started there, and has a thread to end on. */
static bool has_wanted_job(const struct host *host, uint32_t held_pools)
{
    for (uint32_t i = 0; i < host->window.slot_count; i++) {
        const struct window_slot *slot = host->window.slots[i];
        if (slot->job && slot_status(slot) == RECORD_STARTED &&
            !is_pool_stuck(host, scheduler_in_host(slot, slot->job), held_pools))
            return true;
    }
    return false;
}

static void take_back(struct work *work)
{
    struct host *host = container_of(work, struct host, stopping.take_back);
    host_lock(host);
    window_take_all_back(&host->window);
    host->stopping.has_taken_back = true;
    host_unlock(host);
    host_unref(host);
}

static void start_draining(struct host *host)
{
    if (host->observer && host->observer->start_draining)
        host->observer->start_draining(host->observer, host);
    host_lock(host);
    host->window.is_closed = true;
    host_unlock(host);
    host_ref(host)->stopping.take_back.run = take_back;
    remote_run_or_offload(host->user->uid, &host->stopping.take_back);
    remote_let_run(host->remote);
}

/* Starts draining the host if need be. Returns whether it may be killed now. */
static bool drain(struct host *host, uint32_t held_pools)
{
    if (!host->window.is_closed)
        start_draining(host);
    if (!host->stopping.may_kill || !host_lock_unless_slow(host))
        return false;
    bool must_live = !host->stopping.has_taken_back || has_wanted_job(host, held_pools);
    host_unlock(host);
    host->stopping.may_kill = false;
    return !must_live;
}

static void answered(struct question *question, Phlwire__HostReport *answer)
{
    struct stopping_job *entry = container_of(question, struct stopping_job, question);
    struct host *host = entry->host;
    bool has_stopped = answer && answer->number == PHLWIRE__HOST_REPORT__STOP_STATUS__STOPPED;
    uint32_t held_pools = answer ? answer->held_pools : 0;
    bool is_overdue = is_delaying(entry, answer) &&
                      ++entry->late_checks >= graces_of(entry) * GRACE_CHECKS &&
                      !host_is_dead(host);
    frame_message_free((ProtobufCMessage *)answer);
    entry->is_asked = false;

    char why[LIMIT_MESSAGE / 2];
    bool kills = is_overdue && (entry->cause == CAUSE_FORCE || drain(host, held_pools));
    if (kills)
        host_kill(host,
                  stop_status_describe_overdue(why, entry->kernel, entry->id,
                                               graces_of(entry) * host->remote->timeouts->grace));
    if (kills || has_stopped)
        forget(entry);
}

static void ask_status(struct stopping_job *entry)
{
    struct host *host = entry->host;
    if (entry->is_asked)
        return;
    entry->is_asked = true;
    control_ask(host,
                HOST_COMMAND(CHECK_STOP, .id = entry->id, .record = entry->record - 1,
                             .flag = entry->record > 0, .number = host->window.is_closed),
                &entry->question);
}

/* The list of stopping jobs */

/* Copies the period: a reload may change it, and other threads must not read the settings. */
static void note_period(struct host *host)
{
    atomic_store(&host->stopping.period, host->remote->timeouts->grace / GRACE_CHECKS + 1);
}

static struct stopping_job *add(struct host *host, phl_id id, const char *kernel, enum cause cause)
{
    note_period(host);
    struct stopping_job *entry = g_new(struct stopping_job, 1);
    *entry = (struct stopping_job){
        .question.answered = answered,
        .host = host,
        .id = id,
        .kernel = kernel,
        .cause = cause,
        /* Its first check must not come early. */
        .is_new = event_pending(host->stopping.tick, EV_TIMEOUT, NULL),
    };
    if (cause == CAUSE_FORCE && host->stopping.count >= CHECKED_MAX)
        TAILQ_INSERT_HEAD(&host->stopping.jobs, entry, link);
    else
        TAILQ_INSERT_TAIL(&host->stopping.jobs, entry, link);
    if (host->stopping.count++ >= CHECKED_MAX)
        budget_overdraw(user_budget(host->user), &entry->charge, sizeof *entry);
    host_schedule_stop_check(host);
    return entry;
}

static void add_slot(struct window_slot *slot, enum cause cause)
{
    struct job *job = slot->job;
    struct stopping_job *entry = add(slot->host, job->outcome.id, job->outcome.kernel, cause);
    entry->record = slot->record_number + 1;
    entry->owner = job->task.owner;
    slot->is_stopping = true;
}

static void add_interrupted(struct host *host)
{
    if (!host_lock_unless_slow(host)) {
        host_schedule_stop_check(host);
        return;
    }
    for (uint32_t i = 0; host->stopping.has_news && i < host->window.slot_count; i++) {
        struct window_slot *slot = host->window.slots[i];
        if (slot->job && slot->record && !slot->is_stopping &&
            (outcome_word(&slot->job->outcome) & OUTCOME_STARTED))
            add_slot(slot, CAUSE_CANCEL);
    }
    host->stopping.has_news = false;
    host_unlock(host);
}

/* For a draining host whose stopping jobs have all stopped after all. */
static void retire_if_drained(struct host *host)
{
    host_lock(host);
    bool is_drained = host->stopping.has_taken_back && host->window.out == 0;
    host_unlock(host);
    if (is_drained) {
        host->observer->died(host->observer, host, &(struct task_list){0});
        host_retire(host);
    } else {
        host_schedule_stop_check(host);
    }
}

void stopping_replace(struct host *host)
{
    note_period(host);
    start_draining(host);
    retire_if_drained(host);
}

static void tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct stopping_job *entry;
    size_t count = 0;
    for (unsigned i = 0; host->window.is_closed && i < host->thread_count; i++) {
        struct lent_thread *thread = &host->loans.threads[i];
        struct step_snapshot step = step_snapshot(&host->memory->threads[i].step);
        thread->is_in_same_step = step.job && step.count == thread->steps_at_tick;
        thread->steps_at_tick = step.count;
    }
    host->stopping.may_kill = true;
    TAILQ_FOREACH (entry, &host->stopping.jobs, link) {
        if (++count > CHECKED_MAX)
            break;
        if (entry->is_new)
            entry->is_new = false;
        else
            ask_status(entry);
    }
    add_interrupted(host);
    if (count > 0)
        host_schedule_stop_check(host);
    else if (host->window.is_closed && host->observer && !*host->exit_reason)
        retire_if_drained(host);
}

bool stopping_add_job(struct job *job)
{
    struct window_slot *slot = window_find(job);
    if (slot) {
        add_slot(slot, CAUSE_FORCE);
        window_let_go(slot);
    }
    return slot;
}

void stopping_add_child(struct host *host, phl_id id, uint64_t kernel_number)
{
    const struct plugin *plugin = host->plugin;
    bool has_room =
        host->stopping.count < CHECKED_MAX || !budget_is_far_over_limit(user_budget(host->user));
    if (plugin && kernel_number - 1 < plugin->kernel_count && has_room)
        add(host, id, plugin->kernels[kernel_number - 1].name, CAUSE_FORCE);
}

/* Each of the owner's canceled jobs gets one more check. */
static void evict_from(struct host *host, const struct owner *owner)
{
    struct stopping_job *entry;
    size_t count = 0;
    add_interrupted(host);
    TAILQ_FOREACH (entry, &host->stopping.jobs, link) {
        if (entry->owner != owner || entry->cause != CAUSE_CANCEL)
            continue;
        entry->cause = CAUSE_DISCONNECT;
        entry->late_checks = GRACE_CHECKS - 1;
        if (count++ < CHECKED_MAX)
            ask_status(entry);
    }
}

void stopping_evict(struct remote *remote, const struct owner *owner)
{
    struct host *host;
    LIST_FOREACH (host, &remote->hosts, link)
        if (host->user == owner->user)
            evict_from(host, owner);
}

bool stopping_init(struct host *host)
{
    note_period(host);
    TAILQ_INIT(&host->stopping.jobs);
    host->stopping.tick = event_new(host->remote->loop, -1, 0, tick, host);
    return host->stopping.tick;
}

void stopping_deinit(struct host *host)
{
    for (struct stopping_job *entry = TAILQ_FIRST(&host->stopping.jobs), *next; entry;
         entry = next) {
        next = TAILQ_NEXT(entry, link);
        forget(entry);
    }
    if (host->stopping.tick)
        event_free(host->stopping.tick);
}
