#include "daemon/remote/host/control.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/pause.h"
#include "daemon/runtime/plugin/plugin.h"

#include <unistd.h>

enum {
    ANSWER_SECONDS = 2,
    BACKLOG_MAX = 256 << 20,
};

/* Commands */

/* Call it under the control's mutex. */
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
            (control->unsent.charge.amount > 0 &&
             budget_is_far_over_limit(control->unsent.budget)) ||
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

void control_tell_pause(struct host *host)
{
    control_send(host, HOST_COMMAND(PAUSE, .flag = pause_is_on()), true);
}

/* Questions */

static void await_oldest(struct control *control)
{
    const struct question *oldest = TAILQ_FIRST(&control->questions);
    uint64_t now = now_ns();
    if (!oldest) {
        event_del(control->question_timer);
        return;
    }
    struct timeval delay =
        timeval_of(control->is_silent || oldest->deadline < now ? 0 : oldest->deadline - now);
    event_add(control->question_timer, &delay);
}

void control_ask(struct host *host, Phlwire__HostCommand *command, struct question *question)
{
    struct control *control = &host->control;
    command->serial = question->serial = ++control->serial;
    question->deadline = now_ns() + ANSWER_SECONDS * NS_PER_SECOND;
    /* A silent host must still get a cancel. Other questions would only pile up. */
    if (!control->is_silent || command->kind == PHLWIRE__HOST_COMMAND__KIND__CANCEL)
        control_send(host, command, false);
    TAILQ_INSERT_TAIL(&control->questions, question, link);
    if (question == TAILQ_FIRST(&control->questions))
        await_oldest(control);
}

/* Calls the questions up to that serial with no answer. */
static void give_up(struct control *control, uint64_t serial)
{
    for (struct question *question;
         (question = TAILQ_FIRST(&control->questions)) && question->serial <= serial;) {
        TAILQ_REMOVE(&control->questions, question, link);
        question->answered(question, NULL);
    }
}

void control_expire_questions(struct host *host)
{
    struct control *control = &host->control;
    const struct question *oldest = TAILQ_FIRST(&control->questions);
    if (oldest && (control->is_silent || oldest->deadline <= now_ns())) {
        if (!control->is_silent && host->plugin)
            host->remote->warn(
                host->plugin->name,
                "process %d, a host of the plugin %s, has not answered for %d s, and "
                "listings lack its jobs' children",
                host->pid, host->plugin->name, ANSWER_SECONDS);
        control->is_silent = true;
        give_up(control, control->serial);
    }
    await_oldest(control);
}

void control_take_answer(struct control *control, Phlwire__HostReport *report)
{
    /* The questions that were asked while the host was silent have not been sent. */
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

void control_tell_watcher(struct control *control, const Phlwire__HostReport *report)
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

/* The socket */

bool control_is_open(const struct host *host)
{
    return event_pending(host->control.readable, EV_READ, NULL);
}

static void discard(struct frame_reader *reader, int fd)
{
    struct host *host = container_of(reader, struct host, control.reader);
    closer_put(host->remote->closer_of(host->user), fd);
}

bool control_open(struct host *host, int socket, share_function *read, event_callback_fn timed_out)
{
    struct event_base *loop = host->remote->loop;
    struct control *control = &host->control;
    TAILQ_INIT(&control->questions);
    control->reading = (struct fair_entry){{.serve = read}, host->remote->share_of(host->user)};
    control->reader.discard = discard;
    control->unsent.budget = control->unread.budget = user_budget(host->user);
    control->watchers = g_hash_table_new(NULL, NULL);
    control->readable =
        fair_event_new(host->remote, socket, EV_READ | EV_PERSIST, &control->reading);
    control->writable = event_new(loop, socket, EV_WRITE, became_writable, control);
    control->question_timer = event_new(loop, -1, 0, timed_out, host);
    if (!control->readable)
        close(socket);
    return control->readable && control->writable && control->question_timer &&
           event_add(control->readable, NULL) == 0;
}

static void end_watch(void *serial, void *watcher, void *context)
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
    loop_share_leave(&control->reading.entry);
    give_up(control, UINT64_MAX);
    g_hash_table_foreach(control->watchers, end_watch, NULL);
    g_clear_pointer(&control->watchers, g_hash_table_unref);
    g_clear_pointer(&control->question_timer, event_free);
    if (control->readable) {
        int socket = event_get_fd(control->readable);
        g_clear_pointer(&control->readable, event_free);
        closer_put_socket(host->remote->closer_of(host->user), socket);
    }
    frame_reader_deinit(&control->reader);
    backlog_charge(&control->unread, &control->reader.input);
}
