#include "client/mpi/transfer/transfer.h"

#include <glib.h>
#include <inttypes.h>

int outcome_duplicate(phl_connection *connection, phl_outcome outcome, phl_outcome *duplicate)
{
    phl_id id;
    int error = phl_outcome_id(outcome, &id);
    return error < 0 ? error : phl_outcome_open(connection, id, duplicate);
}

static int acquire(phl_connection *connection, phl_value value, uint32_t mode, phl_buffer *buffer,
                   struct observer *grant)
{
    int error = error_forward(phl_acquire(value, mode, buffer, &grant->outcome));
    return error < 0 ? error : observer_start(grant, connection);
}

static int enroll(struct transfer *transfer, phl_value value, uint32_t modifier)
{
    phl_connection *connection = transfer->context->connection;
    bool sends = transfer->route.sends;
    int error = acquire(connection, value, sends ? PHL_READ | modifier : PHL_OVERWRITE,
                        &transfer->buffer, &transfer->grant);
    if (error == 0 && sends && modifier)
        error = acquire(connection, value, PHL_READ, &transfer->probe, &transfer->probe_grant);
    if (error == 0 && !sends)
        error = error_forward(
            phl_acquire(value, PHL_WRITE | PHL_OR_CANCEL, &transfer->cancel_guard, NULL));
    if (error < 0) {
        (void)phl_buffer_release(transfer->probe);
        (void)phl_buffer_release(transfer->buffer);
    }
    return error;
}

static int make_outcome(struct transfer *transfer, phl_outcome *theirs)
{
    phl_connection *connection = transfer->context->connection;
    int error = phl_external_new(connection, &transfer->external.outcome);
    if (error == 0)
        error = outcome_duplicate(connection, transfer->external.outcome, theirs);
    return error_forward(error) < 0 ? error : observer_start(&transfer->external, connection);
}

int transfer_new(struct transfer_context *context, struct route route, phl_value value,
                 uint32_t modifier, phl_outcome *outcome, struct transfer **transfer)
{
    struct transfer *made = g_new(struct transfer, 1);
    *made = (struct transfer){.context = context, .route = route};
    phl_outcome theirs = {0};
    int error = outcome ? make_outcome(made, &theirs) : 0;
    if (error == 0)
        error = enroll(made, value, modifier);
    if (error < 0) {
        (void)phl_outcome_free(theirs);
        transfer_free(made);
        return error;
    }
    if (outcome)
        *outcome = theirs;
    *transfer = made;
    return 0;
}

void transfer_free(struct transfer *transfer)
{
    observer_deinit(&transfer->grant);
    observer_deinit(&transfer->probe_grant);
    observer_deinit(&transfer->external);
    g_free(transfer->failure);
    g_free(transfer->epoch_error);
    g_free(transfer->unreported);
    g_free(transfer);
}

static void keep_first(struct rank_error **kept, const struct rank_error *failure)
{
    if (!*kept && failure)
        *kept = g_memdup2(failure, sizeof *failure);
}

static void fail(struct transfer *transfer, struct rank_error failure)
{
    keep_first(&transfer->failure, &failure);
}

static void send_control(struct transfer *transfer, enum control_kind kind)
{
    struct control control = {.kind = kind,
                              .category = transfer->route.category,
                              .flags = transfer->route.sends ? CONTROL_SENDS : 0,
                              .number = transfer->number,
                              .position = transfer->position};
    if (transfer->failure) {
        control.failure = *transfer->failure;
    } else if (kind == CONTROL_OFFER) {
        control.size = transfer->size;
        control.rows = transfer->rows_sent;
        control.flags |= (transfer->epoch_error ? CONTROL_EPOCH_ERROR : 0) |
                         (transfer->no_data ? CONTROL_NO_DATA : 0);
        if (transfer->epoch_error)
            control.failure = *transfer->epoch_error;
    } else {
        control.size = transfer->size;
    }
    endpoint_send_control(&transfer->context->endpoint, transfer->route.peer, &control);
    transfer->has_sent |= kind != CONTROL_QUERY;
}

void transfer_query(struct transfer *transfer)
{
    send_control(transfer, CONTROL_QUERY);
}

/* Ending */

/*
 * phl_finish() reports only jobs, so this submits one that ends as the outcome does. The daemon
 * then knows whether the program has seen that error, or has asked for that cancel.
 */
