#include "daemon/remote/stopping.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/stop_status.h"
#include "daemon/remote/host.h"

enum {
    SUSPECTS_MAX = 1024, /* that are asked after at once. The rest wait for those to stop */
    CANCEL_GRACES = 3,
    BUSY_FRACTION = 20,    /* a host computes if it uses more than this part of a core */
    LOOK_CPU_NS = 1000000, /* and than an answer could cost */
};

enum cause {
    CAUSE_CANCEL,
    CAUSE_DEPARTURE, /* of its client */
    CAUSE_FORCE,
};

struct suspect {
    struct question question;
    struct host *host;
    const struct owner *owner; /* only ever compared */
    phl_id id;
    uint32_t record; /* plus one; 0 for a child */
    const char *kernel;
    enum cause cause;
    unsigned looks;
    uint64_t cpu_ns; /* of its host, at the last look */
    bool is_new, is_asked_after;
    struct charge
        charge; /* a host has SUSPECTS_MAX for free, since each outlasts its job by a look */
    TAILQ_ENTRY(suspect) link;
};

static void forget(struct suspect *suspect)
{
    TAILQ_REMOVE(&suspect->host->stopping.suspects, suspect, link);
    suspect->host->stopping.count--;
    charge_release(&suspect->charge);
    g_free(suspect);
}

/* Judging */

static bool holds_on(struct suspect *suspect, const Phlwire__HostReport *answer)
{
    if (!answer)
        return suspect->cause != CAUSE_CANCEL;
    uint64_t between_looks = suspect->host->remote->patience->grace / GRACE_LOOKS;
    bool computes = answer->cpu_ns - suspect->cpu_ns > between_looks / BUSY_FRACTION + LOOK_CPU_NS;
    suspect->cpu_ns = answer->cpu_ns;
    if (answer->number == PHLWIRE__HOST_REPORT__STOP_STATUS__RUNS)
        return suspect->cause != CAUSE_CANCEL || computes;
    return suspect->cause != CAUSE_CANCEL &&
           answer->number == PHLWIRE__HOST_REPORT__STOP_STATUS__WAITS;
}

static unsigned graces_of(const struct suspect *suspect)
{
    return suspect->cause == CAUSE_CANCEL ? CANCEL_GRACES : 1;
}

/* Whether steps of suspects have held all threads of that scheduler since the last tick. */
static bool is_wedged(const struct host *host, unsigned scheduler, uint32_t held_pools)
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
    return held >=
           (host->is_single_threaded ? 1 : host->remote->worker_threads->posts[lender].workers);
}

