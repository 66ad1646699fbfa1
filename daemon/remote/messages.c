#include "daemon/remote/messages.h"

#include "daemon/base/clock.h"
#include "daemon/base/offload.h"
#include "daemon/remote/allocation.h"
#include "daemon/remote/forward.h"
#include "daemon/remote/host.h"
#include "daemon/runtime/job/archive.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/timing.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/value/access.h"
#include "daemon/runtime/value/epoch.h"

/* A private copy of a message about a job in the window. */
struct letter {
    struct host *host;
    struct slot *slot;
    struct job *job;
    const struct message *message;
    union message_bytes *bytes; /* with zeros after them */
    struct answer *answer;
};

/* The job */

static bool started(const struct letter *letter)
{
    struct job *job = letter->job;
    const struct metadata *metadata = atomic_load_explicit(&job->metadata, memory_order_relaxed);
    if (!metadata || letter->slot->has_spoken)
        return false;
    timing_note_start(job, letter->message->second);
    if (!metadata->timeout || slot_status(letter->slot) == RECORD_ENDED)
        return true;
    uint64_t now = now_ns();
    uint64_t passed = letter->message->first < now ? now - letter->message->first : 0;
    struct services *services = letter->host->user->services;
    if (!services->start_timer(services, &job->outcome,
                               passed < metadata->timeout ? metadata->timeout - passed : 1))
        outcome_fail_with(
            &job->outcome,
            outcome_error(&job->outcome, -ENOMEM, "the daemon has no memory for the job's timer"));
    return true;
}

static bool stepped(const struct letter *letter)
{
    timing_note_step(letter->job, letter->message->first);
    return true;
}

static bool logged(const struct letter *letter)
{
    size_t size = letter->message->size;
    if (size == 0 || size > LIMIT_MESSAGE || letter->bytes->text[size - 1] != '\n')
        return false;
    metadata_append_log(letter->job, letter->bytes->text, size);
    return true;
}

static bool progressed(const struct letter *letter)
{
    metadata_set_progress(letter->job, letter->message->first, letter->message->second);
    return true;
}

/* A host speaks only for the job's own session, so it cannot hide a cancel from another. */
static struct canceler canceler_in(const struct letter *letter)
{
    struct canceler claimed = letter->bytes->error.canceler;
    const struct owner *owner = letter->job->task.owner;
    if (claimed.root == letter->job->outcome.id)
        return (struct canceler){owner->number, claimed.root};
    return claimed.owner == owner->number ? owner_as_canceler(owner) : NO_CANCELER;
}

/* Under an id that the host was not given, the record could hide another user's job. */
static void keep_child(const struct letter *letter, struct error *error)
{
    struct child_copy *child = &letter->bytes->error.child;
    if (!child->parent || !resources_has_id(letter->slot->host, error->origin))
        return;
    child->label[sizeof child->label - 1] = '\0';
    archive_child(letter->job->task.owner->user, error,
                  (struct job_summary){
                      .parent = child->parent,
                      .label = child->label,
                      .pid = letter->job->pid,
                      .flags = child->flags & (PHL_RUN_ANYWAY | PHL_TIMED),
                      .priority = CLAMP(child->priority, PHL_PRIORITY_LOW, PHL_PRIORITY_HIGH),
                      .has_started = child->has_started,
                      .times = child->times,
                  });
}

static struct error *error_in(const struct letter *letter)
{
    struct error_copy *copy = &letter->bytes->error;
    copy->kernel[sizeof copy->kernel - 1] = copy->message[sizeof copy->message - 1] = '\0';
    /* An or-cancel access makes a cancel in the host that keeps an origin from outside it. */
    const char *kernel = error_table_find_kernel(letter->slot->errors, copy->kernel);
    if (!kernel)
        kernel = plugin_lasting_name(plugin_of(letter->job->kernel), copy->kernel);
    bool is_new = !error_table_find(letter->slot->errors, copy->key);
    struct error *error =
        error_table_unpack(&letter->slot->errors, copy, kernel, canceler_in(letter));
    if (is_new)
        keep_child(letter, error);
    return error;
}

/* A job tells its own error and one for each epoch, and the daemon keeps them all until its end. */
static bool count_error(struct slot *slot)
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

static bool failed(const struct letter *letter)
{
    if (!count_error(letter->slot))
        return false;
    window_isolate(letter->slot);
    job_fail(letter->job, error_ref(error_in(letter)));
    return true;
}

static bool seen(const struct letter *letter)
{
    error_mark_seen(error_table_find(letter->slot->errors, (uint32_t)letter->message->first),
                    letter->job->task.owner->number);
    return true;
}

