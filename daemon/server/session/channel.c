#include "daemon/server/session/channel.h"

#include "daemon/base/limits.h"
#include "daemon/server/support/log.h"
#include "daemon/store/shared_memory.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>

/* A client may leave this much unread. */
enum {
    BACKLOG_BASE = 64 << 20,
    BACKLOG_PER_HANDLE = 256,
};

/* Sends what the socket takes. The caller holds the mutex. */
static void flush(struct channel *channel, const int *fds, size_t fd_count)
{
    if (channel->blocked || byte_queue_size(&channel->output) == 0)
        return;
    ssize_t sent = frame_send(&channel->output, channel->socket, fds, fd_count);
    if (sent < 0 && sent != -EAGAIN && sent != -EINTR)
        byte_queue_deinit(&channel->output); /* the client has gone, which the reader will see */
    else if (byte_queue_size(&channel->output) > 0)
        channel->blocked = event_add(channel->writable, NULL) == 0;
    backlog_charge(&channel->backlog, &channel->output);
}

void channel_flush(struct channel *channel)
{
    pthread_mutex_lock(&channel->mutex);
    flush(channel, NULL, 0);
    pthread_mutex_unlock(&channel->mutex);
}

static void became_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct channel *channel = context;
    pthread_mutex_lock(&channel->mutex);
    channel->blocked = false;
    flush(channel, NULL, 0);
    pthread_mutex_unlock(&channel->mutex);
}

bool channel_init(struct channel *channel, struct event_base *loop, int socket, uint32_t pid,
                  struct event *wakeup, struct budget *budget)
{
    *channel = (struct channel){
        .socket = socket,
        .pid = pid,
        .wakeup = wakeup,
        .backlog.budget = budget,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .writable = event_new(loop, socket, EV_WRITE, became_writable, channel),
    };
    return channel->writable;
}

int channel_close(struct channel *channel)
{
    pthread_mutex_lock(&channel->mutex);
    atomic_store(&channel->silent, true);
    channel->blocked = false;
    flush(channel, NULL, 0);
    byte_queue_deinit(&channel->output);
    backlog_charge(&channel->backlog, &channel->output);
    event_free(channel->writable);
    pthread_mutex_unlock(&channel->mutex);
    return channel->socket;
}

void channel_unmap(struct channel *channel)
{
    if (channel->memory)
        munmap(channel->memory, channel->memory_size);
}

void channel_deinit(struct channel *channel)
{
    pthread_mutex_destroy(&channel->mutex);
}

size_t channel_max_slots(size_t wanted)
{
    enum {
        ADDRESS_SHARE = 256
    };
    size_t file = shared_memory_file_most();
    size_t room = MIN(file - MIN(file, session_memory_size(0)), shared_memory_most(ADDRESS_SHARE));
    return MIN(wanted, MAX(room / sizeof(struct outcome_slot), limit_rules[SESSION_HANDLES].least));
}

int channel_share(struct channel *channel, size_t slots, struct error **error)
{
    void *memory = NULL;
    channel->memory_size = session_memory_size(slots);
    size_t size =
        MIN(sizeof *channel->memory, MAX(shared_memory_file_most(), channel->memory_size));
    int fd = shared_memory_new_part("phalanstery-session", size, channel->memory_size, &memory);
    channel->memory = memory;
    if (fd >= 0)
        return fd;
    error_set(error, error_from_errno(fd, "the daemon cannot make the session's rings"));
    return -1;
}

/* Returns 0, or a negative errno if the event is lost. */
static int send_event(struct channel *channel, const Phlwire__Event *event, const int *fds,
                      size_t fd_count)
{
    size_t limit = BACKLOG_BASE + BACKLOG_PER_HANDLE * atomic_load(&channel->handle_slots);
    bool fatal = event->body_case == PHLWIRE__EVENT__BODY_FATAL;
    int code = 0;
    pthread_mutex_lock(&channel->mutex);
    if (!channel_is_silent(channel)) {
        size_t backlog = byte_queue_size(&channel->output);
        code = backlog > limit ? -ENOBUFS : frame_append(&channel->output, &event->base);
        if (!backlog_charge(&channel->backlog, &channel->output) && channel->blocked)
            code = -ENOBUFS;
        if (!code && event->body_case != PHLWIRE__EVENT__BODY_SETTLED)
            flush(channel, fds, fd_count);
        if (fatal) {
            atomic_store(&channel->silent, true);
            event_active(channel->wakeup, EV_READ, 0);
        }
    }
    pthread_mutex_unlock(&channel->mutex);
    return code;
}

