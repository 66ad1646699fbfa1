#include "daemon/remote/forward/messages.h"

#include "daemon/base/clock.h"
#include "daemon/remote/forward/record.h"
#include "daemon/remote/forward/window.h"
#include "daemon/remote/host/control.h"
#include "daemon/remote/resources/allocation.h"
#include "daemon/remote/resources/loan.h"
#include "daemon/remote/resources/resources.h"
#include "daemon/runtime/job/archive.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/timing.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/plugin/plugin.h"
#include "daemon/runtime/value/access.h"
#include "daemon/runtime/value/epoch.h"

/* A private copy of a message about a job. Its handler returns false if it is invalid. */
struct job_message {
    struct host *host;
    struct window_slot *slot;
    struct job *job;
    const struct message *message;
    union message_bytes *bytes; /* those of an error are followed by zeros */
    struct answer *answer;
};

/* The job */

static bool started(const struct job_message *received)
{
    struct job *job = received->job;
    const struct metadata *metadata = atomic_load_explicit(&job->metadata, memory_order_relaxed);
    if (!metadata || received->slot->has_messages)
        return false;
    timing_note_start(job, received->message->second);
    if (!metadata->timeout || slot_status(received->slot) == RECORD_ENDED)
        return true;
    uint64_t now = now_ns();
    uint64_t passed = received->message->first < now ? now - received->message->first : 0;
    struct services *services = received->host->user->services;
    if (!services->start_timer(services, &job->outcome,
                               passed < metadata->timeout ? metadata->timeout - passed : 1))
        outcome_fail_with(
            &job->outcome,
            outcome_error(&job->outcome, -ENOMEM, "the daemon has no memory for the job's timer"));
    return true;
}

static bool stepped(const struct job_message *received)
{
    timing_note_step(received->job, received->message->first);
    return true;
}

static bool logged(const struct job_message *received)
{
    size_t size = received->message->size;
    if (size == 0 || size > LIMIT_MESSAGE || received->bytes->text[size - 1] != '\n')
        return false;
    metadata_append_log(received->job, received->bytes->text, size);
    return true;
}

static bool progressed(const struct job_message *received)
{
    metadata_set_progress(received->job, received->message->first, received->message->second);
    return true;
}

/* A host speaks only for the job's own session, so it cannot hide a cancel from another. */
static struct canceler canceler_in(const struct job_message *received)
{
    struct canceler claimed = received->bytes->error.canceler;
    const struct owner *owner = received->job->task.owner;
    if (claimed.root == received->job->outcome.id)
        return (struct canceler){owner->number, claimed.root};
    return claimed.owner == owner->number ? owner_as_canceler(owner) : NO_CANCELER;
}

/* Under an id that the host was not given, the record could hide another user's job. */
static void keep_child(const struct job_message *received, struct error *error)
{
    struct child_copy *child = &received->bytes->error.child;
    if (!child->parent || !resources_has_id(received->slot->host, error->origin))
        return;
    child->label[sizeof child->label - 1] = '\0';
    archive_child(received->job->task.owner->user, error,
                  (struct job_summary){
                      .parent = child->parent,
                      .label = child->label,
                      .pid = received->job->pid,
                      .flags = child->flags & (PHL_RUN_ANYWAY | PHL_TIMED),
                      .priority = CLAMP(child->priority, PHL_PRIORITY_LOW, PHL_PRIORITY_HIGH),
                      .has_started = child->has_started,
                      .times = child->times,
                  });
}

static struct error *error_in(const struct job_message *received)
{
    struct error_copy *copy = &received->bytes->error;
    copy->kernel[sizeof copy->kernel - 1] = copy->message[sizeof copy->message - 1] = '\0';
    /* An or-cancel access makes a cancel in the host that keeps an origin from outside it. */
    const char *kernel = error_table_find_kernel(received->slot->errors, copy->kernel);
    if (!kernel)
        kernel = plugin_lasting_name(plugin_of(received->job->kernel), copy->kernel);
    bool is_new = !error_table_find(received->slot->errors, copy->key);
    struct error *error =
        error_table_unpack(&received->slot->errors, copy, kernel, canceler_in(received));
    if (is_new)
        keep_child(received, error);
    return error;
}

/*
 * Returns false for one error too many. A job may report its own error and one for each epoch, and
 * the daemon keeps them all until the job's end.
 */
