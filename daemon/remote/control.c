#include "daemon/remote/control.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/wire.h"
#include "daemon/remote/host.h"
#include "daemon/remote/messages.h"
#include "daemon/remote/record.h"
#include "daemon/remote/stopping.h"

#include <phalanstery/inspect.h>

#include <sys/socket.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 2,
    BACKLOG_MAX = 256 << 20,
    READS_IN_A_ROW = 64,
};

/* Commands */

/* Under the mutex. */
static void flush(struct control *control)
{
    if (control->is_blocked)
        return;
    ssize_t sent = frame_send(&control->output, event_get_fd(control->writable), NULL, 0);
    if (sent < 0 && sent != -EAGAIN && sent != -EINTR)
        byte_queue_deinit(&control->output); /* the host has gone, which the reader will see */
    else if (byte_queue_size(&control->output) > 0)
        control->is_blocked = event_add(control->writable, NULL) == 0;
}

static void became_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct control *control = context;
    pthread_mutex_lock(&control->mutex);
    control->is_blocked = false;
    flush(control);
    backlog_charge(&control->unsent, &control->output);
    pthread_mutex_unlock(&control->mutex);
}

void control_send(struct host *host, Phlwire__HostCommand *command, bool is_urgent)
{
    struct control *control = &host->control;
    pthread_mutex_lock(&control->mutex);
    if (control->writable) {
        /* A host that misses a command would leave its jobs hanging. */
        if (byte_queue_size(&control->output) > BACKLOG_MAX ||
            (control->unsent.charge.amount > 0 && budget_is_overrun(control->unsent.budget)) ||
            frame_append(&control->output, &command->base) < 0)
            host_end_process(host);
        else
            flush(control);
        backlog_charge(&control->unsent, &control->output);
    }
    pthread_mutex_unlock(&control->mutex);
    if (is_urgent)
        atomic_fetch_add(&host->memory->urgent_commands, 1);
}

void control_start_thread(struct host *host, unsigned index, int cpu)
{
    control_send(host, HOST_COMMAND(START_THREAD, .number = index, .cpu = cpu), false);
}

void control_interrupt(struct host *host, struct slot *slot)
{
    struct outcome *outcome = &slot->job->outcome;
    struct error_copy copy = {0};
    size_t size = error_table_pack(&slot->errors, SIDE_WORKER, outcome->error, &copy);
    control_send(host,
                 HOST_COMMAND(INTERRUPT, .id = outcome->id, .record = slot->record_number,
                              .data = {size, (uint8_t *)&copy}),
                 true);
}

void control_grant(struct host *host, struct slot *slot, size_t index)
{
    const struct buffer *buffer = &job_buffers(slot->job)[index];
    size_t size = record_grant_size(buffer);
    g_autofree struct view *view = g_malloc0(size);
    record_write_grant(slot, buffer, view);
    control_send(host,
                 HOST_COMMAND(GRANT, .id = slot->job->outcome.id, .record = slot->record_number,
                              .number = index, .data = {size, (uint8_t *)view}),
                 true);
}

/* Questions */

static void await_oldest(struct control *control)
{
    const struct question *oldest = TAILQ_FIRST(&control->questions);
    uint64_t now = now_ns();
    if (!oldest) {
        event_del(control->impatience);
        return;
    }
    struct timeval delay =
        timeval_of(control->is_silent || oldest->deadline < now ? 0 : oldest->deadline - now);
    event_add(control->impatience, &delay);
}

void control_ask(struct host *host, Phlwire__HostCommand *command, struct question *question)
{
    struct control *control = &host->control;
    command->serial = question->serial = ++control->serial;
    question->deadline = now_ns() + PATIENCE_SECONDS * NS_PER_SECOND;
    /* A cancel must arrive in any case. The rest would only pile up. */
    if (!control->is_silent || command->kind == PHLWIRE__HOST_COMMAND__KIND__CANCEL)
        control_send(host, command, false);
    TAILQ_INSERT_TAIL(&control->questions, question, link);
    if (question == TAILQ_FIRST(&control->questions))
        await_oldest(control);
}

