#include "daemon/io/file/file.h"

#include "daemon/base/limits.h"
#include "daemon/io/file/queue_threads.h"

#include <phalanstery/io.h>

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    RESERVED_FILES = 8
};

/* A new descriptor is the lowest free one, so at least `newest` are in use. */
bool descriptors_are_scarce(int newest)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)newest >= limit.rlim_cur / 4 * 3;
}

static struct file *file_of(struct helper_thread *helper)
{
    return container_of(helper, struct file, helper);
}

static void close_after_writes(struct file *file)
{
    char link[32];
    char path[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    (void)!readlink(link, path, sizeof path - 1);
    if (close(file->fd) < 0)
        file->report_loss(file, *path ? path : file->kind.noun, -errno);
}

static void close_now(struct helper_thread *helper)
{
    struct file *file = file_of(helper);
    if (file->needs_flush)
        close_after_writes(file);
    else if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

static void closed(struct helper_thread *helper)
{
    struct file *file = file_of(helper);
    charge_release(&file->held);
    error_unref(file->error);
    free(file);
}

/* Even a pipe's close() can hang: a splice from a file system holds the pipe's lock. */
static void begin_closing(struct alarm *alarm, bool is_interrupted)
{
    (void)is_interrupted;
    struct file *file = container_of(alarm, struct file, closing);
    alarm_deinit(alarm);
    io_queue_unref(file->ring_queue);
    io_queue_unref(file->plain_queue);
    file->helper = (struct helper_thread){.run = close_now, .done = closed};
    if (file->fd < 0 || !helper_thread_start(&file->helper, file->io->loop)) {
        close_now(&file->helper);
        closed(&file->helper);
    }
}

static void drop_values(struct file *file)
{
    value_unref(file->order);
    value_unref(file->output);
    value_unref(file->written);
    file->order = file->output = file->written = NULL;
}

static void release(struct work *work)
{
    struct file *file = container_of(work, struct file, release);
    drop_values(file);
    outcome_unref(file->last_reader);
    alarm_interrupt(&file->closing);
}

/* A refused descriptor is closed here, so that its session sends no more until that is over. */
static void examine(struct helper_thread *helper)
{
    struct file *file = file_of(helper);
    if (!file->error)
        file->error = file_kind_find(&file->kind, file->fd, file->privileged);
    if (file->error)
        close_now(helper);
}

static struct error *find_queues(struct file *file)
{
    enum io_queue_kind kind = file->kind.stream ? IO_QUEUE_STREAMS : IO_QUEUE_OFFSETS;
    file->ring_queue = io_queue_ref(file->io, file->uid, file->kind.device, kind);
    file->plain_queue = io_queue_ref(file->io, file->uid, file->kind.device, IO_QUEUE_PLAIN);
    return file->ring_queue && file->plain_queue ? NULL : error_no_memory();
}

static void examined(struct helper_thread *helper)
{
    struct file *file = file_of(helper);
    struct file_opening *opening = file->opening;
    struct error *error = file->error;
    file->error = NULL;
    if (!error && opening)
        error = find_queues(file);
    if (error || !opening)
        file_unref(file);
    if (opening)
        opening->finished(opening, error ? NULL : file, error);
    else
        error_unref(error);
    defer_run();
}

/* Charges the user for the file, even if it returns an error. Only the event loop adds charges. */
static struct error *charge_user(struct file *file, struct file_count *count)
{
    uint64_t most = limit_of(USER_FILES);
    size_t open = meter_read(&count->open);
    size_t held = meter_read(&count->held);
    charge_init(&file->open, &count->open, 1);
    charge_init(&file->held, &count->held, 1);
    if (open >= most)
        return error_new(-EMFILE, "%s is reached", limit_describe(USER_FILES, most));
    if (held >= 2 * most + RESERVED_FILES)
        return error_new(-EMFILE, "too many of the user's files are taking long to close");
    if (open >= RESERVED_FILES && descriptors_are_scarce(file->fd))
        return error_new(-EMFILE, "the daemon keeps its last descriptors for other users");
    return NULL;
}

static void end_wait(struct waitable *waitable)
{
    struct file *file = container_of(waitable, struct file, waitable);
    atomic_fetch_sub(&file->waits, 1);
    file_unref(file);
}

static struct error *make_values(struct file *file, struct storage *storage)
{
    struct value **values[] = {&file->order, &file->output, &file->written};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < sizeof values / sizeof *values; i++)
        *values[i] = value_new(storage, NULL, &error);
    return error;
}

struct file *file_open(struct io *io, const struct owner *owner, struct file_count *count, int fd,
                       bool privileged, struct file_opening *opening, struct error **error)
{
    struct user *user = owner->user;
    struct file *file = malloc(sizeof *file);
    if (file)
        *file = (struct file){
            .refs = 1,
            .fd = fd,
            .io = io,
            .uid = user->uid,
            .client = (pid_t)owner->pid,
            .waitable.release = end_wait,
            .opening = opening,
            .report_loss = opening->report_loss,
            .privileged = privileged,
            .helper = {.run = examine, .done = examined},
            .release.run = release,
        };
    if (!file || !alarm_init(&file->closing, io->loop, file->uid, begin_closing, ALARM_NEVER)) {
        free(file);
        close(fd);
        return error_set(error, error_no_memory());
    }
    struct error *failure = make_values(file, user->storage);
    file->error = charge_user(file, count);
    if (!failure && helper_thread_start(&file->helper, io->loop))
        return file;
    file_unref(file);
    return error_set(error, failure ? failure : error_no_memory());
}

void file_abandon(struct file *file)
{
    file->opening = NULL;
    /* The helper thread may hang until the daemon has stopped, when the store must be empty. */
    drop_values(file);
}

struct outcome *file_start_op(struct file *file, const struct io_op *op, struct future_spec from)
{
    return io_queue_start(io_op_suits_ring(op) ? file->ring_queue : file->plain_queue, op, from);
}

struct error *file_check_open_for(const struct file *file, uint32_t events)
{
    if ((events & PHL_READABLE) && !file->kind.readable)
        return error_new(-EBADF, "the file is not open for reading");
    if ((events & PHL_WRITABLE) && !file->kind.writable)
        return error_new(-EBADF, "the file is not open for writing");
    return NULL;
}

struct outcome *wait_for_file(struct file *file, uint32_t events, struct future_spec from)
{
    struct fd_wait_spec spec = {file->io, file->uid,       file->fd,
                                events,   file->kind.noun, .is_always_ready = !file->kind.stream};
    atomic_fetch_add(&file->waits, 1);
    return wait_for_fd(&file_ref(file)->waitable, spec, from);
}
