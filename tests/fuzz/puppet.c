#include "tests/fuzz/puppet.h"

#include "daemon/host/protocol/manifest.h"
#include "daemon/remote/host/launcher.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/stage.h"

#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORDS_SIZE ((size_t)RECORD_UNITS * RECORD_UNIT)

struct puppet puppet;

/* The socket */

ProtobufCBinaryData puppet_manifest(void)
{
    static const phl_field fields[] = {{"flag", 0, 1, PHL_BOOL},
                                       {"text", 1, 3, PHL_TEXT},
                                       {"pair", 2, 2, PHL_ARRAY_OF_(PHL_INT, 1)}};
    static const phl_operand operands[] = {{"in", PHL_READ, "a"},
                                           {"more", PHL_READ | PHL_REPEATED, NULL}};
    static const phl_kernel_def kernels[] = {
        {.name = "play", .summary = "any"},
        {.name = "plain", .flags = PHL_BLOCKING},
        {.name = "typed",
         .args_size = 4,
         .fields = fields,
         .field_count = COUNT(fields),
         .operands = operands,
         .operand_count = COUNT(operands)},
    };
    const phl_plugin_def def = {.name = "fuzz", .kernels = kernels, .kernel_count = COUNT(kernels)};
    ProtobufCBinaryData manifest;
    REQUIRE(!manifest_write(&def, &manifest));
    return manifest;
}

void puppet_report(const Phlwire__HostReport *report, int fd)
{
    struct byte_queue output = {0};
    REQUIRE(frame_append(&output, &report->base) == 0);
    frame_send(&output, puppet.socket, &fd, fd >= 0); /* a full socket cuts the frame short */
    byte_queue_deinit(&output);
    atomic_fetch_add(&puppet.memory->reports, 1);
}

static void hear(evutil_socket_t fd, short what, void *context)
{
    (void)what, (void)context;
    ssize_t got = frame_receive(&puppet.reader, fd);
    if (got <= 0 && got != -EAGAIN)
        event_del(puppet.commands);
    ProtobufCMessage *message;
    int found;
    while ((found = frame_next(&puppet.reader, &phlwire__host_command__descriptor, &message)) > 0) {
        const Phlwire__HostCommand *command = (const Phlwire__HostCommand *)message;
        if (command->serial)
            puppet_is_asked(command);
        else if (command->kind == PHLWIRE__HOST_COMMAND__KIND__EXIT)
            puppet_exit();
        frame_message_free(message);
    }
    REQUIRE(found == 0);
}

/* The shared memory */

static void append(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        puppet.memory->messages[puppet.posted++ % MESSAGES_SIZE] = ((const uint8_t *)bytes)[i];
}

void puppet_post(const struct message *message, const void *bytes)
{
    append(message, sizeof *message);
    append(bytes, padded(message->size));
    atomic_store(&puppet.memory->posted, puppet.posted);
}

void puppet_admit(void)
{
    struct host_memory *memory = puppet.memory;
    if (puppet.admitted == memory->queued)
        return;
    while (puppet.admitted != memory->queued && puppet.held_count < HELD_MAX) {
        /* Its own noise may be in the queue. */
        size_t number = memory->queue[puppet.admitted++ % QUEUE_LENGTH] % (RECORD_UNITS / 2);
        struct job_record *record = (struct job_record *)(puppet.records + number * RECORD_UNIT);
        puppet.held[puppet.held_count++] = (struct held){record, record->slot};
    }
    memory->admitted = puppet.admitted;
}

void puppet_complete(uint32_t slot)
{
    struct host_thread *thread = &puppet.memory->threads[0];
    thread->completions[thread->completed++ % COMPLETIONS_LENGTH] = slot;
}

void puppet_finish(size_t index)
{
    struct held *held = &puppet.held[index];
    if (held->record->status == RECORD_QUEUED || held->record->status == RECORD_STARTED)
        held->record->status = RECORD_ENDED;
    puppet_complete(held->slot);
    memmove(held, held + 1, (--puppet.held_count - index) * sizeof *held);
}

/* The turn */