static void report(struct transfer *transfer, phl_outcome outcome, const struct rank_error *failure)
{
    struct transfer_context *context = transfer->context;
    const char *label = transfer->route.sends ? "MPI send" : "MPI receive";
    if (phl_submit(
            context->connection,
            PHL_JOB(context->noop, PHL_AFTER(outcome), PHL_LABEL(label), PHL_FLAGS(PHL_NO_WAIT)),
            NULL) < 0)
        keep_first(&transfer->unreported, failure);
}

/* The error of an inferred transfer without an outcome is left to the readers of the copy. */
static void report_failure(struct transfer *transfer)
{
    phl_outcome *external = &transfer->external.outcome;
    if (!external->bits &&
        (transfer->route.category == CATEGORY_INFERRED || transfer->failure->canceled))
        return;
    if (!external->bits)
        (void)phl_external_new(transfer->context->connection, external);
    report(transfer, *external, transfer->failure);
}

static void complete_outcome(struct transfer *transfer)
{
    const struct observer *external = &transfer->external;
    const struct rank_error *failure = transfer->failure;
    if (!external->outcome.bits || (external->ended.bits && observer_wait(external, 0)))
        return;
    if (!failure)
        (void)phl_external_done(external->outcome, &transfer->size, sizeof transfer->size);
    else if (failure->canceled)
        (void)phl_cancel(external->outcome);
    else
        (void)phl_external_fail(external->outcome, failure->code, failure->text);
}

static void release(phl_buffer *buffer)
{
    (void)phl_buffer_release(*buffer);
    buffer->bits = 0;
}

static void settle(struct transfer *transfer)
{
    if (transfer->failure) {
        report_failure(transfer); /* the buffer still suspends the high-water mark */
    } else if (!transfer->no_data) {
        transfer->context->values[transfer->route.sends]++;
        transfer->context->bytes[transfer->route.sends] += transfer->size;
    }
    const struct rank_error *epoch_error =
        transfer->failure ? transfer->failure : transfer->epoch_error;
    release(&transfer->probe);
    if (!epoch_error || !epoch_error->canceled)
        release(&transfer->cancel_guard);
    if (epoch_error && !transfer->route.sends)
        (void)phl_buffer_fail(transfer->buffer, epoch_error->code, epoch_error->text);
    else
        (void)phl_buffer_release(transfer->buffer);
    complete_outcome(transfer);
    transfer->settled = true;
}

/* Waiting */

static void notice_cancel(struct transfer *transfer)
{
    struct transfer_context *context = transfer->context;
    if (!transfer->external.ended.bits || transfer->failure ||
        !observer_wait(&transfer->external, 0))
        return;
    transfer->failure = observer_error(&transfer->external, context->connection, context->rank);
    if (transfer->failure && transfer->failure->canceled) {
        *transfer->failure = rank_error_at(context->rank, -ECANCELED, "the %s was canceled",
                                           transfer->route.sends ? "send" : "receive");
        transfer->failure->canceled = true;
    }
}

/*
 * Whether a buffer has been granted or denied. A denial goes in *failure. The other rank cannot
 * tell who asked for a cancel, so this rank reports it.
 */
static bool is_decided(struct transfer *transfer, struct observer *grant,
                       struct rank_error **failure)
{
    if (!grant->outcome.bits)
        return true;
    if (!observer_wait(grant, 0))
        return false;
    struct transfer_context *context = transfer->context;
    g_autofree struct rank_error *denial =
        observer_error(grant, context->connection, context->rank);
    if (denial && denial->canceled)
        report(transfer, grant->outcome, denial);
    keep_first(failure, denial);
    observer_deinit(grant);
    return true;
}

static bool buffer_is_decided(struct transfer *transfer)
{
    return is_decided(transfer, &transfer->grant, &transfer->failure);
}

/* Moving */

/* Takes a result of libphalanstery, and returns whether it is good. */
static bool check(struct transfer *transfer, int result)
{
    if (result < 0)
        fail(transfer, rank_error_at(transfer->context->rank, result, "%s", phl_last_error()));
    return result >= 0;
}

static void move(struct transfer *transfer, void *data)
{
    size_t rows, stride;
    if (!check(transfer, phl_buffer_shape(transfer->buffer, &rows, &stride)))
        return;
    transfer->payload = (struct payload){.data = data,
                                         .size = transfer->size,
                                         .row_size = transfer->size / MAX(rows, 1),
                                         .stride = stride};
    streams_add(&transfer->context->streams, transfer->route.peer, transfer->route.sends,
                &transfer->payload);
    transfer->moving = true;
}

static bool advance_data(struct transfer *transfer)
{
    if (!payload_is_done(&transfer->payload))
        return false;
    transfer->moving = false;
    if (!transfer->payload.withheld || transfer->failure)
        settle(transfer);
    else /* no data came, and a second offer or a break will say why */
        transfer->has_received = false;
    return true;
}

