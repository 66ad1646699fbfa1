/*
 * The calls that every rank makes. Each is one step, in which a rank starts its halves of the
 * step's transfers and, if the job runs on this rank, the job.
 *
 * A rank waits for room only between steps, and so only for earlier steps. The earliest unfinished
 * step has therefore been reached by every rank, and nothing holds it up.
 *
 * A mistake that every rank sees is refused before the step begins. A failure after that is this
 * rank's alone, and breaks the group.
 */
#include "client/mpi/group.h"

#include <string.h>

enum call {
    CALL_SHARE = 1,
    CALL_UNSHARE,
    CALL_DROP,
    CALL_SUBMIT,
    CALL_FETCH,
};

/* Adds a word to the hash of the program's calls, by which ranks detect that they differ. */
static void hash_word(phl_mpi_group *group, uint64_t word)
{
    uint64_t hash = (group->position.hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    group->position.hash = hash ^ hash >> 32;
}

static void begin_step(phl_mpi_group *group, enum call call)
{
    backlog_await(&group->backlog, group->window);
    engine_await(&group->engine, CATEGORY_INFERRED, group->window);
    hash_word(group, ++group->position.step);
    hash_word(group, call);
}

static int end_step(phl_mpi_group *group, int result)
{
    group->copies = group->directory.copies[group->rank].length;
    if (result < 0)
        return group_break(group, result);
    engine_reach(&group->engine, group->position);
    return result;
}

static int find(phl_mpi_group *group, phl_value value, struct shared **shared)
{
    int error = group_check(group);
    if (error < 0)
        return error;
    *shared = directory_find(&group->directory, value);
    return *shared ? 0 : FAIL(-ENOENT, "the value is not shared: call phl_mpi_share() first");
}

/* Values */

static int check_share(phl_mpi_group *group, phl_value value, const phl_mpi_share_spec *spec)
{
    size_t size;
    if (spec->flags)
        return FAIL(-EINVAL, "the shared value has unknown flags");
    if (!spec->rows != !spec->row_size || !g_size_checked_mul(&size, spec->rows, spec->row_size))
        return FAIL(-EINVAL, "no tile has %zu rows of %zu bytes", spec->rows, spec->row_size);
    if (spec->type && strnlen(spec->type, PHL_NAME_MAX + 1) > PHL_NAME_MAX)
        return FAIL(-E2BIG, "the type tag is longer than the limit of %d bytes", PHL_NAME_MAX);
    if (!value.bits)
        return FAIL(-ESTALE, "every rank needs a handle for a shared value: use phl_value_new()");
    if (directory_find(&group->directory, value))
        return FAIL(-EEXIST, "the value is shared already");
    return group_check_rank(group, spec->owner);
}

int phl_mpi_share(phl_mpi_group *group, phl_value value, const phl_mpi_share_spec *spec)
{
    phl_mpi_share_spec known;
    int error = group_check(group);
    if (error == 0)
        error = copy_spec(SIZED_TYPE(phl_mpi_share_spec), &known, spec);
    spec = &known;
    if (error == 0)
        error = check_share(group, value, spec);
    if (error != 0)
        return error;
    begin_step(group, CALL_SHARE);
    hash_word(group, (uint64_t)spec->owner);
    hash_word(group, spec->rows);
    hash_word(group, spec->row_size);
    directory_add(&group->directory, value, group->position.step, spec);
    return end_step(group, 0);
}

static int forget(phl_mpi_group *group, phl_value value, enum call call)
{
    struct shared *shared;
    int error = find(group, value, &shared);
    if (error < 0)
        return error;
    begin_step(group, call);
    hash_word(group, shared->id);
    if (call == CALL_UNSHARE)
        directory_remove(&group->directory, shared);
    else
        directory_drop_copies(&group->directory, shared);
    return end_step(group, 0);
}

int phl_mpi_unshare(phl_mpi_group *group, phl_value value)
{
    return forget(group, value, CALL_UNSHARE);
}

int phl_mpi_drop_copies(phl_mpi_group *group, phl_value value)
{
    return forget(group, value, CALL_DROP);
}

/* Transfers */

static int start(phl_mpi_group *group, const struct shared *shared, struct copy *copy)
{
    bool sends = group->rank == shared->owner;
    struct route route = {CATEGORY_INFERRED, sends, sends ? copy->rank : shared->owner};
    struct transfer *transfer;
    int error =
        transfer_new(&group->engine.context, route, sends ? shared->value : copy->value,
                     copy->modifier, copy->modifier && !sends ? &copy->delivery : NULL, &transfer);
    if (error < 0)
        return error;
    transfer->position = group->position;
    transfer->rows = shared->rows;
    transfer->row_size = shared->row_size;
    engine_add(&group->engine, transfer);
    return 0;
}

/* Replaces the handle with that of a tile which covers the whole value, once that has arrived. */
static int wrap_in_tile(phl_mpi_group *group, const struct shared *shared, phl_value *value)
{
    phl_value tile;
    phl_outcome outcome;
    int error = error_forward(phl_value_tile(*value, shared->rows, shared->row_size, shared->rows,
                                             shared->row_size, &tile, 1, &outcome));
    if (error < 0)
        return error;
    (void)phl_value_free(*value);
    *value = tile;
    return backlog_add(&group->backlog, outcome, 0);
}

/* Each copy is a new value, so it waits for no reader of the last, and takes no room until then. */
static int receive(phl_mpi_group *group, const struct shared *shared, struct copy *copy)
{
    phl_value_spec spec = {.size = sizeof spec, .type = shared->type};
    int error = error_forward(phl_value_create(group->connection, &spec, &copy->value));
    if (error >= 0)
        error = start(group, shared, copy);
    return error == 0 && shared->rows ? wrap_in_tile(group, shared, &copy->value) : error;
}

/* The value or its copy. */
struct local {
    phl_value value;
    phl_outcome delivery; /* that its reader must start after, or all zeros */
};

/* Makes sure that `rank` gets the value's current epoch. On that rank it sets *local. */
static int ensure_on_rank(phl_mpi_group *group, struct shared *shared, int rank, uint32_t modifier,
                          struct local *local)
{
    if (rank == shared->owner) {
        *local = (struct local){.value = shared->value};
        return 0;
    }
    int error = 0;
    struct copy *copy = directory_read_copy(&group->directory, shared, rank, modifier);
    if (!copy) {
        copy = directory_add_copy(&group->directory, shared, rank, modifier);
        if (group->rank == shared->owner)
            error = start(group, shared, copy);
        else if (group->rank == rank)
            error = receive(group, shared, copy);
    }
    if (error == 0 && group->rank == shared->owner)
        error = stale_check_note_read(&copy->stale_check, shared->value, group->position.step);
    *local = (struct local){copy->value, copy->delivery};
    return error;
}

/* Jobs */

static bool writes(phl_access access)
{
    return (access.mode & PHL_RIGHT_MASK) != PHL_READ;
}

/* PHL_MAYBE and PHL_OR_CANCEL apply to the same errors, so one copy serves both. */
static uint32_t modifier_of(phl_access access)
{
    if (access.mode & PHL_RECOVER)
        return PHL_RECOVER;
    return access.mode & (PHL_MAYBE | PHL_OR_CANCEL) ? PHL_MAYBE : 0;
}

/* Returns the rank on which the job runs. */
static int place(phl_mpi_group *group, const phl_job_spec *spec)
{
    if (spec->flags & (PHL_DETACHED | PHL_NO_WAIT))
        return FAIL(-EINVAL, "a job of a group cannot have PHL_DETACHED or PHL_NO_WAIT");
    if (spec->access_count && !spec->accesses)
        return FAIL(-EINVAL, "the job's accesses are NULL");
    int rank = 0;
    bool bound = false;
    for (size_t i = 0; i < spec->access_count; i++) {
        const struct shared *shared = directory_find(&group->directory, spec->accesses[i].value);
        bool output = writes(spec->accesses[i]);
        if (!shared)
            return FAIL(-ENOENT,
                        "the value of access %zu is not shared: call phl_mpi_share() first", i);
        if (output && bound && shared->owner != rank)
            return FAIL(-EXDEV, "the job writes values of ranks %d and %d, and can run on only one",
                        rank, shared->owner);
        if (output || i == 0)
            rank = shared->owner;
        bound |= output;
    }
    return rank;
}

static int submit_local(phl_mpi_group *group, const phl_job_spec *spec, phl_outcome *outcome)
{
    phl_outcome job;
    int error = error_forward(DESPITE_SIGNALS(phl_submit(group->connection, spec, &job)));
    if (error == 0)
        error = backlog_add(&group->backlog, job, group->position.step);
    if (error < 0 || !outcome)
        return error;
    return error_forward(outcome_duplicate(group->connection, job, outcome));
}

/*
 * A reader with a modifier would take a transfer's failure for that of the epoch, and run without
 * the data. So the job also starts after those transfers, and fails with them.
 */
static int submit_here(phl_mpi_group *group, const phl_job_spec *spec, const struct local *locals,
                       phl_outcome *outcome)
{
    g_autofree phl_access *accesses =
        g_memdup2(spec->accesses, spec->access_count * sizeof(phl_access));
    g_autoptr(GArray) after = g_array_new(false, false, sizeof(phl_outcome));
    for (size_t i = 0; i < spec->access_count; i++) {
        accesses[i].value = locals[i].value;
        if (locals[i].delivery.bits)
            g_array_append_val(after, locals[i].delivery);
    }
    phl_job_spec local = *spec;
    local.size = sizeof local;
    local.accesses = accesses;
    if (after->len == 0)
        return submit_local(group, &local, outcome);
    if (spec->after_count > UINT16_MAX)
        return FAIL(-E2BIG, "the job's after list leaves no room for its transfers");
    if (spec->after_count && !spec->after)
        return FAIL(-EINVAL, "the job's after list is NULL");
    g_array_prepend_vals(after, spec->after, (guint)spec->after_count);
    local.after = &g_array_index(after, phl_outcome, 0);
    local.after_count = after->len;
    if (spec->after_count == 0)
        local.flags &= ~(uint32_t)PHL_RUN_ANYWAY;
    return submit_local(group, &local, outcome);
}

static struct shared *operand(phl_mpi_group *group, const phl_job_spec *spec, size_t index)
{
    return directory_find(&group->directory, spec->accesses[index].value);
}

static int submit(phl_mpi_group *group, const phl_job_spec *spec, int rank, phl_outcome *outcome)
{
    size_t count = spec->access_count;
    struct local *locals = g_new0(struct local, count);
    int error = 0;
    for (size_t i = 0; error == 0 && i < count; i++)
        error = ensure_on_rank(group, operand(group, spec, i), rank, modifier_of(spec->accesses[i]),
                               &locals[i]);
    if (error == 0 && rank == group->rank)
        error = submit_here(group, spec, locals, outcome);
    g_free(locals);
    for (size_t i = 0; i < count; i++)
        if (writes(spec->accesses[i]))
            directory_drop_copies(&group->directory, operand(group, spec, i));
    directory_trim(&group->directory, rank, group->copy_limit);
    return error < 0 ? error : rank;
}

int phl_mpi_submit(phl_mpi_group *group, const phl_job_spec *spec, phl_outcome *outcome)
{
    if (outcome)
        *outcome = (phl_outcome){0};
    phl_job_spec known;
    int error = group_check(group);
    if (error == 0)
        error = copy_spec(SIZED_TYPE(phl_job_spec), &known, spec);
    if (error != 0)
        return error;
    spec = &known;
    int rank = place(group, spec);
    if (rank < 0)
        return rank;
    begin_step(group, CALL_SUBMIT);
    hash_word(group, spec->args_size);
    for (size_t i = 0; i < spec->access_count; i++) {
        hash_word(group, operand(group, spec, i)->id);
        hash_word(group, spec->accesses[i].mode);
    }
    return end_step(group, submit(group, spec, rank, outcome));
}

/* Fetching */

/* Returns 1 if the value comes to this rank, where *local lasts until the next step. */
static int fetch(phl_mpi_group *group, phl_value value, int to, phl_value *local)
{
    struct shared *shared;
    int error = find(group, value, &shared);
    if (error == 0 && to != PHL_MPI_ALL)
        error = group_check_rank(group, to);
    if (error < 0)
        return error;
    begin_step(group, CALL_FETCH);
    hash_word(group, shared->id);
    hash_word(group, (uint64_t)to);
    bool all = to == PHL_MPI_ALL;
    for (int rank = all ? 0 : to; error == 0 && rank < (all ? group->ranks : to + 1); rank++) {
        struct local placed;
        error = ensure_on_rank(group, shared, rank, 0, &placed);
        if (rank == group->rank)
            *local = placed.value;
        directory_trim(&group->directory, rank, group->copy_limit);
    }
    return end_step(group, error < 0 ? error : all || to == group->rank);
}

/* Waits for a turn to read the value, and returns the error that a reader then gets. */
static int await_turn(phl_value value)
{
    phl_buffer buffer;
    phl_outcome turn;
    int error = error_forward(phl_acquire(value, PHL_READ, &buffer, &turn));
    if (error < 0)
        return error;
    error = error_forward(DESPITE_SIGNALS(phl_wait(turn, PHL_FOREVER)));
    if (error > PHL_DONE)
        error = error_forward(phl_result(turn, NULL, 0));
    (void)phl_outcome_free(turn);
    (void)phl_buffer_release(buffer);
    return error < 0 ? error : 0;
}

/* -EINTR is from a signal only if it is not the code of the value's last writer. */
static int get_despite_signals(phl_value value, void *data, size_t size)
{
    int error;
    while ((error = phl_value_get(value, data, size)) == -EINTR) {
        error = await_turn(value);
        if (error < 0)
            return error;
    }
    return error_forward(error);
}

int phl_mpi_get(phl_mpi_group *group, phl_value value, int rank, void *data, size_t size)
{
    phl_value local = {0};
    int here = fetch(group, value, rank, &local);
    int error = here > 0 ? get_despite_signals(local, data, size) : 0;
    return error < 0 ? error : here;
}

int phl_mpi_acquire(phl_mpi_group *group, phl_value value, int rank, phl_buffer *buffer,
                    phl_outcome *outcome)
{
    if (buffer)
        *buffer = (phl_buffer){0};
    if (outcome)
        *outcome = (phl_outcome){0};
    phl_value local = {0};
    int here = fetch(group, value, rank, &local);
    int error = here > 0 ? error_forward(phl_acquire(local, PHL_READ, buffer, outcome)) : 0;
    return error < 0 ? error : here;
}