void channel_fail(struct channel *channel, int code, const char *format, ...)
{
    char message[LIMIT_MESSAGE];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message, sizeof message, format, values);
    va_end(values);
    if (!channel_is_silent(channel))
        log_warning("ending the session of process %u: %s", channel->pid, message);

    Phlwire__Error error = PHLWIRE__ERROR__INIT;
    error.code = code;
    error.message = wire_text(message);
    Phlwire__Event event = PHLWIRE__EVENT__INIT;
    event.body_case = PHLWIRE__EVENT__BODY_FATAL;
    event.fatal = &error;
    send_event(channel, &event, NULL, 0);
}

void channel_send_refusal(int socket, const struct error *error)
{
    Phlwire__Error wire;
    wire_error(&wire, error);
    Phlwire__Event event = PHLWIRE__EVENT__INIT;
    event.body_case = PHLWIRE__EVENT__BODY_FATAL;
    event.fatal = &wire;
    struct byte_queue output = {0};
    if (frame_append(&output, &event.base) == 0)
        frame_send(&output, socket, NULL, 0);
    byte_queue_deinit(&output);
}

static void send_or_fail(struct channel *channel, const Phlwire__Event *event, const int *fds,
                         size_t fd_count)
{
    int code = send_event(channel, event, fds, fd_count);
    if (code)
        channel_fail(channel, code, "%s",
                     code == -ENOBUFS ? "the client does not read what the daemon sends"
                                      : "the daemon has no memory for an event");
}

void channel_reply(struct channel *channel, Phlwire__Reply *reply, const int *fds, size_t fd_count)
{
    Phlwire__Event event = PHLWIRE__EVENT__INIT;
    event.body_case = PHLWIRE__EVENT__BODY_REPLY;
    event.reply = reply;
    send_or_fail(channel, &event, fds, fd_count);
}

COLD_PATH void channel_refuse(struct channel *channel, const struct error *error)
{
    Phlwire__Error wire;
    wire_error(&wire, error);
    Phlwire__Reply reply = PHLWIRE__REPLY__INIT;
    reply.error = &wire;
    channel_reply(channel, &reply, NULL, 0);
}

/* Returns whether the client has asked for an event as well. */
static bool fill_slot(struct outcome_slot *slot, uint64_t handle, struct outcome *outcome)
{
    const struct error *error = outcome->error;
    slot->state = error ? error->state : PHL_DONE;
    slot->code = error ? error->code : 0;
    slot->result_size = error ? 0 : outcome->result_size;
    if (!error)
        memcpy(slot->result, outcome->result, sizeof slot->result);
    atomic_store(&slot->handle, handle);
    return atomic_load(&slot->armed) == handle;
}

bool channel_settled(struct channel *channel, uint64_t handle, struct outcome *outcome)
{
    struct session_memory *memory = channel->memory;
    if (channel_is_silent(channel) ||
        (memory && !fill_slot(&memory->slots[handle & HANDLE_SLOT_MASK], handle, outcome)))
        return false;
    Phlwire__Settled settled;
    Phlwire__Error error;
    wire_outcome(&settled, &error, handle, outcome);
    Phlwire__Event event = PHLWIRE__EVENT__INIT;
    event.body_case = PHLWIRE__EVENT__BODY_SETTLED;
    event.settled = &settled;
    send_or_fail(channel, &event, NULL, 0);
    return true;
}

void channel_progress(struct channel *channel, uint64_t finished)
{
    Phlwire__Progress progress = PHLWIRE__PROGRESS__INIT;
    progress.finished = finished;
    Phlwire__Event event = PHLWIRE__EVENT__INIT;
    event.body_case = PHLWIRE__EVENT__BODY_PROGRESS;
    event.progress = &progress;
    send_or_fail(channel, &event, NULL, 0);
}
