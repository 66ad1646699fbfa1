#include "daemon/host/jobs/output.h"

#include "daemon/host/link/process.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/thread/thread.h"

#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <unistd.h>

enum {
    PIPE_SIZE = 64 << 10, /* so one read empties it, unless a kernel has made it larger */
    LISTENERS_MAX = 16,
    STOP_TRIES = 100,
};

static atomic_bool output_is_logged;

/* The mutex guards reading the pipe, and the variables below. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *listeners;
static char pending[LIMIT_LOG + PIPE_SIZE];
static size_t pending_size;

static void deliver(void)
{
    GHashTableIter each;
    void *job;
    unsigned count = 0;
    if (!listeners || pending_size == 0)
        return;
    g_hash_table_iter_init(&each, listeners);
    for (; count < LISTENERS_MAX && g_hash_table_iter_next(&each, &job, NULL); count++)
        metadata_append_text(job, pending, pending_size);
    if (count > 0)
        pending_size = 0;
}

/* Like a job's log, the buffer keeps the newest bytes. Returns false once no more can come. */
static bool read_pipe(void)
{
    if (pending_size > LIMIT_LOG) {
        memmove(pending, pending + pending_size - LIMIT_LOG, LIMIT_LOG);
        pending_size = LIMIT_LOG;
    }
    ssize_t got = read(HOST_FD_PRINTED, pending + pending_size, PIPE_SIZE);
    pending_size += got > 0 ? (size_t)got : 0;
    deliver();
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

static void *keep_reading(void *unused)
{
    for (bool is_open = true; is_open;) {
        poll(&(struct pollfd){.fd = HOST_FD_PRINTED, .events = POLLIN}, 1, -1);
        pthread_mutex_lock(&mutex);
        is_open = read_pipe();
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

void output_start_logging(void)
{
    pthread_t reader;
    if (atomic_exchange(&output_is_logged, true))
        return;
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(HOST_FD_OUTPUT, STDOUT_FILENO);
    dup2(HOST_FD_OUTPUT, STDERR_FILENO);
    if (nothing > STDERR_FILENO)
        close(nothing);
    int code = thread_start_on(CPU_ANY, keep_reading, NULL, &reader);
    if (code)
        host_fatal("start a thread", code);
    pthread_detach(reader);
}

void output_add_listener(struct job *job)
{
    pthread_mutex_lock(&mutex);
    if (!listeners)
        listeners = g_hash_table_new(NULL, NULL);
    g_hash_table_add(listeners, job);
    deliver();
    pthread_mutex_unlock(&mutex);
}

void output_flush(struct job *job, bool is_listener)
{
    (void)fflush(stdout);
    if (!is_listener)
        return;
    pthread_mutex_lock(&mutex);
    if (output_is_logged)
        read_pipe();
    g_hash_table_remove(listeners, job);
    pthread_mutex_unlock(&mutex);
}

void output_stop_reading(void)
{
    for (unsigned i = 0; output_is_logged && i < STOP_TRIES && pthread_mutex_trylock(&mutex); i++)
        usleep(1000);
}