static bool dependency(const struct letter *letter)
{
    if (letter->message->index >= letter->job->after_count)
        return false;
    struct outcome *on = job_dependencies(letter->job)[letter->message->index].on;
    struct answer *answer = letter->answer;
    answer->id = on->id;
    answer->number = outcome_state(on);
    answer->size = answer->number == PHL_DONE ? on->result_size : 0;
    if (answer->number == PHL_DONE)
        memcpy(answer->bytes.result, on->result, sizeof on->result);
    else if (answer->number != PHL_PENDING)
        error_table_pack(&letter->slot->errors, SIDE_WORKER, on->error, &answer->bytes.error);
    return true;
}

/* Its buffers */

/* A job that went early may touch its epochs once those ahead of it have retired here too. */
static bool turn(const struct letter *letter)
{
    struct job *job = letter->job;
    letter->answer->number = letter->slot->has_turn || job_waits_are_over(job);
    if (letter->slot->has_turn || !letter->answer->number)
        return true;
    letter->slot->has_turn = true;
    for (size_t i = 0; i < job->access_count; i++) {
        struct error *error = buffer_accept(&job_buffers(job)[i]);
        error_unref(error);
        if (error)
            return false;
    }
    return true;
}

/* NULL unless the message may be about it. */
static struct buffer *buffer_in(const struct letter *letter)
{
    struct job *job = letter->job;
    size_t index = letter->message->index;
    if (!letter->slot->has_turn || index >= job->access_count ||
        job_buffers(job)[index].state == BUFFER_CLOSED)
        return NULL;
    return &job_buffers(job)[index];
}

static struct buffer *written_buffer_in(const struct letter *letter)
{
    struct buffer *buffer = buffer_in(letter);
    if (!buffer || buffer->state == BUFFER_QUEUED || buffer_right(buffer) == PHL_READ)
        return NULL;
    window_isolate(letter->slot);
    return buffer;
}

static bool contents_changed(const struct letter *letter)
{
    const struct message *message = letter->message;
    struct buffer *buffer = written_buffer_in(letter);
    if (!buffer || buffer_is_fixed(buffer))
        return false;
    if (message->kind == MESSAGE_DETACH)
        return resources_detach(letter->host, buffer->value);
    return resources_attach(letter->host, buffer->value, message->first, message->second);
}

static bool epoch_changed(const struct letter *letter)
{
    struct buffer *buffer = written_buffer_in(letter);
    if (!buffer || letter->message->first >= buffer_ticket_count(buffer) ||
        !count_error(letter->slot))
        return false;
    epoch_mark(buffer, letter->message->first, letter->message->size > 0 ? error_in(letter) : NULL);
    return true;
}

static bool released(const struct letter *letter)
{
    struct buffer *buffer = buffer_in(letter);
    if (!buffer)
        return false;
    /* Only a job that is stopping gives up a claim, and a grant may be on its way. */
    if (buffer->claimed)
        return true;
    struct outcome *outcome = &letter->job->outcome;
    window_isolate(letter->slot);
    window_revoke_successors(letter->slot);
    bool is_blamed = letter->message->first && outcome_state(outcome) != PHL_PENDING;
    buffer_close(buffer, is_blamed ? outcome->error : NULL);
    return true;
}

static void answer_claims(struct slot *slot)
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
            control_grant(slot->host, slot, i);
        }
    }
    loans_want_for_command(slot->host, job);
}

static bool claimed(const struct letter *letter)
{
    struct buffer *buffer = buffer_in(letter);
    if (!buffer || buffer->state != BUFFER_QUEUED || buffer->claimed)
        return false;
    buffer->claimed = letter->slot->has_claims = true;
    letter->job->new_waits += buffer_claim(buffer) * ONE_SIGNAL;
    answer_claims(letter->slot);
    return true;
}

void messages_answer_claims(struct job *job)
{
    struct slot *slot = window_find(job);
    if (slot) {
        answer_claims(slot);
        window_let_go(slot);
    }
}

/* Reading */

static bool (*const handlers[MESSAGE_KINDS])(const struct letter *letter) = {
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
    [MESSAGE_TURN] = turn,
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

    struct slot *slot =
        message->slot < host->window.slot_count ? host->window.slots[message->slot] : NULL;
    if (!slot || !slot->job || !slot->record ||
        !handlers[message->kind](&(struct letter){host, slot, slot->job, message, bytes, answer}))
        return false;
    slot->has_spoken = true;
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

    if (message.kind == MESSAGE_ALLOCATE || message.kind == MESSAGE_REFIT)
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
    bool is_sound = posted - host->served <= MESSAGES_SIZE;
    unsigned questions = host->thread_count + 1;
    while (is_sound && !host_is_lost(host) && (int32_t)(posted - host->served) > 0)
        is_sound = serve_next(host, posted - host->served, &questions);
    atomic_store_explicit(&host->memory->served, host->served, memory_order_release);
    if (!is_sound)
        host_reject(host);
}

