/*
 * A transfer is a series of I/O operations, and is parked while it waits for one. After a cancel it
 * still waits for the operation that is under way, because Linux may be using its buffer.
 *
 * Transfers are ordered by ordinary accesses to three values of the file, which have no contents:
 *
 * - `order` is read by reads at an offset. It is written by all other transfers, except for flushes
 *   and for a stream's writes and syncs. The state of its epochs is ignored.
 * - `output` is written by writes at the position, so that the failure of one reaches the next.
 * - `written` is written by all but reads. A failure stays there, and reaches only later syncs.
 */
#include "daemon/io/file/transfer.h"

#include "daemon/base/clock.h"
#include "daemon/io/event/wait.h"
#include "daemon/io/file/queue.h"
#include "daemon/io/file/read_target.h"
#include "daemon/io/file/sync.h"
#include "daemon/runtime/builtin/bulk.h"
#include "daemon/runtime/job/build.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/violation.h"
#include "proto/transfer.h"

#include <phalanstery/io.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>

/* An operation on a regular file cannot be interrupted, so its size bounds a cancel's delay. */
enum {
    OP_SIZE_MAX = 8 << 20,
    STREAM_GUESS_MAX = 16 << 20,
    STREAM_GUESS = 64 << 10,
    SMALL_READ = 1 << 20,
};

/*
 * Linux does not announce a change of a terminal's foreground. So a reader in the background polls
 * at this interval, but only while there is input.
 */
#define BACKGROUND_PAUSE (NS_PER_SECOND / 20)

/* The memory that Linux uses during an operation, beside the value. */
struct op_memory {
    char spare[READ_TARGET_SPARE];
    struct iovec pieces[]; /* IOV_MAX for a tile, or else one */
};

struct transfer {
    struct file *file;
    struct outcome *op; /* the operation that is under way, or NULL */
    struct op_memory *memory;
    size_t size; /* how many bytes to transfer at most */
    size_t moved;
    bool writes;
    bool begun;
    bool is_measuring; /* the next operation asks for the size of the file */
    bool may_measure;  /* it asks for the size once more has come than was guessed */
    bool is_in_background;
    bool over;
    struct read_target target;
    struct error *error; /* the error that ends it, or NULL */
};

static const struct transfer_args *args_of(const struct job *job)
{
    return job_args(job);
}

/* Ends the job with the transfer's error. */
static phl_step fail(struct job *job)
{
    const struct transfer *transfer = job_state_block(job);
    int code = transfer->error->code;
    const char *why = transfer->error->message;
    const char *verb = transfer->writes ? "write to" : "read from";
    const char *noun = transfer->file->kind.noun;
    if (outcome_state(&job->outcome) != PHL_PENDING)
        return PHL_CANCELED;
    if (transfer->moved == 0)
        return job_fail(job,
                        outcome_error(&job->outcome, code, "cannot %s %s: %s", verb, noun, why));
    return job_fail(job, outcome_error(&job->outcome, code, "cannot %s %s after %zu bytes: %s",
                                       verb, noun, transfer->moved, why));
}

/* Ends the job with this error, which it takes over. */
static phl_step fail_with(struct job *job, struct error *error)
{
    error_replace(&((struct transfer *)job_state_block(job))->error, error);
    return fail(job);
}

static size_t bytes_behind_offset(const struct transfer_args *args, size_t file_size)
{
    if (args->offset == TRANSFER_HERE)
        return file_size;
    return file_size > args->offset ? file_size - args->offset : 0;
}

/*
 * Asking for a file's size can hang, and so takes an operation. A small read goes by the size that
 * the file had when it was passed, and asks only if there turns out to be more.
 */
static struct error *begin_target(struct job *job, struct transfer *transfer)
{
    const struct transfer_args *args = args_of(job);
    const struct file_kind *kind = &transfer->file->kind;
    size_t guess = args->size > STREAM_GUESS_MAX ? STREAM_GUESS : args->size;
    if (kind->regular && args->size > STREAM_GUESS && !buffer_is_fixed(job_buffers(job))) {
        guess = bytes_behind_offset(args, kind->size);
        transfer->is_measuring = guess > SMALL_READ && args->size > SMALL_READ;
        transfer->may_measure = !transfer->is_measuring;
    }
    transfer->target.spare = transfer->memory->spare;
    return read_target_begin(&transfer->target, job_buffers(job), args->size,
                             transfer->is_measuring ? 0 : guess);
}

