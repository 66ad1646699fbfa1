#include "daemon/host/uplink.h"

#include "proto/frame.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

_Thread_local struct host_thread *own_thread;

static pthread_mutex_t socket_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct byte_queue doorbell;

bool uplink_init(void)
{
    return frame_append(&doorbell, &HOST_REPORT(DOORBELL)->base) == 0;
}

bool uplink_report(Phlwire__HostReport *report)
{
    struct byte_queue output = {0};
    bool is_framed = frame_append(&output, &report->base) == 0;
    meet_daemon();
    pthread_mutex_lock(&socket_mutex);
    while (is_framed && byte_queue_size(&output) > 0) {
        ssize_t sent = frame_send(&output, HOST_FD_SOCKET, NULL, 0);
        if (sent == -EAGAIN)
            poll(&(struct pollfd){.fd = HOST_FD_SOCKET, .events = POLLOUT}, 1, -1);
        else if (sent < 0 && sent != -EINTR)
            _exit(EXIT_FAILURE);
    }
    if (is_framed && self.memory)
        atomic_fetch_add(&self.memory->reports, 1);
    pthread_mutex_unlock(&socket_mutex);
    byte_queue_deinit(&output);
    return is_framed;
}

/* A Unix socket takes so few bytes whole or not at all. */
bool uplink_try_to_ring(void)
{
    if (pthread_mutex_trylock(&socket_mutex) != 0)
        return false;
    bool has_rung = send(HOST_FD_SOCKET, doorbell.bytes + doorbell.start,
                         byte_queue_size(&doorbell), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    if (has_rung)
        atomic_fetch_add(&self.memory->reports, 1);
    pthread_mutex_unlock(&socket_mutex);
    return has_rung;
}

void uplink_ring(void)
{
    if (!atomic_exchange(&self.memory->doorbell, 1) && !uplink_report(HOST_REPORT(DOORBELL)))
        give_up("ring the doorbell", -ENOMEM);
}

void uplink_hurry(void)
{
    if (own_thread &&
        turn_pass(&own_thread->turn, TURN_LENT, TURN_CALLING, SIDE_WORKER) == TURN_LENT)
        turn_await(&own_thread->turn, TURN_CALLING, SIDE_HOST, true, NULL);
    else
        uplink_ring();
}

static void copy_in(uint32_t position, const void *from, size_t size)
{
    size_t offset = position % MESSAGES_SIZE;
    size_t first = size < MESSAGES_SIZE - offset ? size : MESSAGES_SIZE - offset;
    memcpy(self.memory->messages + offset, from, first);
    memcpy(self.memory->messages, (const char *)from + first, size - first);
}

static void append(const struct message *message, const void *bytes)
{
    static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    static uint32_t posted;
    uint32_t size = (uint32_t)(sizeof *message + padded(message->size));
    meet_daemon();
    pthread_mutex_lock(&mutex);
    while (posted + size - atomic_load(&self.memory->served) > MESSAGES_SIZE) {
        uplink_hurry();
        sched_yield();
    }
    copy_in(posted, message, sizeof *message);
    if (message->size > 0)
        copy_in(posted + (uint32_t)sizeof *message, bytes, message->size);
    /*
     * Sequentially consistent: a worker that goes on alone sees this, or this thread sees it gone.
     */
    atomic_store(&self.memory->posted, posted += size);
    pthread_mutex_unlock(&mutex);
}

void uplink_post(struct message message, const void *bytes)
{
    append(&message, bytes);
    if (!own_thread || atomic_load(&own_thread->turn.word) != TURN_LENT)
        uplink_ring();
}

void uplink_ask(struct message message, const void *bytes, struct answer *answer)
{
    static pthread_mutex_t others = PTHREAD_MUTEX_INITIALIZER;
    struct host_thread *thread =
        own_thread ? own_thread : &self.memory->threads[self.memory->thread_count - 1];
    if (!own_thread)
        pthread_mutex_lock(&others);
    uint32_t before = atomic_load(&thread->answered);
    message.asker = (uint16_t)(thread - self.memory->threads + 1);
    append(&message, bytes);
    uplink_hurry();
    while (atomic_load(&thread->answered) == before)
        shared_futex_wait(&thread->answered, before, 0);
    *answer = thread->answer;
    if (!own_thread)
        pthread_mutex_unlock(&others);
    meet_daemon();
}