/* The slot of a thread's completion that is so far ahead of the next, or NULL. For prefetching. */
static const struct slot *completed_slot(const struct host *host, unsigned index,
                                         uint32_t completed, uint32_t ahead)
{
    uint32_t next = host->loans.threads[index].collected;
    if (completed - next <= ahead)
        return NULL;
    uint32_t slot = atomic_load_explicit(
        &host->memory->threads[index].completions[(next + ahead) % COMPLETIONS_LENGTH],
        memory_order_relaxed);
    return slot < host->window.slot_count ? host->window.slots[slot] : NULL;
}

/* Takes those up to `completed`, unless another thread has. */
static bool take_completions(struct host *host, unsigned index, uint32_t completed,
                             struct task_list *ended)
{
    enum {
        AHEAD = 4
    };
    struct host_thread *shared = &host->memory->threads[index];
    struct lent_thread *thread = &host->loans.threads[index];
    for (; (int32_t)(completed - thread->collected) > 0; thread->collected++) {
        const struct slot *later = completed_slot(host, index, completed, 2 * AHEAD);
        const struct slot *soon = completed_slot(host, index, completed, AHEAD);
        if (later)
            prefetch_lines(later, 2);
        if (soon && soon->record && soon->job) {
            __builtin_prefetch(&soon->record->status);
            prefetch_lines(soon->job, 3);
        }
        uint32_t slot = atomic_load_explicit(
            &shared->completions[thread->collected % COMPLETIONS_LENGTH], memory_order_relaxed);
        if (!window_complete(host, slot, ended))
            return false;
    }
    atomic_store_explicit(&shared->collected, thread->collected, memory_order_release);
    return true;
}

static void collect(struct host *host, struct task_list *ended)
{
    struct host_memory *memory = host->memory;
    if (atomic_load(&memory->doorbell))
        atomic_store(&memory->doorbell, 0);
    bool is_sound = loans_note_returns(host);

    /* In this order, so that each completion comes after the messages about its job. */
    unsigned thread_count = host->loans.threads_used;
    uint32_t completed[thread_count + 1];
    for (unsigned i = 0; i < thread_count; i++) {
        const struct lent_thread *thread = &host->loans.threads[i];
        completed[i] =
            thread->state == THREAD_UNBORN ? 0 : atomic_load(&memory->threads[i].completed);
        is_sound &= completed[i] - thread->collected <= COMPLETIONS_LENGTH;
    }
    if (is_sound)
        messages_serve(host);
    for (unsigned i = 0; is_sound && !host_is_lost(host) && i < thread_count; i++)
        is_sound = completed[i] == host->loans.threads[i].collected ||
                   take_completions(host, i, completed[i], ended);

    if (!is_sound)
        host_reject(host);
    if (host_is_lost(host))
        return;
    if (!TAILQ_EMPTY(&host->window.waiting))
        forward_waiting(host, host->loans.has_run_out);
    if (host->window.was_full && host->window.out <= WINDOW_JOBS * 3 / 4)
        forward_followers(host);
    host->loans.has_run_out = false;
    loans_review(host);
    window_trim(&host->window);
    host_check_idle(host);
}

HOT_PATH bool messages_collect(struct host *host)
{
    struct task_list ended = {0};
    host_lock(host);
    if (!host_is_lost(host))
        collect(host, &ended);
    host_unlock(host);
    bool has_ended = ended.first;
    window_retire(&ended);
    return has_ended;
}

static void collect_offloaded(struct work *work)
{
    struct host *host = container_of(work, struct host, collection);
    atomic_store(&host->is_to_be_collected, false);
    messages_collect(host);
    host_unref(host);
}

void messages_collect_soon(struct host *host)
{
    if (!offload_is_needed(host->user->uid)) {
        messages_collect(host);
    } else if (!atomic_exchange(&host->is_to_be_collected, true)) {
        host_ref(host)->collection.run = collect_offloaded;
        offload(host->user->uid, &host->collection);
    }
}

void messages_collect_job(struct job *job)
{
    struct slot *slot = window_find(job);
    if (!slot)
        return;
    struct host *host = slot->host;
    struct task_list ended = {0};
    uint32_t status = slot_status(slot);
    if (!host_is_lost(host))
        collect(host, &ended);
    if (!host_is_lost(host) && slot->job == job)
        window_take_if_ended(slot, status, &ended);
    window_let_go(slot);
    window_retire(&ended);
}