/* The client shares O_APPEND and may set it at any time, so this is checked at every step. */
static struct error *check_append(const struct job *job, const struct transfer *transfer)
{
    const struct file *file = transfer->file;
    if (transfer->writes && args_of(job)->offset != TRANSFER_HERE && file->kind.regular &&
        (fcntl(file->fd, F_GETFL) & O_APPEND))
        return error_new(-EINVAL, "it has O_APPEND, and so takes no offset but PHL_HERE");
    return NULL;
}

static struct error *begin(struct job *job, struct transfer *transfer)
{
    const struct transfer_args *args = args_of(job);
    struct buffer *buffer = job_buffers(job);
    struct file *file = transfer->file;
    transfer->begun = true;
    size_t pieces = buffer_region(buffer).rows > 1 ? IOV_MAX : 1;
    struct error *error = NULL;
    transfer->memory =
        budget_alloc(user_budget(job->task.owner->user),
                     sizeof *transfer->memory + pieces * sizeof(struct iovec), &error);
    if (!transfer->memory)
        return error;
    transfer->size = transfer->writes ? buffer_size(buffer) : args->size;
    transfer->over = transfer->size == 0;
    if (transfer->writes)
        return NULL;
    if (args->offset == TRANSFER_HERE && file->last_reader && file->last_reader->error)
        return error_new(-EIO,
                         "an earlier read took bytes and then failed or was canceled, so they "
                         "would be missing");
    return begin_target(job, transfer);
}

/* Fills `pieces` with the next part of the value, row by row. Returns how many it has used. */
static unsigned find_pieces(struct job *job, struct transfer *transfer, struct iovec *pieces)
{
    struct buffer *buffer = job_buffers(job);
    struct region region = buffer_region(buffer);
    size_t at = transfer->moved;
    size_t size = region.rows * region.row_size;
    size_t end = at + OP_SIZE_MAX;
    unsigned count = 0;
    for (; at < size && at < end && count < IOV_MAX; at += pieces[count++].iov_len) {
        size_t column = at % region.row_size;
        size_t run = region.row_size - column;
        pieces[count].iov_base =
            buffer_address(buffer) + at / region.row_size * region.stride + column;
        pieces[count].iov_len = run < end - at ? run : end - at;
    }
    return count;
}

static struct io_op next_op(struct job *job, struct transfer *transfer)
{
    if (transfer->is_measuring)
        return (struct io_op){transfer->file->fd, .kind = IO_OP_MEASURE};
    uint64_t offset = args_of(job)->offset;
    struct iovec *pieces = transfer->memory->pieces;
    size_t spare = transfer->writes ? 0 : read_target_spare_size(&transfer->target);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): budget_alloc() fails only with an error
    pieces[0] = (struct iovec){transfer->target.spare, spare};
    return (struct io_op){
        .fd = transfer->file->fd,
        .kind = transfer->writes ? IO_OP_WRITE : IO_OP_READ,
        .stream = transfer->file->kind.stream,
        .offset = offset == TRANSFER_HERE ? -1 : (int64_t)(offset + transfer->moved),
        .pieces = pieces,
        .piece_count = spare > 0 ? 1 : find_pieces(job, transfer, pieces),
        .terminal = transfer->writes ? 0 : transfer->file->kind.terminal,
        .reader = transfer->file->client,
    };
}

static void note_reader(struct job *job, struct file *file)
{
    outcome_unref(file->last_reader);
    file->last_reader = outcome_ref(&job->outcome);
}

/* Updates the transfer with the result of a read or a write. */
static struct error *account(struct job *job, struct transfer *transfer, int64_t result)
{
    const struct transfer_args *args = args_of(job);
    transfer->is_in_background = result == IO_OP_IN_BACKGROUND;
    if (transfer->is_in_background || result == -EINTR || result == -ECANCELED ||
        (result == -EAGAIN && transfer->file->kind.stream))
        return NULL;
    if (result < 0)
        return error_from_code((int)result);
    if (result == 0 && transfer->writes)
        return error_new(-EIO, "it takes no more");
    if (result > 0 && !transfer->writes && args->offset == TRANSFER_HERE)
        note_reader(job, transfer->file);
    if (transfer->may_measure && result > 0 && read_target_spare_size(&transfer->target) > 0) {
        transfer->may_measure = false;
        transfer->is_measuring = true;
    }
    transfer->moved += (size_t)result;
    transfer->over =
        result == 0 || transfer->moved == transfer->size || (args->flags & TRANSFER_SOME);
    if (result > 0 && !transfer->writes)
        read_target_add(&transfer->target, (size_t)result);
    return NULL;
}

/* The daemon is about to exit, and until then Linux may still use all of this. */
static void leak_what_the_op_uses(struct job *job, struct transfer *transfer)
{
    value_ref(job_buffers(job)->value);
    file_ref(transfer->file);
    transfer->memory = NULL;
}