uint32_t handoff_pass(struct handoff *handoff, uint32_t from, uint32_t to, enum side side)
{
    (void)side;
    atomic_compare_exchange_strong(&handoff->word, &from, to);
    return from;
}

uint32_t handoff_await(struct handoff *handoff, uint32_t value, enum side side, bool brief,
                       const _Atomic uint64_t *deadline)
{
    (void)side, (void)brief;
    bool is_permit =
        (uintptr_t)handoff % alignof(struct host_thread) == offsetof(struct host_thread, permit);
    if (handoff->word == value)
        (is_permit ? puppet_has_permit : puppet_has_core)(handoff, *deadline);
    return handoff->word;
}

void shared_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t deadline)
{
    (void)word, (void)value, (void)deadline;
    REQUIRE(!"a wait for a host outside its turn");
}

void shared_futex_wake(_Atomic uint32_t *word)
{
    (void)word;
}

/* The process */

static void *map(int fd, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

/* The daemon has asked for a kill, or the puppet has left by itself. */
static void end(evutil_socket_t fd, short what, void *context)
{
    (void)what, (void)context;
    Phlwire__MonitorReport report = PHLWIRE__MONITOR_REPORT__INIT;
    struct byte_queue output = {0};
    report.kind = PHLWIRE__MONITOR_REPORT__KIND__ENDED;
    report.how = wire_text("exited with status 0");
    REQUIRE(frame_append(&output, &report.base) == 0);
    frame_send(&output, fd, NULL, 0);
    byte_queue_deinit(&output);
    event_free(puppet.ending);
    event_free(puppet.commands);
    frame_reader_deinit(&puppet.reader);
    close(puppet.monitor);
    close(puppet.socket);
    munmap(puppet.records, RECORDS_SIZE);
    munmap(puppet.memory, puppet.memory_size);
    puppet.memory = NULL;
}

static void set_up(void)
{
    ProtobufCMessage *setup;
    struct stat status;
    REQUIRE(frame_receive(&puppet.reader, puppet.socket) > 0 &&
            frame_next(&puppet.reader, &phlwire__host_command__descriptor, &setup) > 0 &&
            fstat(puppet.reader.fds[0], &status) == 0);
    puppet.memory_size = (size_t)status.st_size;
    puppet.memory = map(puppet.reader.fds[0], puppet.memory_size);
    puppet.records = map(puppet.reader.fds[1], RECORDS_SIZE);
    frame_close_fds(&puppet.reader);
    frame_message_free(setup);
}

struct error *launcher_start_host(struct launcher *launcher, const int fds[LAUNCH_FDS])
{
    (void)launcher;
    REQUIRE(!puppet.memory);
    puppet = (struct puppet){
        .monitor = fcntl(fds[0], F_DUPFD_CLOEXEC, 0),
        .socket = fcntl(fds[1], F_DUPFD_CLOEXEC, 0),
    };
    set_up();
    puppet.ending = event_new(stage_loop(), puppet.monitor, EV_READ, end, NULL);
    puppet.commands = event_new(stage_loop(), puppet.socket, EV_READ | EV_PERSIST, hear, NULL);
    REQUIRE(puppet.ending && puppet.commands && event_add(puppet.ending, NULL) == 0 &&
            event_add(puppet.commands, NULL) == 0);
    puppet_starts();
    return NULL;
}

void puppet_exit(void)
{
    event_active(puppet.ending, EV_READ, 0);
}

bool puppet_is_killed(void)
{
    return poll(&(struct pollfd){.fd = puppet.monitor, .events = POLLIN}, 1, 0) > 0;
}

struct error *launcher_init(struct launcher *launcher, const struct plugin_source *source,
                            struct closer *closer)
{
    (void)source;
    *launcher = (struct launcher){.closer = closer};
    return NULL;
}

void launcher_deinit(struct launcher *launcher)
{
    (void)launcher;
}

void launcher_keep_copy(struct launcher *launcher, int copy)
{
    (void)launcher, (void)copy;
}

void launcher_log_output(struct launcher *launcher)
{
    launcher->logs_output = true;
}
