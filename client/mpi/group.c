/* Making and destroying a group, its counters, and the transfers that a program asks for itself. */
#include "client/mpi/group.h"

#include "client/mpi/base/collective.h"

enum {
    WINDOW = 4096,
    COPIES = 1024,
};

int group_check(phl_mpi_group *group)
{
    return group ? engine_check(&group->engine) : FAIL(-EINVAL, "the group is NULL");
}

int group_check_rank(const phl_mpi_group *group, int rank)
{
    if (rank < 0 || rank >= group->ranks)
        return FAIL(-EINVAL, "there is no rank %d in a group of %d", rank, group->ranks);
    return 0;
}

int group_break(phl_mpi_group *group, int code)
{
    return engine_break(&group->engine,
                        rank_error_at(group->rank, code, "%s", phl_mpi_last_error()));
}

/* Checks what the ranks need in order to talk at all. These errors cannot be agreed on. */
static int check_mpi(MPI_Comm communicator)
{
    int started, ended, level, between;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended)
        return FAIL(-EINVAL, "MPI is not running: call MPI_Init_thread() first");
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        return FAIL(-ENOTSUP, "MPI must be started by MPI_Init_thread() with MPI_THREAD_MULTIPLE");
    if (communicator == MPI_COMM_NULL)
        return FAIL(-EINVAL, "the communicator is MPI_COMM_NULL");
    MPI_Comm_test_inter(communicator, &between);
    return between ? FAIL(-EINVAL, "a group cannot be made of an intercommunicator") : 0;
}

/*
 * Duplicates the communicator, whose error handler may return errors. It drops the info hints,
 * since one could let messages overtake each other, or rule out MPI_ANY_SOURCE.
 */
static int duplicate(MPI_Comm communicator, MPI_Comm *own)
{
    int code = MPI_Comm_dup_with_info(communicator, MPI_INFO_NULL, own);
    if (code == MPI_SUCCESS) {
        MPI_Comm_set_errhandler(*own, MPI_ERRORS_ARE_FATAL);
        return 0;
    }
    char why[MPI_MAX_ERROR_STRING];
    int size;
    MPI_Error_string(code, why, &size);
    return FAIL(-EIO, "MPI cannot duplicate the communicator: %s", why);
}

static int configure(phl_mpi_group *group, const phl_mpi_group_spec *spec)
{
    if (!group->connection)
        return FAIL(-EINVAL, "the connection is NULL");
    phl_mpi_group_spec known;
    int error = copy_spec(SIZED_TYPE(phl_mpi_group_spec), &known, spec);
    if (error < 0)
        return error;
    if (known.flags)
        return FAIL(-EINVAL, "the group has unknown flags");
    group->window = known.window ? known.window : WINDOW;
    group->copy_limit = known.copies ? known.copies : COPIES;
    return error_forward(
        phl_kernel_find(group->connection, "std.noop", &group->engine.context.noop));
}

void group_destroy(phl_mpi_group *group)
{
    engine_deinit(&group->engine);
    (void)phl_kernel_free(group->engine.context.noop);
    directory_deinit(&group->directory);
    MPI_Comm_free(&group->communicator);
    g_free(group);
}

int phl_mpi_group_new(phl_connection *connection, MPI_Comm communicator,
                      const phl_mpi_group_spec *spec, phl_mpi_group **group)
{
    static const phl_mpi_group_spec defaults = {.size = sizeof defaults};
    int error = check_mpi(communicator);
    if (error < 0)
        return error;
    MPI_Comm own;
    error = duplicate(communicator, &own);
    if (error < 0)
        return error;
    phl_mpi_group *made = g_new0(phl_mpi_group, 1);
    made->connection = connection;
    made->communicator = own;
    MPI_Comm_rank(made->communicator, &made->rank);
    MPI_Comm_size(made->communicator, &made->ranks);
    directory_init(&made->directory, connection, made->ranks);
    backlog_init(&made->backlog, connection, made->rank);

    error = engine_init(&made->engine, connection, made->communicator);
    if (error == 0)
        error = group ? configure(made, spec ? spec : &defaults)
                      : FAIL(-EINVAL, "the pointer for the new group is NULL");
    struct rank_error failure = rank_error_at(made->rank, error, "%s", phl_mpi_last_error());
    (void)collective_agree(made->communicator, 0, &failure);
    if (!failure.code && collective_find_other(made->communicator, made->copy_limit) >=
                             0) /* the directories would differ */
        failure = (struct rank_error){.code = -EINVAL,
                                      .text = "all ranks must give the same limit of copies"};
    if (failure.code || !group) {
        group_destroy(made);
        return rank_error_report(&failure);
    }
    *group = made;
    return 0;
}

int phl_mpi_counters_get(phl_mpi_group *group, phl_mpi_counters *counters)
{
    if (!group || !counters)
        return FAIL(-EINVAL, "the %s NULL", group ? "counters are" : "group is");
    size_t room = counters->size;
    if (sized_check(SIZED_TYPE(phl_mpi_counters), room) < 0)
        return FAIL(-EINVAL, "the phl_mpi_counters %s", sized_why(-EINVAL));
    struct transfer_context *context = &group->engine.context;
    phl_mpi_counters known = {
        .size = MIN(room, sizeof known),
        .values_sent = context->values[true],
        .bytes_sent = context->bytes[true],
        .values_received = context->values[false],
        .bytes_received = context->bytes[false],
        .messages_sent = context->endpoint.sent,
        .copies = group->copies,
    };
    memset(counters, 0, room);
    memcpy(counters, &known, known.size);
    return 0;
}

static int start(phl_mpi_group *group, struct route route, phl_value value, phl_outcome *outcome)
{
    int error = group_check(group);
    if (error == 0)
        error = group_check_rank(group, route.peer);
    if (error < 0)
        return error;
    struct transfer *transfer;
    error = transfer_new(&group->engine.context, route, value, 0, outcome, &transfer);
    if (error == 0)
        engine_add(&group->engine, transfer);
    return error == -ECONNRESET ? group_break(group, error) : error;
}

int phl_mpi_send(phl_mpi_group *group, phl_value value, int to, phl_outcome *outcome)
{
    return start(group, (struct route){CATEGORY_EXPLICIT, true, to}, value, outcome);
}

int phl_mpi_receive(phl_mpi_group *group, phl_value value, int from, phl_outcome *outcome)
{
    return start(group, (struct route){CATEGORY_EXPLICIT, false, from}, value, outcome);
}