static bool count_error(struct window_slot *slot)
{
    if (slot->errors_allowed == 0) {
        uint64_t most = 1;
        for (size_t i = 0; i < slot->job->access_count; i++)
            if (job_buffers(slot->job)[i].state != BUFFER_CLOSED)
                most += buffer_ticket_count(&job_buffers(slot->job)[i]);
        slot->errors_allowed = (uint32_t)MIN(most + 1, UINT32_MAX);
    }
    return --slot->errors_allowed > 0;
}

static bool failed(const struct job_message *received)
{
    if (!count_error(received->slot))
        return false;
    window_refuse_successors(received->slot);
    job_fail(received->job, error_ref(error_in(received)));
    return true;
}

static bool seen(const struct job_message *received)
{
    error_mark_seen(error_table_find(received->slot->errors, (uint32_t)received->message->first),
                    received->job->task.owner->number);
    return true;
}

static bool dependency(const struct job_message *received)
{
    if (received->message->index >= received->job->after_count)
        return false;
    struct outcome *on = job_dependencies(received->job)[received->message->index].on;
    struct answer *answer = received->answer;
    answer->id = on->id;
    answer->number = outcome_state(on);
    answer->size = answer->number == PHL_DONE ? on->result_size : 0;
    if (answer->number == PHL_DONE)
        memcpy(answer->bytes.result, on->result, sizeof on->result);
    else if (answer->number != PHL_PENDING)
        error_table_pack(&received->slot->errors, SIDE_WORKER, on->error, &answer->bytes.error);
    return true;
}

/* Its buffers */

/* A job that went early may touch its epochs once those ahead of it have retired here too. */
static bool tickets_asked(const struct job_message *received)
{
    struct job *job = received->job;
    received->answer->number = received->slot->is_granted || job_waits_are_over(job);
    if (received->slot->is_granted || !received->answer->number)
        return true;
    received->slot->is_granted = true;
    for (size_t i = 0; i < job->access_count; i++) {
        struct error *error = buffer_accept(&job_buffers(job)[i]);
        error_unref(error);
        if (error)
            return false;
    }
    return true;
}

/* Returns the buffer that the message names, or NULL if the host may not touch it. */
static struct buffer *buffer_in(const struct job_message *received)
{
    struct job *job = received->job;
    size_t index = received->message->index;
    if (!received->slot->is_granted || index >= job->access_count ||
        job_buffers(job)[index].state == BUFFER_CLOSED)
        return NULL;
    return &job_buffers(job)[index];
}

static struct buffer *written_buffer_in(const struct job_message *received)
{
    struct buffer *buffer = buffer_in(received);
    if (!buffer || buffer->state == BUFFER_QUEUED || buffer_right(buffer) == PHL_READ)
        return NULL;
    window_refuse_successors(received->slot);
    return buffer;
}

static bool contents_changed(const struct job_message *received)
{
    const struct message *message = received->message;
    struct buffer *buffer = written_buffer_in(received);
    if (!buffer || buffer_is_fixed(buffer))
        return false;
    if (message->kind == MESSAGE_DETACH)
        return resources_detach(received->host, buffer->value);
    return resources_attach(received->host, buffer->value, message->first, message->second);
}

static bool epoch_changed(const struct job_message *received)
{
    struct buffer *buffer = written_buffer_in(received);
    if (!buffer || received->message->first >= buffer_ticket_count(buffer) ||
        !count_error(received->slot))
        return false;
    epoch_mark(buffer, received->message->first,
               received->message->size > 0 ? error_in(received) : NULL);
    return true;
}

static bool released(const struct job_message *received)
{
    struct buffer *buffer = buffer_in(received);
    if (!buffer)
        return false;
    /* Only a job that is stopping gives up a claim, and a grant may be on its way. */
    if (buffer->claimed)
        return true;
    struct outcome *outcome = &received->job->outcome;
    window_refuse_successors(received->slot);
    window_revoke_successors(received->slot);
    bool is_blamed = received->message->first && outcome_state(outcome) != PHL_PENDING;
    buffer_close(buffer, is_blamed ? outcome->error : NULL);
    return true;
}

static bool turn_asked(const struct job_message *received)
{
    struct buffer *buffer = buffer_in(received);
    if (buffer)
        received->answer->number = buffer_has_turn(buffer);
    return buffer;
}

static void send_grant(struct host *host, struct window_slot *slot, size_t index)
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

static void answer_claims(struct window_slot *slot)
{
    struct job *job = slot->job;
    if (!slot->has_claims || !job_waits_are_over(job))
        return;
    slot->has_claims = false;
    for (size_t i = 0; i < job->access_count; i++) {
        struct buffer *buffer = &job_buffers(job)[i];
        if (buffer->claimed) {
            buffer->claimed = false;
            error_unref(buffer_accept(buffer));
            send_grant(slot->host, slot, i);
        }
    }
    loans_want_for_command(slot->host, job);
}