static struct error *account_for_op(struct job *job, struct transfer *transfer)
{
    int64_t result = io_op_result(transfer->op);
    if (io_op_was_abandoned(transfer->op))
        leak_what_the_op_uses(job, transfer);
    outcome_unref(transfer->op);
    transfer->op = NULL;
    if (!transfer->is_measuring)
        return account(job, transfer, result);
    transfer->is_measuring = false;
    if (result >= 0)
        read_target_expect(&transfer->target, bytes_behind_offset(args_of(job), (size_t)result));
    return NULL;
}

static void work_on_target(struct job *job)
{
    struct transfer *transfer = job_state_block(job);
    error_replace(&transfer->error, read_target_do_work(&transfer->target));
}

/* Does the resize that the read target has planned. Returns false if the job has to wait for it. */
static bool do_target_work(struct job *job, struct transfer *transfer)
{
    return !transfer->target.has_work ||
           bulk_do(job, read_target_work_size(&transfer->target), work_on_target);
}

static phl_step finish(struct job *job, struct transfer *transfer)
{
    if (!transfer->writes && !transfer->target.has_ended)
        read_target_end(&transfer->target);
    if (!do_target_work(job, transfer))
        return PHL_WAIT;
    if (transfer->error)
        return fail(job);
    uint64_t moved = transfer->moved;
    memcpy(job->outcome.result, &moved, sizeof moved);
    job->outcome.result_size = sizeof moved;
    return PHL_DONE;
}

static bool is_ready(const struct transfer *transfer)
{
    struct pollfd file = {transfer->file->fd, transfer->writes ? POLLOUT : POLLIN, 0};
    return !transfer->file->kind.stream || poll(&file, 1, 0) > 0;
}

/* As a member of the job's scope, the outcome is canceled with it. */
static phl_step await_member(struct job *job, struct outcome *member)
{
    if (!member)
        return fail_with(job, error_no_memory());
    scope_add(job_scope(job), member);
    return job_await_outcome(job, member);
}

static phl_step await_readiness(struct job *job, struct transfer *transfer)
{
    uint32_t events = transfer->writes ? PHL_WRITABLE : PHL_READABLE;
    return await_member(job, wait_for_file(transfer->file, events, scope_future_spec(job)));
}

static phl_step pause_in_background(struct job *job, struct transfer *transfer)
{
    transfer->is_in_background = false;
    return await_member(
        job, wait_for_time(transfer->file->io, BACKGROUND_PAUSE, scope_future_spec(job)));
}

static phl_step start_next_op(struct job *job, struct transfer *transfer)
{
    if (!job_check_buffers(job)) /* before damaged bytes reach the file */
        return PHL_ERROR;
    if (transfer->writes)
        transfer->file->needs_flush = true;
    struct io_op op = next_op(job, transfer);
    transfer->op = file_start_op(transfer->file, &op, scope_future_spec(job));
    if (!transfer->op)
        return fail_with(job, error_new(-ENOMEM, "the daemon is out of memory or threads"));
    return await_member(job, outcome_ref(transfer->op));
}

static phl_step transfer_step(struct job *job)
{
    struct transfer *transfer = job_state_block(job);
    if (transfer->op && !(outcome_word(transfer->op) & OUTCOME_STOPPED))
        return job_await_outcome(job, transfer->op);
    if (!scope_of(job))
        error_replace(&transfer->error, error_no_memory());
    else if (!transfer->begun)
        error_replace(&transfer->error, begin(job, transfer));
    else if (transfer->op)
        error_replace(&transfer->error, account_for_op(job, transfer));
    if (!transfer->error)
        error_replace(&transfer->error, check_append(job, transfer));
    if (outcome_state(&job->outcome) != PHL_PENDING)
        return PHL_CANCELED;
    if (!do_target_work(job, transfer))
        return PHL_WAIT;
    if (transfer->error)
        return fail(job);
    if (transfer->over)
        return finish(job, transfer);
    if (transfer->is_in_background)
        return pause_in_background(job, transfer);
    return is_ready(transfer) ? start_next_op(job, transfer) : await_readiness(job, transfer);
}

static void transfer_dispose(struct job *job)
{
    struct transfer *transfer = job_state_block(job);
    error_unref(transfer->error);
    budget_free(transfer->memory);
    file_unref(transfer->file);
}

static const struct kernel read_kernel = {
    .name = "builtin.read",
    .step = transfer_step,
    .dispose = transfer_dispose,
    .def.state_size = sizeof(struct transfer),
};

static const struct kernel write_kernel = {
    .name = "builtin.write",
    .step = transfer_step,
    .dispose = transfer_dispose,
    .def.state_size = sizeof(struct transfer),
};

