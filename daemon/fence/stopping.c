#include "daemon/fence/stopping.h"

#include "daemon/core/clock.h"
#include "daemon/fence/host.h"
#include "daemon/inspect/conduct.h"

/* That are asked after at once. The rest wait for those to stop. */
enum {
    SUSPECTS_MAX = 1024
};

struct suspect {
    struct question question;
    struct host *host;
    phl_id id;
    uint32_t record; /* plus one; 0 for a child */
    const char *kernel;
    unsigned looks;
    bool is_new, is_asked_after;
    bool is_charged; /* a host has SUSPECTS_MAX for free, since each outlasts its job by a look */
    bool is_orphan;  /* it gets one more look, and only a host without pending jobs is killed */
    TAILQ_ENTRY(suspect) link;
};

struct stopping_jobs {
    struct event *tick;
    size_t count;
    TAILQ_HEAD(, suspect) suspects;
};

static void forget(struct suspect *suspect)
{
    TAILQ_REMOVE(&suspect->host->stopping->suspects, suspect, link);
    suspect->host->stopping->count--;
    if (suspect->is_charged)
        budget_refund(domain_budget(suspect->host->domain), sizeof *suspect);
    g_free(suspect);
}

static bool bar(struct host *host)
{
    host_lock(host);
    bool is_barred = window_bar(host);
    host_unlock(host);
    return is_barred;
}

static void answered(struct question *question, Phlwire__HostReport *answer)
{
    struct suspect *suspect = container_of(question, struct suspect, question);
    struct host *host = suspect->host;
    uint64_t conduct = answer ? answer->number : PHLWIRE__HOST_REPORT__CONDUCT__HOLDS_ON;
    frame_message_free((ProtobufCMessage *)answer);
    suspect->is_asked_after = false;
    suspect->looks += conduct == PHLWIRE__HOST_REPORT__CONDUCT__HOLDS_ON;

    char why[LIMIT_MESSAGE / 2];
    bool is_guilty = suspect->looks >= GRACE_LOOKS && !host_is_dead(host);
    if (is_guilty && (!suspect->is_orphan || bar(host)))
        host_kill(host,
                  conduct_accuse(why, suspect->kernel, suspect->id, host->fence->patience->grace));
    if (is_guilty || suspect->is_orphan || conduct == PHLWIRE__HOST_REPORT__CONDUCT__STOPPED)
        forget(suspect);
}

static void ask_after(struct suspect *suspect)
{
    suspect->is_asked_after = true;
    control_ask(suspect->host,
                HOST_COMMAND(LOOK, .id = suspect->id, .record = suspect->record - 1,
                             .flag = suspect->record > 0),
                &suspect->question);
}

static void tick_later(struct host *host)
{
    struct timeval delay = timeval_of(host->fence->patience->grace / GRACE_LOOKS + 1);
    if (!event_pending(host->stopping->tick, EV_TIMEOUT, NULL) &&
        event_add(host->stopping->tick, &delay) < 0)
        host_kill(host, "the daemon is out of memory");
}

static void tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct suspect *suspect;
    size_t count = 0;
    TAILQ_FOREACH (suspect, &host->stopping->suspects, link) {
        if (++count > SUSPECTS_MAX)
            break;
        if (suspect->is_new)
            suspect->is_new = false;
        else if (!suspect->is_asked_after)
            ask_after(suspect);
    }
    if (count > 0)
        tick_later(host);
}

static struct suspect *add(struct host *host, phl_id id, uint32_t record, const char *kernel)
{
    if (!host->stopping) {
        struct event *event = event_new(host->fence->loop, -1, 0, tick, host);
        if (!event) {
            host_kill(host, "the daemon is out of memory");
            return NULL;
        }
        host->stopping = g_new0(struct stopping_jobs, 1);
        host->stopping->tick = event;
        TAILQ_INIT(&host->stopping->suspects);
    }
    struct suspect *suspect = g_new(struct suspect, 1);
    *suspect = (struct suspect){
        .question.answered = answered,
        .host = host,
        .id = id,
        .record = record,
        .kernel = kernel,
        .is_charged = host->stopping->count >= SUSPECTS_MAX,
        /* Its first look must not come early. */
        .is_new = event_pending(host->stopping->tick, EV_TIMEOUT, NULL),
    };
    TAILQ_INSERT_TAIL(&host->stopping->suspects, suspect, link);
    host->stopping->count++;
    if (suspect->is_charged)
        budget_overdraw(domain_budget(host->domain), sizeof *suspect);
    tick_later(host);
    return suspect;
}

static struct suspect *add_slot(struct slot *slot)
{
    return add(slot->host, slot->job->outcome.id, slot->record_number + 1,
               slot->job->outcome.kernel);
}

bool stopping_add_job(struct job *job)
{
    struct slot *slot = window_find(job);
    if (slot) {
        add_slot(slot);
        window_let_go(slot);
    }
    return slot;
}

void stopping_add_child(struct host *host, phl_id id, uint64_t kernel_number)
{
    const struct plugin *plugin = host->plugin;
    bool has_room = !host->stopping || host->stopping->count < SUSPECTS_MAX ||
                    !budget_is_overrun(domain_budget(host->domain));
    if (plugin && kernel_number - 1 < plugin->kernel_count && has_room)
        add(host, id, 0, plugin->kernels[kernel_number - 1].name);
}

static void evict_from(struct host *host, const struct owner *owner)
{
    size_t count = 0;
    host_lock(host);
    for (uint32_t i = 0; i < host->window.slot_count && count < SUSPECTS_MAX; i++) {
        struct slot *slot = host->window.slots[i];
        struct suspect *suspect =
            slot->job && slot->record && slot->job->task.owner == owner ? add_slot(slot) : NULL;
        if (suspect) {
            suspect->is_orphan = true;
            suspect->looks = GRACE_LOOKS - 1;
            ask_after(suspect);
            count++;
        }
    }
    host_unlock(host);
}

void stopping_evict(struct fence *fence, const struct owner *owner)
{
    struct host *host;
    LIST_FOREACH (host, &fence->hosts, link)
        if (host->domain == owner->domain)
            evict_from(host, owner);
}

void stopping_clear(struct host *host)
{
    if (!host->stopping)
        return;
    for (struct suspect *suspect = TAILQ_FIRST(&host->stopping->suspects), *next; suspect;
         suspect = next) {
        next = TAILQ_NEXT(suspect, link);
        forget(suspect);
    }
    event_free(host->stopping->tick);
    g_clear_pointer(&host->stopping, g_free);
}