/* Gives up on those up to that serial. */
static void give_up(struct control *control, uint64_t serial)
{
    for (struct question *question;
         (question = TAILQ_FIRST(&control->questions)) && question->serial <= serial;) {
        TAILQ_REMOVE(&control->questions, question, link);
        question->answered(question, NULL);
    }
}

static void lost_patience(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct control *control = &host->control;
    control_catch_up(host);
    const struct question *oldest = TAILQ_FIRST(&control->questions);
    if (oldest && (control->is_silent || oldest->deadline <= now_ns())) {
        if (!control->is_silent && host->plugin)
            host->remote->warn(
                host->plugin->name,
                "process %d, a host of the plugin %s, has not answered for %d s, and "
                "listings lack its jobs' children",
                host->pid, host->plugin->name, PATIENCE_SECONDS);
        control->is_silent = true;
        give_up(control, control->serial);
    }
    await_oldest(control);
    remote_let_run(host->remote);
}

/* Takes over the report. */
static void answered(struct control *control, Phlwire__HostReport *report)
{
    /* Those that were asked meanwhile have not been sent. */
    uint64_t unsent = control->is_silent ? control->serial : 0;
    control->is_silent = false;
    give_up(control, report->serial - 1);
    struct question *question = TAILQ_FIRST(&control->questions);
    if (question && question->serial == report->serial) {
        TAILQ_REMOVE(&control->questions, question, link);
        question->answered(question, report);
    } else {
        frame_message_free(&report->base);
    }
    give_up(control, unsent);
    await_oldest(control);
}

void control_watch(struct host *host, uint64_t serial, struct watcher *watcher)
{
    g_hash_table_insert(host->control.watchers, GSIZE_TO_POINTER(serial), watcher);
}

static void changed(struct control *control, const Phlwire__HostReport *report)
{
    const Phlwire__JobInfo *info =
        report->jobs && report->jobs->n_jobs == 1 ? report->jobs->jobs[0] : NULL;
    struct watcher *watcher =
        g_hash_table_lookup(control->watchers, GSIZE_TO_POINTER(report->serial));
    if (!watcher || !info)
        return;
    if (info->phase == PHLWIRE__JOB_INFO__PHASE__ENDED)
        g_hash_table_remove(control->watchers, GSIZE_TO_POINTER(report->serial));
    watcher->changed(watcher, info);
}

/* Reports */

static void late_error(struct host *host, const Phlwire__Error *wire)
{
    struct error *error = host_error(host, wire);
    host->user->services->late_error(host->user->services, error);
    error_unref(error);
}

/* False if it makes no sense. */
static bool serve_starting(struct host *host, const Phlwire__HostReport *report)
{
    if (report->kind == PHLWIRE__HOST_REPORT__KIND__READY)
        host_became_ready(host, report);
    else if (report->kind == PHLWIRE__HOST_REPORT__KIND__UNFIT && report->error)
        host_note_unfit(host, report->error);
    else
        return host->is_abandoned;
    return true;
}

/* Takes over the report. False if it makes no sense. */
static bool serve(struct host *host, Phlwire__HostReport *report, bool *has_collected)
{
    bool is_sound = true;
    if (!host->ready) {
        is_sound = serve_starting(host, report);
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__ANSWER && report->serial > 0) {
        answered(&host->control, report);
        return true;
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__TRACE && report->trace) {
        remote_keep_trace(host, report);
        return true;
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__DOORBELL) {
        if (!*has_collected) /* the rest of one read rang before that */
            messages_collect_soon(host);
        *has_collected = true;
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__CHANGED) {
        changed(&host->control, report);
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__LATE_ERROR && report->error) {
        late_error(host, report->error);
    } else if (report->kind == PHLWIRE__HOST_REPORT__KIND__FORCED) {
        stopping_add_child(host, report->id, report->number);
    } else {
        is_sound = false;
    }
    frame_message_free(&report->base);
    return is_sound;
}