/* Whether a job that is wanted has started there, and has a thread to end on. */
static bool has_job_to_spare(const struct host *host, uint32_t held_pools)
{
    for (uint32_t i = 0; i < host->window.slot_count; i++) {
        const struct slot *slot = host->window.slots[i];
        if (slot->job && slot_status(slot) == RECORD_STARTED &&
            !is_wedged(host, scheduler_in_host(slot, slot->job), held_pools))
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

static void set_aside(struct host *host)
{
    if (host->keeper && host->keeper->set_aside)
        host->keeper->set_aside(host->keeper, host);
    host_lock(host);
    host->window.is_closed = true;
    host_unlock(host);
    host->stopping.take_back.run = take_back;
    host_run_or_offload(host_ref(host), &host->stopping.take_back);
    remote_let_run(host->remote);
}

/* Returns whether it may be killed now. */
static bool drain(struct host *host, uint32_t held_pools)
{
    if (!host->window.is_closed)
        set_aside(host);
    if (!host->stopping.may_kill || !host_lock_unless_slow(host))
        return false;
    bool is_spared = !host->stopping.has_taken_back || has_job_to_spare(host, held_pools);
    host_unlock(host);
    host->stopping.may_kill = false;
    return !is_spared;
}

static void answered(struct question *question, Phlwire__HostReport *answer)
{
    struct suspect *suspect = container_of(question, struct suspect, question);
    struct host *host = suspect->host;
    bool has_stopped = answer && answer->number == PHLWIRE__HOST_REPORT__STOP_STATUS__STOPPED;
    uint32_t held_pools = answer ? answer->held_pools : 0;
    bool is_guilty = holds_on(suspect, answer) &&
                     ++suspect->looks >= graces_of(suspect) * GRACE_LOOKS && !host_is_dead(host);
    frame_message_free((ProtobufCMessage *)answer);
    suspect->is_asked_after = false;

    char why[LIMIT_MESSAGE / 2];
    bool kills = is_guilty && (suspect->cause == CAUSE_FORCE || drain(host, held_pools));
    if (kills)
        host_kill(host,
                  stop_status_describe_overdue(why, suspect->kernel, suspect->id,
                                               graces_of(suspect) * host->remote->patience->grace));
    if (kills || has_stopped)
        forget(suspect);
}

static void ask_after(struct suspect *suspect)
{
    struct host *host = suspect->host;
    if (suspect->is_asked_after)
        return;
    suspect->is_asked_after = true;
    control_ask(host,
                HOST_COMMAND(LOOK, .id = suspect->id, .record = suspect->record - 1,
                             .flag = suspect->record > 0, .number = host->window.is_closed),
                &suspect->question);
}

/* Suspects */

static void tick_later(struct host *host)
{
    struct timeval delay = timeval_of(atomic_load(&host->stopping.period));
    if (!event_pending(host->stopping.tick, EV_TIMEOUT, NULL) &&
        event_add(host->stopping.tick, &delay) < 0)
        host_end_process(host);
}

/* A reload may have changed it, and other threads must not read the settings. */
static void note_period(struct host *host)
{
    atomic_store(&host->stopping.period, host->remote->patience->grace / GRACE_LOOKS + 1);
}

static struct suspect *add(struct host *host, phl_id id, const char *kernel, enum cause cause)
{
    note_period(host);
    struct suspect *suspect = g_new(struct suspect, 1);
    *suspect = (struct suspect){
        .question.answered = answered,
        .host = host,
        .id = id,
        .kernel = kernel,
        .cause = cause,
        /* Its first look must not come early. */
        .is_new = event_pending(host->stopping.tick, EV_TIMEOUT, NULL),
    };
    if (cause == CAUSE_FORCE && host->stopping.count >= SUSPECTS_MAX)
        TAILQ_INSERT_HEAD(&host->stopping.suspects, suspect, link);
    else
        TAILQ_INSERT_TAIL(&host->stopping.suspects, suspect, link);
    if (host->stopping.count++ >= SUSPECTS_MAX)
        budget_overdraw(user_budget(host->user), &suspect->charge, sizeof *suspect);
    tick_later(host);
    return suspect;
}

static void add_slot(struct slot *slot, enum cause cause)
{
    struct job *job = slot->job;
    struct suspect *suspect = add(slot->host, job->outcome.id, job->outcome.kernel, cause);
    suspect->record = slot->record_number + 1;
    suspect->owner = job->task.owner;
    slot->is_suspect = true;
}

static void add_interrupted(struct host *host)
{
    if (!host_lock_unless_slow(host)) {
        tick_later(host);
        return;
    }
    for (uint32_t i = 0; host->stopping.has_news && i < host->window.slot_count; i++) {
        struct slot *slot = host->window.slots[i];
        if (slot->job && slot->record && !slot->is_suspect &&
            (outcome_word(&slot->job->outcome) & OUTCOME_STARTED))
            add_slot(slot, CAUSE_CANCEL);
    }
    host->stopping.has_news = false;
    host_unlock(host);
}

/* One that was set aside for a suspect that has stopped after all. */
static void retire_if_drained(struct host *host)
{
    host_lock(host);
    bool is_drained = host->stopping.has_taken_back && host->window.out == 0;
    host_unlock(host);
    if (is_drained) {
        host->keeper->died(host->keeper, host, &(struct task_list){0});
        host_retire(host);
    } else {
        tick_later(host);
    }
}

static void tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct suspect *suspect;
    size_t count = 0;
    for (unsigned i = 0; host->window.is_closed && i < host->thread_count; i++) {
        struct lent_thread *thread = &host->loans.threads[i];
        struct step_snapshot step = step_snapshot(&host->memory->threads[i].step);
        thread->is_in_same_step = step.job && step.count == thread->steps_at_tick;
        thread->steps_at_tick = step.count;
    }
    host->stopping.may_kill = true;
    TAILQ_FOREACH (suspect, &host->stopping.suspects, link) {
        if (++count > SUSPECTS_MAX)
            break;
        if (suspect->is_new)
            suspect->is_new = false;
        else
            ask_after(suspect);
    }
    add_interrupted(host);
    if (count > 0)
        tick_later(host);
    else if (host->window.is_closed && host->keeper && !*host->fate)
        retire_if_drained(host);
}

void stopping_note_interruption(struct host *host)
{
    if (!host->stopping.has_news && !host_is_dead(host))
        tick_later(host);
    host->stopping.has_news = true;
}

bool stopping_add_job(struct job *job)
{
    struct slot *slot = window_find(job);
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
        host->stopping.count < SUSPECTS_MAX || !budget_is_overrun(user_budget(host->user));
    if (plugin && kernel_number - 1 < plugin->kernel_count && has_room)
        add(host, id, plugin->kernels[kernel_number - 1].name, CAUSE_FORCE);
}

/* Each gets one more look. */
static void evict_from(struct host *host, const struct owner *owner)
{
    struct suspect *suspect;
    size_t count = 0;
    add_interrupted(host);
    TAILQ_FOREACH (suspect, &host->stopping.suspects, link) {
        if (suspect->owner != owner || suspect->cause != CAUSE_CANCEL)
            continue;
        suspect->cause = CAUSE_DEPARTURE;
        suspect->looks = GRACE_LOOKS - 1;
        if (count++ < SUSPECTS_MAX)
            ask_after(suspect);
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
    TAILQ_INIT(&host->stopping.suspects);
    host->stopping.tick = event_new(host->remote->loop, -1, 0, tick, host);
    return host->stopping.tick;
}

void stopping_deinit(struct host *host)
{
    for (struct suspect *suspect = TAILQ_FIRST(&host->stopping.suspects), *next; suspect;
         suspect = next) {
        next = TAILQ_NEXT(suspect, link);
        forget(suspect);
    }
    if (host->stopping.tick)
        event_free(host->stopping.tick);
}
