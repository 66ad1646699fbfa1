#include "daemon/host/link/ipc.h"

#include "proto/frame.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

_Thread_local struct host_thread *this_host_thread;

static pthread_mutex_t socket_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct byte_queue doorbell;

bool ipc_init(void)
{
    return frame_append(&doorbell, &HOST_REPORT(DOORBELL)->base) == 0;
}

bool ipc_report(Phlwire__HostReport *report)
{
    struct byte_queue output = {0};
    bool is_framed = frame_append(&output, &report->base) == 0;
    sync_with_daemon();
    pthread_mutex_lock(&socket_mutex);
    while (is_framed && byte_queue_size(&output) > 0) {
        ssize_t sent = frame_send(&output, HOST_FD_SOCKET, NULL, 0);
        if (sent == -EAGAIN)
            poll(&(struct pollfd){.fd = HOST_FD_SOCKET, .events = POLLOUT}, 1, -1);
        else if (sent < 0 && sent != -EINTR)
            _exit(EXIT_FAILURE);
    }
    if (is_framed && this_host.memory)
        atomic_fetch_add(&this_host.memory->reports, 1);
    pthread_mutex_unlock(&socket_mutex);
    byte_queue_deinit(&output);
    return is_framed;
}

/* A Unix socket takes so few bytes whole or not at all. */
bool ipc_try_ring_doorbell(void)
{
    if (pthread_mutex_trylock(&socket_mutex) != 0)
        return false;
    bool has_rung = send(HOST_FD_SOCKET, doorbell.bytes + doorbell.start,
                         byte_queue_size(&doorbell), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    if (has_rung)
        atomic_fetch_add(&this_host.memory->reports, 1);
    pthread_mutex_unlock(&socket_mutex);
    return has_rung;
}

void ipc_ring_doorbell(void)
{
    if (!atomic_exchange(&this_host.memory->doorbell, 1) && !ipc_report(HOST_REPORT(DOORBELL)))
        host_fatal("ring the doorbell", -ENOMEM);
}

void ipc_flush(void)
{
    if (this_host_thread && handoff_pass(&this_host_thread->handoff, HANDOFF_LENT, HANDOFF_CALLING,
                                         SIDE_WORKER) == HANDOFF_LENT)
        handoff_await(&this_host_thread->handoff, HANDOFF_CALLING, SIDE_HOST, true, NULL);
    else
        ipc_ring_doorbell();
}

static void copy_in(uint32_t position, const void *from, size_t size)
{
    size_t offset = position % MESSAGES_SIZE;
    size_t first = size < MESSAGES_SIZE - offset ? size : MESSAGES_SIZE - offset;
    memcpy(this_host.memory->messages + offset, from, first);
    memcpy(this_host.memory->messages, (const char *)from + first, size - first);
}

static void append(const struct message *message, const void *bytes)
{
    static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    static uint32_t posted;
    uint32_t size = (uint32_t)(sizeof *message + padded(message->size));
    sync_with_daemon();
    pthread_mutex_lock(&mutex);
    while (posted + size - atomic_load(&this_host.memory->served) > MESSAGES_SIZE) {
        ipc_flush();
        sched_yield();
    }
    copy_in(posted, message, sizeof *message);
    if (message->size > 0)
        copy_in(posted + (uint32_t)sizeof *message, bytes, message->size);
    /*
     * Sequentially consistent: a worker that stops waiting sees the message, or ipc_post() sees
     * that the worker has gone.
     */
    atomic_store(&this_host.memory->posted, posted += size);
    pthread_mutex_unlock(&mutex);
}

void ipc_post(struct message message, const void *bytes)
{
    append(&message, bytes);
    if (!this_host_thread || atomic_load(&this_host_thread->handoff.word) != HANDOFF_LENT)
        ipc_ring_doorbell();
}

void ipc_ask(struct message message, const void *bytes, struct answer *answer)
{
    static pthread_mutex_t others = PTHREAD_MUTEX_INITIALIZER;
    struct host_thread *thread =
        this_host_thread ? this_host_thread
                         : &this_host.memory->threads[this_host.memory->thread_count - 1];
    if (!this_host_thread)
        pthread_mutex_lock(&others);
    uint32_t before = atomic_load(&thread->answered);
    message.asker = (uint16_t)(thread - this_host.memory->threads + 1);
    append(&message, bytes);
    ipc_flush();
    while (atomic_load(&thread->answered) == before)
        shared_futex_wait(&thread->answered, before, 0);
    *answer = thread->answer;
    if (!this_host_thread)
        pthread_mutex_unlock(&others);
    sync_with_daemon();
}