bool control_is_open(const struct host *host)
{
    return event_pending(host->control.readable, EV_READ, NULL);
}

/* Returns whether there may be more. */
static bool hear(struct host *host)
{
    struct control *control = &host->control;
    if (!control_is_open(host))
        return false;
    ssize_t got = frame_receive(&control->reader, event_get_fd(control->readable));
    if (got == -EAGAIN || got == -EINTR)
        return false;
    int found;
    ProtobufCMessage *report;
    bool has_collected = false;
    while ((found = frame_next(&control->reader, &phlwire__host_report__descriptor, &report)) > 0) {
        control->reports++;
        if (!serve(host, (Phlwire__HostReport *)report, &has_collected))
            break;
    }
    frame_close_fds(&control->reader);
    if (!backlog_charge(&control->unread, &control->reader.input) && found == 0)
        found = -ENOMEM;
    if (got > 0 && found == 0 && !closer_is_full(host->remote->closer_of(host->user)))
        return true;
    event_del(control->readable);
    if (found != 0 && found != -ENOMEM)
        host_reject(host);
    else
        host_end_process(host);
    if (got <= 0)
        host_hung_up(host);
    return false;
}

static bool hear_in_turn(struct share_entry *entry, uint64_t deadline)
{
    (void)deadline;
    struct host *host = container_of(entry, struct host, control.entry);
    hear(host);
    remote_let_run(host->remote);
    return false;
}

static void became_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    loop_share_serve(host->remote->share_of(host->user), &host->control.entry);
}

unsigned control_catch_up(struct host *host)
{
    unsigned reads = 0;
    while (reads < READS_IN_A_ROW && atomic_load(&host->memory->reports) != host->control.reports &&
           hear(host))
        reads++;
    return reads;
}

void control_drain(struct host *host)
{
    /* A process that it forked could go on writing. */
    shutdown(event_get_fd(host->control.readable), SHUT_RD);
    while (hear(host))
        continue;
}

static void discard(struct frame_reader *reader, int fd)
{
    struct host *host = container_of(reader, struct host, control.reader);
    closer_put(host->remote->closer_of(host->user), fd);
}

bool control_open(struct host *host, int socket)
{
    struct event_base *loop = host->remote->loop;
    struct control *control = &host->control;
    TAILQ_INIT(&control->questions);
    control->entry.serve = hear_in_turn;
    control->reader.discard = discard;
    control->unsent.budget = control->unread.budget = user_budget(host->user);
    control->watchers = g_hash_table_new(NULL, NULL);
    control->readable = event_new(loop, socket, EV_READ | EV_PERSIST, became_readable, host);
    control->writable = event_new(loop, socket, EV_WRITE, became_writable, control);
    control->impatience = event_new(loop, -1, 0, lost_patience, host);
    if (!control->readable)
        close(socket);
    return control->readable && control->writable && control->impatience &&
           event_add(control->readable, NULL) == 0;
}

static void tell_of_death(void *serial, void *watcher, void *context)
{
    (void)serial, (void)context;
    ((struct watcher *)watcher)->changed(watcher, NULL);
}

void control_close(struct host *host)
{
    struct control *control = &host->control;
    if (!control->watchers)
        return;
    pthread_mutex_lock(&control->mutex);
    g_clear_pointer(&control->writable, event_free);
    byte_queue_deinit(&control->output);
    backlog_charge(&control->unsent, &control->output);
    pthread_mutex_unlock(&control->mutex);
    loop_share_leave(&control->entry);
    give_up(control, UINT64_MAX);
    g_hash_table_foreach(control->watchers, tell_of_death, NULL);
    g_clear_pointer(&control->watchers, g_hash_table_unref);
    g_clear_pointer(&control->impatience, event_free);
    if (control->readable) {
        int socket = event_get_fd(control->readable);
        g_clear_pointer(&control->readable, event_free);
        closer_put_socket(host->remote->closer_of(host->user), socket);
    }
    frame_reader_deinit(&control->reader);
    backlog_charge(&control->unread, &control->reader.input);
}
