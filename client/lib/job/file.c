/* File handles, readiness, and the jobs that read, write and sync files. */
#include "client/lib/base/check.h"
#include "client/lib/base/clock.h"
#include "client/lib/job/file_flush.h"
#include "client/lib/job/submit.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/release.h"
#include "client/lib/transport/request.h"
#include "proto/transfer.h"

#include <phalanstery/io.h>

#include <fcntl.h>

int phl_file_from(phl_connection *connection, int descriptor, phl_file *file)
{
    if (!file)
        return FAIL_NULL("the new file handle");
    /* Failing to send it would lose the connection. */
    if (fcntl(descriptor, F_GETFD) < 0)
        return FAIL(-EBADF, "the descriptor %d is not open", descriptor);
    bool needs_flushes = file_flush_is_needed(descriptor);
    Phlwire__Handle made = PHLWIRE__HANDLE__INIT;
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = handle_new(&locked->handles, KIND_FILE, &made.handle);
    if (error < 0)
        return error;
    if (needs_flushes && locked->version >= PROTOCOL_SYNC)
        error = flush_list_add(&locked->flushes, made.handle);
    if (error == 0)
        error =
            request_exchange(locked, REQUEST(FILE_FROM, file_from, &made), descriptor, NEVER, NULL);
    if (error < 0) {
        (void)file_flush_remove(locked, made.handle);
        handle_free(&locked->handles, made.handle);
        return error;
    }
    file->bits = made.handle;
    return 0;
}

static int flush_before_free(phl_file file)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(file.bits, KIND_FILE, &locked);
    if (error == 0)
        error = file_flush_remove(locked, file.bits);
    return error == -ECONNRESET ? 0 : error;
}

int phl_file_free(phl_file file)
{
    if (!file.bits)
        return 0;
    int flush_error = flush_before_free(file);
    int error = release_bits(file.bits, KIND_FILE);
    return error < 0 ? error : flush_error;
}

int phl_ready(phl_file file, uint32_t events, phl_outcome *outcome)
{
    if (!outcome)
        return FAIL_NULL("the new outcome");
    Phlwire__Ready ready = PHLWIRE__READY__INIT;
    ready.file = file.bits;
    ready.events = events;
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(file.bits, KIND_FILE, &locked);
    if (error < 0)
        return error;
    return request_outcome(locked, REQUEST(READY, ready, &ready), &ready.outcome, outcome);
}

static int copy_options(phl_job_spec *spec, const phl_job_spec *options)
{
    int error = copy_spec(SIZED_TYPE(phl_job_spec), spec, options);
    if (error == 0 && (spec->kernel.bits || spec->args_size || spec->access_count))
        return FAIL(-EINVAL, "the options of a transfer have a kernel, arguments or accesses");
    return error;
}

/* `access` is NULL for a sync. */
static int transfer(phl_file file, struct transfer_args args, const phl_access *access,
                    const phl_job_spec *options, phl_outcome *outcome)
{
    if (args.offset > INT64_MAX && args.offset != TRANSFER_HERE)
        return FAIL(-EINVAL, "the offset is negative and not PHL_HERE");
    AUTO_UNLOCK phl_connection *locked = NULL;
    phl_job_spec spec = {.size = sizeof spec};
    int error = connection_lock_by_handle(file.bits, KIND_FILE, &locked);
    if (error == 0 && options)
        error = copy_options(&spec, options);
    if (error < 0)
        return error;
    if (!access && locked->version < PROTOCOL_SYNC)
        return FAIL(-EPROTONOSUPPORT, "the daemon is too old to sync a file");
    spec.kernel.bits = file.bits;
    spec.args = &args;
    spec.args_size = sizeof args;
    spec.accesses = access;
    spec.access_count = access != NULL;
    error = submit_to_file(locked, &spec, outcome);
    /* Behind a detached write, a flush would make phl_finish() wait for that. */
    if (error == 0 && access && access->mode == PHL_READ && !(spec.flags & PHL_DETACHED))
        file_flush_note_write(locked, file.bits);
    return error;
}

int phl_file_read(phl_file file, int64_t offset, size_t size, phl_value value,
                  const phl_job_spec *options, phl_outcome *outcome)
{
    struct transfer_args args = {(uint64_t)offset, size == PHL_TO_END ? TRANSFER_TO_END : size, 0};
    phl_access access = phl_overwrite(value);
    return transfer(file, args, &access, options, outcome);
}

int phl_file_read_some(phl_file file, size_t size, phl_value value, const phl_job_spec *options,
                       phl_outcome *outcome)
{
    if (size == 0)
        return FAIL(-EINVAL, "a read of some bytes needs room for at least one");
    struct transfer_args args = {TRANSFER_HERE, size, TRANSFER_SOME};
    phl_access access = phl_overwrite(value);
    return transfer(file, args, &access, options, outcome);
}

int phl_file_write(phl_file file, int64_t offset, phl_value value, const phl_job_spec *options,
                   phl_outcome *outcome)
{
    struct transfer_args args = {.offset = (uint64_t)offset};
    phl_access access = phl_read(value);
    return transfer(file, args, &access, options, outcome);
}

int phl_file_sync(phl_file file, const phl_job_spec *options, phl_outcome *outcome)
{
    return transfer(file, (struct transfer_args){.flags = TRANSFER_SYNC}, NULL, options, outcome);
}