/* Sending */

static void describe(struct transfer *transfer)
{
    void *data;
    size_t size, rows;
    if (!check(transfer, phl_buffer_map(transfer->buffer, PHL_FOREVER, &data, &size)) ||
        !check(transfer, phl_buffer_shape(transfer->buffer, &rows, NULL)))
        return;
    transfer->no_data = !data;
    transfer->size = size;
    transfer->rows_sent = rows;
}

static bool has_probed(struct transfer *transfer)
{
    if (!is_decided(transfer, &transfer->probe_grant, &transfer->epoch_error))
        return false;
    release(&transfer->probe);
    return true;
}

static bool advance_send(struct transfer *transfer)
{
    if (transfer->settled)
        return false;
    if (!transfer->failure &&
        (transfer->has_sent || !has_probed(transfer) || !buffer_is_decided(transfer)))
        return false;
    if (!transfer->failure)
        describe(transfer);
    if (!transfer->has_received)
        send_control(transfer, CONTROL_OFFER);
    if (transfer->failure)
        settle(transfer);
    return true;
}

static void handle_answer(struct transfer *transfer, const struct control *answer)
{
    void *data;
    if (answer->size && !transfer->failure &&
        check(transfer, phl_buffer_map(transfer->buffer, 0, &data, NULL)))
        move(transfer, data);
    if (transfer->moving)
        return;
    if (answer->size && !transfer->settled)
        send_control(transfer, CONTROL_OFFER);
    if (answer->size)
        streams_withhold(&transfer->context->streams, transfer->route.peer, answer->size);
    if (!transfer->settled)
        settle(transfer);
}

/* Receiving */

static void make_room(struct transfer *transfer)
{
    void *data = NULL;
    int rank = transfer->context->rank, peer = transfer->route.peer;
    bool fits = !transfer->rows || transfer->rows * transfer->row_size == transfer->size;
    if (fits && transfer->rows && transfer->rows_sent > 1 &&
        transfer->rows_sent != transfer->rows) {
        fail(transfer,
             rank_error_at(rank, -ERANGE,
                           "rank %d has a tile of %" PRIu64 " rows, which was shared with %zu",
                           peer, transfer->rows_sent, transfer->rows));
        return;
    }
    int error = fits ? phl_buffer_resize(transfer->buffer, transfer->size, &data) : -EPERM;
    if (error == -EPERM)
        fail(transfer,
             rank_error_at(rank, -ERANGE,
                           "rank %d sent %" PRIu64 " bytes to a value of another, fixed size", peer,
                           transfer->size));
    else if (check(transfer, error) && transfer->size)
        move(transfer, data);
}

/* An error is answered at once, but marks the epoch only when the buffer has been granted. */
static bool advance_receive(struct transfer *transfer)
{
    bool decided = !transfer->settled && (transfer->has_received || transfer->failure) &&
                   buffer_is_decided(transfer);
    if (decided && !transfer->failure && !transfer->no_data)
        make_room(transfer);
    bool answers = transfer->has_received && !transfer->has_sent && (decided || transfer->failure);
    if (answers)
        send_control(transfer, CONTROL_ANSWER);
    if (decided && !transfer->moving)
        settle(transfer);
    void *data;
    if (transfer->settled && transfer->cancel_guard.bits &&
        phl_buffer_map(transfer->cancel_guard, 0, &data, NULL) != -EAGAIN)
        release(&transfer->cancel_guard);
    return decided || answers;
}

/* Both */

void transfer_handle_control(struct transfer *transfer, const struct control *control)
{
    transfer->has_received = true;
    if (control->failure.code)
        keep_first(control->flags & CONTROL_EPOCH_ERROR ? &transfer->epoch_error
                                                        : &transfer->failure,
                   &control->failure);
    if (transfer->route.sends) {
        handle_answer(transfer, control);
    } else if (!transfer->failure) {
        transfer->size = control->size;
        transfer->rows_sent = control->rows;
        transfer->no_data = control->flags & CONTROL_NO_DATA;
    }
}

bool transfer_advance(struct transfer *transfer)
{
    if (transfer->moving)
        return advance_data(transfer);
    if (!transfer->settled)
        notice_cancel(transfer);
    return transfer->route.sends ? advance_send(transfer) : advance_receive(transfer);
}

void transfer_abandon(struct transfer *transfer, const struct rank_error *failure)
{
    if (transfer->moving || transfer_is_finished(transfer))
        return;
    fail(transfer, *failure);
    transfer->has_sent = transfer->has_received = true;
}
