#include "tests/fuzz/mischief.h"

#include "tests/fuzz/compose.h"
#include "tests/fuzz/puppet.h"

#include <glib.h>
#include <sys/socket.h>

enum move {
    MOVE_STATUS,
    MOVE_RESULT,
    MOVE_FINISH,
    MOVE_COMPLETE,
    MOVE_RING,
    MOVE_WORD,
    MOVE_NOISE,
    MOVE_STEP,
    MOVE_REPORT,
    MOVE_BYTES,
    MOVE_EXIT,
    MOVE_PLAN_ANSWER,
    MOVE_PLAN_START,
    MOVE_SKIP_MESSAGES,
    MOVE_MESSAGE = 0x10, /* plus its kind */
};

enum {
    WILD = 240, /* a byte from here on is followed by any number */
};

static struct plans {
    struct peer *peer;
    struct input answer; /* to every question */
    struct input start;  /* of the next host */
    uint64_t watch;      /* the serial of the last WATCH */
} plans;

void mischief_begin(struct peer *peer)
{
    plans = (struct plans){.peer = peer};
}

/* Records */

/* The first record of all if it holds none. */
static struct held pick_record(struct input *input)
{
    uint8_t byte = input_byte(input);
    struct held held = puppet.held_count ? puppet.held[byte % puppet.held_count]
                                         : (struct held){(struct job_record *)puppet.records, 0};
    if (byte >= WILD)
        held.slot = (uint32_t)input_number(input);
    return held;
}

/* As the host may change it, or regardless. */
static void change_status(struct input *input)
{
    struct job_record *record = pick_record(input).record;
    uint32_t to = RECORD_QUEUED + (uint32_t)input_number(input);
    uint32_t from = to == RECORD_ENDED ? RECORD_STARTED : RECORD_QUEUED;
    if (input_byte(input) % 2 || record->status == from)
        record->status = to;
}

static void write_result(struct input *input)
{
    struct job_record *record = pick_record(input).record;
    record->result_size = input_byte(input);
    memcpy(record->result, input->bytes, MIN(input->size, sizeof record->result));
}

/* Messages */

/* A number, a block of the last answer, or the contents of one of the record's accesses. */
static uint64_t pick_offset(const struct job_record *record, struct input *input)
{
    uint8_t byte = input_byte(input);
    if (byte % 4 == 1)
        return puppet.memory->threads[0].answer.bytes.offsets[byte / 4 % BLOCKS_MAX];
    return byte % 4 == 2 ? record->views[byte / 4 % 4].offset : input_number(input);
}

static size_t compose_error(struct error_copy *error, struct input *input)
{
    error->key = (uint32_t)input_number(input);
    error->code = -(int8_t)input_byte(input);
    error->state = (uint32_t)input_number(input);
    error->origin = input_number(input);
    error->child.parent = error->origin >> 1;
    error->child.priority = error->code;
    struct input kernel = input_clause(input, 31);
    memcpy(error->kernel, kernel.bytes, kernel.size);
    memcpy(error->message, input->bytes, input->size);
    return offsetof(struct error_copy, message) + input->size + 1;
}

/* A record, an asker, an index, two numbers and the bytes. A wild asker also chooses their size. */
static void post(unsigned kind, struct input *input)
{
    static union {
        union message_bytes as;
        char too_many[2 * sizeof(union message_bytes)];
    } bytes;
    struct held held = pick_record(input);
    uint8_t asker = input_byte(input);
    uint64_t size = asker >= WILD ? input_number(input) : 0;
    struct message message = {.kind = (uint16_t)kind, .asker = asker % 24, .slot = held.slot};
    message.index = (uint32_t)input_number(input);
    message.first = pick_offset(held.record, input);
    message.second = input_number(input);

    memset(&bytes, asker >= WILD ? 'x' : 0, sizeof bytes);
    if (kind == MESSAGE_FREE) {
        for (size_t i = 0; i < BLOCKS_MAX && input->size > 0; i++, message.size += sizeof(uint64_t))
            bytes.as.offsets[i] = pick_offset(held.record, input);
    } else if ((kind == MESSAGE_FAILED || kind == MESSAGE_EPOCH) && input->size > 0) {
        message.size = (uint32_t)compose_error(&bytes.as.error, input);
    } else {
        memcpy(&bytes, input->bytes, input->size);
        message.size = (uint32_t)input->size;
    }
    if (asker >= WILD)
        message.size = size % (sizeof bytes - sizeof(uint64_t));
    puppet_post(&message, &bytes);
}

/* Fills most of the ring with messages that change nothing, so that a later one wraps. */
static void skip_messages(struct input *input)
{
    static const union message_bytes bytes;
    uint32_t spared = 8U * input_byte(input);
    for (uint32_t left; (left = MESSAGES_SIZE - puppet.posted % MESSAGES_SIZE) >
                        spared + sizeof(struct message);) {
        uint32_t size = left - spared - (uint32_t)sizeof(struct message) - 8;
        puppet_post(&(struct message){.kind = MESSAGE_WORKERS, .size = MIN(size, LIMIT_MESSAGE)},
                    &bytes);
    }
}

/* Damage */

static void change_word(struct input *input)
{
    struct host_memory *memory = puppet.memory;
    struct host_thread *thread = &memory->threads[input_byte(input) % 2];
    _Atomic uint32_t *words[] = {
        &thread->handoff.word, &thread->completed, &thread->collected, &thread->recall,
        &thread->answered,     &memory->queued,    &memory->admitted,  &memory->posted,
        &memory->served,       &memory->doorbell,  &memory->reports,   &memory->crashed_thread,
    };
    _Atomic uint32_t *word = INPUT_PICK(input, words);
    *word += (uint32_t)input_number(input);
}

