#include "daemon/host/commands.h"

#include "daemon/host/jobs/cores.h"
#include "daemon/host/jobs/graph.h"
#include "daemon/host/jobs/mirror.h"
#include "daemon/host/jobs/output.h"
#include "daemon/host/link/tracing.h"
#include "daemon/host/questions.h"
#include "daemon/inspect/pause.h"
#include "daemon/inspect/priority.h"
#include "daemon/runtime/job/inbox.h"
#include "proto/frame.h"

#include <glib.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static struct frame_reader reader;

Phlwire__HostCommand *commands_await_first(int *fds, size_t fd_count)
{
    ProtobufCMessage *command = NULL;
    int found;
    while ((found = frame_next(&reader, &phlwire__host_command__descriptor, &command)) == 0) {
        poll(&(struct pollfd){.fd = HOST_FD_SOCKET, .events = POLLIN}, 1, -1);
        ssize_t got = frame_receive(&reader, HOST_FD_SOCKET);
        if (got <= 0 && got != -EAGAIN && got != -EINTR)
            _exit(EXIT_FAILURE);
    }
    if (found < 0)
        host_fatal("understand the daemon", found);
    for (size_t i = 0; i < fd_count; i++)
        fds[i] = frame_take_fd(&reader);
    return (Phlwire__HostCommand *)command;
}

static void handle_root_command(const Phlwire__HostCommand *command)
{
    struct job *job = graph_find_root(command->record, command->id);
    if (!job)
        return;
    if (command->kind == PHLWIRE__HOST_COMMAND__KIND__INTERRUPT) {
        root_interrupt(job, command->data.data, command->data.len);
    } else if (command->kind == PHLWIRE__HOST_COMMAND__KIND__RAISE) {
        task_set_priority(&job->task, command->priority);
        priority_propagate(&(struct priority_pass){.uid = this_host.user.uid, .raised = job});
    } else {
        g_autofree struct view *aligned = g_memdup2(command->data.data, command->data.len);
        mirror_grant(job, command->number, aligned);
    }
    defer_run();
    outcome_unref(&job->outcome);
}

static void handle_command(const Phlwire__HostCommand *command)
{
    switch (command->kind) {
    case PHLWIRE__HOST_COMMAND__KIND__PAUSE:
        command->flag ? pause_begin() : pause_end();
        break;
    case PHLWIRE__HOST_COMMAND__KIND__TRACE:
        tracing_set(command->number, command->flag);
        break;
    case PHLWIRE__HOST_COMMAND__KIND__START_THREAD:
        cores_start_thread((unsigned)command->number, command->cpu);
        break;
    case PHLWIRE__HOST_COMMAND__KIND__PREEMPT:
        cores_preempt((unsigned)command->number);
        break;
    case PHLWIRE__HOST_COMMAND__KIND__LOG_OUTPUT:
        output_start_logging();
        break;
    case PHLWIRE__HOST_COMMAND__KIND__INTERRUPT:
    case PHLWIRE__HOST_COMMAND__KIND__RAISE:
    case PHLWIRE__HOST_COMMAND__KIND__GRANT:
        handle_root_command(command);
        break;
    case PHLWIRE__HOST_COMMAND__KIND__EXIT:
        event_base_loopbreak(this_host.io.loop);
        break;
    default:
        questions_answer(command);
    }
    defer_run();
}

static void handle_commands(void)
{
    ProtobufCMessage *command;
    int found;
    sync_with_daemon();
    while ((found = frame_next(&reader, &phlwire__host_command__descriptor, &command)) > 0) {
        handle_command((const Phlwire__HostCommand *)command);
        frame_message_free(command);
    }
    if (found < 0)
        _exit(EXIT_FAILURE);
}

static void read_commands(void)
{
    /* Jobs that a command makes ready must not wait for the step that this thread may run next. */
    bool was_busy = this_worker.is_busy;
    this_worker.is_busy = true;
    pthread_mutex_lock(&inspection_mutex);
    uint32_t unread = atomic_load(inbox.unread);
    for (ssize_t got = 1; got != -EAGAIN; got = frame_receive(&reader, HOST_FD_SOCKET)) {
        if (got <= 0 && got != -EINTR)
            _exit(EXIT_FAILURE);
        handle_commands();
    }
    atomic_compare_exchange_strong(inbox.unread, &unread, 0);
    pthread_mutex_unlock(&inspection_mutex);
    this_worker.is_busy = was_busy;
}

static void became_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    read_commands();
}

void commands_init(void)
{
    inbox.unread = &this_host.memory->urgent_commands;
    inbox.read = read_commands;
}

void commands_serve(void)
{
    struct event *readable =
        event_new(this_host.io.loop, HOST_FD_SOCKET, EV_READ | EV_PERSIST, became_readable, NULL);
    if (!readable || event_add(readable, NULL) < 0)
        host_fatal("listen to the daemon", -ENOMEM);
    event_active(readable, EV_READ, 0); /* for commands that were read together with the first */
    event_base_dispatch(this_host.io.loop);
    event_free(readable);
    sync_with_daemon();
}