/* The job waits for a lazy buffer. The ticket's signal leads to messages_answer_claims(). */
static bool claimed(const struct job_message *received)
{
    struct buffer *buffer = buffer_in(received);
    if (!buffer || buffer->state != BUFFER_QUEUED || buffer->claimed)
        return false;
    buffer->claimed = received->slot->has_claims = true;
    job_claim(received->job, buffer);
    answer_claims(received->slot);
    return true;
}

void messages_answer_claims(struct job *job)
{
    struct window_slot *slot = window_find(job);
    if (slot) {
        answer_claims(slot);
        window_let_go(slot);
    }
}

/* Reading */

static bool (*const handlers[MESSAGE_KINDS])(const struct job_message *received) = {
    [MESSAGE_STARTED] = started,
    [MESSAGE_STEPPED] = stepped,
    [MESSAGE_LOG] = logged,
    [MESSAGE_PROGRESS] = progressed,
    [MESSAGE_FAILED] = failed,
    [MESSAGE_SEEN] = seen,
    [MESSAGE_DETACH] = contents_changed,
    [MESSAGE_ATTACH] = contents_changed,
    [MESSAGE_EPOCH] = epoch_changed,
    [MESSAGE_RELEASE] = released,
    [MESSAGE_CLAIM] = claimed,
    [MESSAGE_GRANTED] = tickets_asked,
    [MESSAGE_TURN] = turn_asked,
    [MESSAGE_DEPENDENCY] = dependency,
};

static bool serve(struct host *host, const struct message *message, union message_bytes *bytes,
                  struct answer *answer)
{
    if (message->kind == MESSAGE_WANT_CORES) {
        if (message->index >= SCHEDULERS || message->size != sizeof bytes->request)
            return false;
        loans_asked_for(host, message->index, bytes->request);
        return true;
    }
    if (message->kind >= MESSAGE_KINDS || !handlers[message->kind])
        return resources_serve(host, message, bytes, answer);

    struct window_slot *slot =
        message->slot < host->window.slot_count ? host->window.slots[message->slot] : NULL;
    if (!slot || !slot->job || !slot->record ||
        !handlers[message->kind](
            &(struct job_message){host, slot, slot->job, message, bytes, answer}))
        return false;
    slot->has_messages = true;
    return true;
}

static void copy_out(const struct host *host, uint32_t position, void *to, size_t size)
{
    size_t offset = position % MESSAGES_SIZE;
    size_t first = size < MESSAGES_SIZE - offset ? size : MESSAGES_SIZE - offset;
    memcpy(to, host->memory->messages + offset, first);
    memcpy((char *)to + first, host->memory->messages, size - first);
}

/* `questions` is how many more may wait for an answer, since each thread asks one at a time. */
static bool serve_next(struct host *host, uint32_t available, unsigned *questions)
{
    struct message message;
    union message_bytes bytes;
    copy_out(host, host->served, &message, sizeof message);
    size_t size = sizeof message + padded(message.size);
    if (message.size > sizeof bytes || size > available || message.asker > host->thread_count + 1)
        return false;
    if (message.asker && (*questions)-- == 0)
        return false;
    if (message.kind == MESSAGE_FAILED || message.kind == MESSAGE_EPOCH)
        memset(&bytes, 0, sizeof bytes);
    copy_out(host, host->served + (uint32_t)sizeof message, &bytes, message.size);
    host->served += (uint32_t)size;

    if (message.kind == MESSAGE_ALLOCATE || message.kind == MESSAGE_RESIZE_IN_PLACE)
        return allocation_serve(host, &message);

    struct answer answer;
    if (message.asker)
        memset(&answer, 0, sizeof answer);
    if (!serve(host, &message, &bytes, &answer))
        return false;
    if (message.asker)
        host_answer(host, message.asker, &answer);
    return true;
}

void messages_serve(struct host *host)
{
    uint32_t posted = atomic_load(&host->memory->posted);
    if (posted == host->served)
        return;
    bool is_valid = posted - host->served <= MESSAGES_SIZE;
    unsigned questions = host->thread_count + 1;
    while (is_valid && !host_is_lost(host) && (int32_t)(posted - host->served) > 0)
        is_valid = serve_next(host, posted - host->served, &questions);
    atomic_store_explicit(&host->memory->served, host->served, memory_order_release);
    if (!is_valid)
        host_reject(host);
}