/* Near one of the places that matter, or anywhere. */
static void make_noise(struct input *input)
{
    struct host_memory *memory = puppet.memory;
    const size_t places[] = {
        0,
        offsetof(struct host_memory, queued),
        offsetof(struct host_memory, posted),
        offsetof(struct host_memory, queue),
        offsetof(struct host_memory, messages) + memory->served % MESSAGES_SIZE,
        offsetof(struct host_memory, threads[0]),
        offsetof(struct host_memory, threads[0].step),
        offsetof(struct host_memory, threads[0].completions),
    };
    size_t placement = input_byte(input) % (COUNT(places) + 1);
    char *at;
    if (placement < COUNT(places)) {
        size_t offset = places[placement] + input_number(input);
        at = (char *)memory + offset % (puppet.memory_size - input->size);
    } else {
        at = (char *)&pick_record(input).record->status;
        at += input_number(input) % (1 << 16);
    }
    memcpy(at, input->bytes, input->size);
}

/* What the first thread is said to be running. Its pointer must never be followed. */
static void show_step(struct input *input)
{
    struct host_thread *thread = &puppet.memory->threads[0];
    thread->step.job = pick_record(input).record->id;
    thread->step.kernel_number = (uint32_t)input_number(input);
    thread->step.count += input_number(input);
    thread->step.kernel = (const char *)sizeof(void *);
    thread->declined = input_byte(input) % 2;
}

/* Reports */

static Phlwire__HostReport *compose_report(struct input *input)
{
    uint8_t kind = input_byte(input);
    Phlwire__HostReport *report =
        (Phlwire__HostReport *)compose_any(plans.peer, &phlwire__host_report__descriptor, input);
    report->kind += kind;
    return report;
}

static void send_report(struct input *input)
{
    bool has_fd = input_byte(input) % 2;
    Phlwire__HostReport *report = compose_report(input);
    if (report->kind == PHLWIRE__HOST_REPORT__KIND__CHANGED)
        report->serial += plans.watch;
    puppet_report(report, has_fd ? puppet.monitor : -1);
    frame_message_free(&report->base);
}

/* None closes its end. */
static void send_bytes(const struct input *input)
{
    if (input->size > 0)
        send(puppet.socket, input->bytes, input->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    else
        shutdown(puppet.socket, SHUT_WR);
}

/* The plan is a report, whose zeros stand for what the question calls for. */
void puppet_is_asked(const Phlwire__HostCommand *question)
{
    struct input plan = plans.answer;
    Phlwire__HostReport *answer = compose_report(&plan);
    if (question->kind == PHLWIRE__HOST_COMMAND__KIND__WATCH)
        plans.watch = question->serial;
    if (!answer->kind)
        answer->kind = PHLWIRE__HOST_REPORT__KIND__ANSWER;
    answer->serial += question->serial;
    for (size_t i = 0; answer->jobs && i < answer->jobs->n_jobs; i++)
        if (!answer->jobs->jobs[i]->id)
            answer->jobs->jobs[i]->id = i < question->n_ids ? question->ids[i] : question->id;
    puppet_report(answer, -1);
    frame_message_free(&answer->base);
}

/* The plan is 00 and changes to the manifest, 01 and a report, or anything else for silence. */
void puppet_starts(void)
{
    struct input plan = input_take(&plans.start, SIZE_MAX);
    uint8_t manner = input_byte(&plan);
    if (manner == 0) {
        ProtobufCBinaryData manifest = puppet_manifest();
        while (plan.size > 0) {
            size_t at = input_number(&plan) % manifest.len;
            manifest.data[at] ^= input_byte(&plan);
        }
        PUPPET_REPORT(READY, .data = manifest);
        g_free(manifest.data);
    } else if (manner == 1) {
        send_report(&plan);
        puppet_exit();
    }
}

static void act(enum move move, struct input *input)
{
    switch (move) {
    case MOVE_STATUS:
        change_status(input);
        break;
    case MOVE_RESULT:
        write_result(input);
        break;
    case MOVE_FINISH:
        if (puppet.held_count > 0)
            puppet_finish(input_byte(input) % puppet.held_count);
        break;
    case MOVE_COMPLETE:
        puppet_complete(pick_record(input).slot);
        break;
    case MOVE_RING:
        puppet.memory->doorbell = 1;
        PUPPET_REPORT(DOORBELL);
        break;
    case MOVE_WORD:
        change_word(input);
        break;
    case MOVE_NOISE:
        make_noise(input);
        break;
    case MOVE_STEP:
        show_step(input);
        break;
    case MOVE_REPORT:
        send_report(input);
        break;
    case MOVE_BYTES:
        send_bytes(input);
        break;
    case MOVE_EXIT:
        puppet_exit();
        break;
    case MOVE_SKIP_MESSAGES:
        skip_messages(input);
        break;
    default:
        if (move >= MOVE_MESSAGE)
            post(move - MOVE_MESSAGE, input);
    }
}

void mischief_move(unsigned which, struct input details)
{
    if (which == MOVE_PLAN_ANSWER) {
        plans.answer = details;
    } else if (which == MOVE_PLAN_START) {
        plans.start = details;
    } else if (puppet.memory) {
        puppet_admit();
        act(which, &details);
    }
}