static struct transfer_args args_in(const struct job_spec *spec)
{
    struct transfer_args args = {0};
    if (spec->args_size == sizeof args)
        memcpy(&args, spec->args, sizeof args);
    return args;
}

static const struct kernel *kernel_for(uint32_t mode, const struct job_spec *spec)
{
    uint64_t flags = args_in(spec).flags;
    if (flags == TRANSFER_SYNC || flags == TRANSFER_FLUSH)
        return flags == TRANSFER_SYNC ? &sync_kernel : &flush_kernel;
    return mode == PHL_READ ? &write_kernel : &read_kernel;
}

/* The modes of a transfer's accesses to the file's three values, or 0 for no access. */
struct ordering {
    uint32_t order, output, written;
};

static struct ordering ordering_of(const struct file *file, const struct job_spec *spec)
{
    bool here = args_in(spec).offset == TRANSFER_HERE;
    uint32_t order = file->kind.stream ? 0 : PHL_WRITE | PHL_RECOVER;
    if (spec->kernel == &read_kernel)
        return (struct ordering){.order = (here ? PHL_WRITE : PHL_READ) | PHL_RECOVER};
    if (spec->kernel == &write_kernel)
        return (struct ordering){order, here ? PHL_WRITE : 0, PHL_WRITE | PHL_MAYBE};
    if (spec->kernel == &sync_kernel)
        return (struct ordering){.order = order, .written = PHL_WRITE};
    return (struct ordering){.written = PHL_WRITE | PHL_MAYBE};
}

void transfer_plan(const struct file *file, uint32_t mode, struct job_spec *spec)
{
    spec->kernel = kernel_for(mode, spec);
    struct ordering ordering = ordering_of(file, spec);
    spec->access_count +=
        (size_t)(ordering.order != 0) + (ordering.output != 0) + (ordering.written != 0);
}

static struct error *check_sync(const struct job_spec *spec, size_t named)
{
    struct transfer_args args = args_in(spec);
    if (named > 0 || args.offset || args.size)
        return error_new(-EINVAL, "a sync or a flush has no access, offset or size");
    return NULL;
}

static struct error *check_request(uint32_t mode, const struct job_spec *spec, size_t named)
{
    struct transfer_args args = args_in(spec);
    if (named != 1 || (mode != PHL_READ && mode != PHL_OVERWRITE))
        return error_new(-EINVAL, "a transfer has one access, a plain read or overwrite");
    if (spec->args_size != sizeof args)
        return error_new(-EINVAL, "a transfer has 24 bytes of arguments");
    if (mode == PHL_READ ? args.size || args.flags : args.flags & ~(uint64_t)TRANSFER_SOME)
        return error_new(-EINVAL, "a write has no size or flags, and a read has no flag but 1");
    if (args.offset > INT64_MAX && args.offset != TRANSFER_HERE)
        return error_new(-EINVAL, "the offset is negative and not PHL_HERE");
    return NULL;
}

static struct error *check_file(const struct file *file, bool writes, uint64_t offset)
{
    if (file->kind.messages)
        return error_new(-ESOCKTNOSUPPORT, "the socket carries messages, and no stream of bytes");
    if (file->kind.stream && offset != TRANSFER_HERE)
        return error_new(-ESPIPE, "a pipe, a socket or a terminal has no offset but PHL_HERE");
    if (writes && file->kind.no_writes)
        return error_new(-EPERM, "%s", file->kind.no_writes);
    return file_check_open_for(file, writes ? PHL_WRITABLE : PHL_READABLE);
}

void transfer_enroll(struct file *file, struct job *job, uint32_t mode, const struct job_spec *spec,
                     size_t named)
{
    struct ordering ordering = ordering_of(file, spec);
    bool has_value = spec->kernel == &read_kernel || spec->kernel == &write_kernel;
    struct error *error = has_value ? check_request(mode, spec, named) : check_sync(spec, named);
    if (!error && has_value)
        error = check_file(file, mode == PHL_READ, args_in(spec).offset);
    if (error)
        job_refuse_for(job, error);
    if (ordering.order)
        job_access(job, named++, file->order, ordering.order);
    if (ordering.output)
        job_access(job, named++, file->output, ordering.output);
    if (ordering.written)
        job_access(job, named, file->written, ordering.written);
    if (job->kernel != spec->kernel) /* it has been refused and has a placeholder kernel */
        return;
    if (has_value) {
        struct transfer *transfer = job_state_block(job);
        transfer->file = file_ref(file);
        transfer->writes = mode == PHL_READ;
    } else {
        sync_set_file(job, file);
    }
}
