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
                   struct peek *grant)
{
    int error = fault_pass(phl_acquire(value, mode, buffer, &grant->outcome));
    return error < 0 ? error : peek_start(grant, connection);
}

static int enroll(struct transfer *transfer, phl_value value, uint32_t modifier)
{
    phl_connection *connection = transfer->station->connection;
    bool sends = transfer->route.sends;
    int error = acquire(connection, value, sends ? PHL_READ | modifier : PHL_OVERWRITE,
                        &transfer->buffer, &transfer->grant);
    if (error == 0 && sends && modifier)
        error = acquire(connection, value, PHL_READ, &transfer->probe, &transfer->probe_grant);
    if (error == 0 && !sends)
        error = fault_pass(phl_acquire(value, PHL_WRITE | PHL_OR_CANCEL, &transfer->seal, NULL));
    if (error < 0) {
        (void)phl_buffer_release(transfer->probe);
        (void)phl_buffer_release(transfer->buffer);
    }
    return error;
}

static int make_outcome(struct transfer *transfer, phl_outcome *theirs)
{
    phl_connection *connection = transfer->station->connection;
    int error = phl_external_new(connection, &transfer->external.outcome);
    if (error == 0)
        error = outcome_duplicate(connection, transfer->external.outcome, theirs);
    return fault_pass(error) < 0 ? error : peek_start(&transfer->external, connection);
}

int transfer_new(struct station *station, struct route route, phl_value value, uint32_t modifier,
                 phl_outcome *outcome, struct transfer **transfer)
{
    struct transfer *made = g_new(struct transfer, 1);
    *made = (struct transfer){.station = station, .route = route};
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
    peek_deinit(&transfer->grant);
    peek_deinit(&transfer->probe_grant);
    peek_deinit(&transfer->external);
    g_free(transfer->fault);
    g_free(transfer->mark);
    g_free(transfer->unreported);
    g_free(transfer);
}

static void keep_first(struct fault **kept, const struct fault *fault)
{
    if (!*kept && fault)
        *kept = g_memdup2(fault, sizeof *fault);
}

static void fail(struct transfer *transfer, struct fault fault)
{
    keep_first(&transfer->fault, &fault);
}

static void tell(struct transfer *transfer, enum note_kind kind)
{
    struct note note = {.kind = kind,
                        .lane = transfer->route.lane,
                        .flags = transfer->route.sends ? NOTE_SENDS : 0,
                        .number = transfer->number,
                        .position = transfer->position};
    if (transfer->fault) {
        note.fault = *transfer->fault;
    } else if (kind == NOTE_OFFER) {
        note.size = transfer->size;
        note.rows = transfer->rows_sent;
        note.flags |= (transfer->mark ? NOTE_MARKED : 0) | (transfer->no_data ? NOTE_NO_DATA : 0);
        if (transfer->mark)
            note.fault = *transfer->mark;
    } else {
        note.size = transfer->size;
    }
    mail_send(&transfer->station->mailbox, transfer->route.peer, &note);
    transfer->told |= kind != NOTE_QUERY;
}

void transfer_query(struct transfer *transfer)
{
    tell(transfer, NOTE_QUERY);
}

/* Ending */

/*
 * phl_finish() reports only jobs, so this submits one that ends as the outcome does. The daemon
 * then knows whether the program has seen that error, or has asked for that cancel.
 */
static void report(struct transfer *transfer, phl_outcome outcome, const struct fault *fault)
{
    struct station *station = transfer->station;
    const char *label = transfer->route.sends ? "MPI send" : "MPI receive";
    if (phl_submit(
            station->connection,
            PHL_JOB(station->noop, PHL_AFTER(outcome), PHL_LABEL(label), PHL_FLAGS(PHL_NO_WAIT)),
            NULL) < 0)
        keep_first(&transfer->unreported, fault);
}

/* The error of an inferred transfer without an outcome is left to the readers of the copy. */
static void report_failure(struct transfer *transfer)
{
    phl_outcome *external = &transfer->external.outcome;
    if (!external->bits && (transfer->route.lane == LANE_INFERRED || transfer->fault->canceled))
        return;
    if (!external->bits)
        (void)phl_external_new(transfer->station->connection, external);
    report(transfer, *external, transfer->fault);
}

static void complete_outcome(struct transfer *transfer)
{
    const struct peek *external = &transfer->external;
    const struct fault *fault = transfer->fault;
    if (!external->outcome.bits || (external->ended.bits && peek_wait(external, 0)))
        return;
    if (!fault)
        (void)phl_external_done(external->outcome, &transfer->size, sizeof transfer->size);
    else if (fault->canceled)
        (void)phl_cancel(external->outcome);
    else
        (void)phl_external_fail(external->outcome, fault->code, fault->text);
}

static void release(phl_buffer *buffer)
{
    (void)phl_buffer_release(*buffer);
    buffer->bits = 0;
}

static void settle(struct transfer *transfer)
{
    if (transfer->fault) {
        report_failure(transfer); /* while the buffer lifts the high-water mark */
    } else if (!transfer->no_data) {
        transfer->station->values[transfer->route.sends]++;
        transfer->station->bytes[transfer->route.sends] += transfer->size;
    }
    const struct fault *mark = transfer->fault ? transfer->fault : transfer->mark;
    release(&transfer->probe);
    if (!mark || !mark->canceled)
        release(&transfer->seal);
    if (mark && !transfer->route.sends)
        (void)phl_buffer_fail(transfer->buffer, mark->code, mark->text);
    else
        (void)phl_buffer_release(transfer->buffer);
    complete_outcome(transfer);
    transfer->settled = true;
}

/* Waiting */

static void notice_cancel(struct transfer *transfer)
{
    struct station *station = transfer->station;
    if (!transfer->external.ended.bits || transfer->fault || !peek_wait(&transfer->external, 0))
        return;
    transfer->fault = peek_fault(&transfer->external, station->connection, station->rank);
    if (transfer->fault && transfer->fault->canceled) {
        *transfer->fault = fault_at(station->rank, -ECANCELED, "the %s was canceled",
                                    transfer->route.sends ? "send" : "receive");
        transfer->fault->canceled = true;
    }
}

/*
 * Whether a buffer has been granted, or denied with *fault. The other rank cannot tell who asked
 * for a cancel, so this one reports it.
 */
static bool is_decided(struct transfer *transfer, struct peek *grant, struct fault **fault)
{
    if (!grant->outcome.bits)
        return true;
    if (!peek_wait(grant, 0))
        return false;
    struct station *station = transfer->station;
    g_autofree struct fault *denial = peek_fault(grant, station->connection, station->rank);
    if (denial && denial->canceled)
        report(transfer, grant->outcome, denial);
    keep_first(fault, denial);
    peek_deinit(grant);
    return true;
}

static bool has_turn(struct transfer *transfer)
{
    return is_decided(transfer, &transfer->grant, &transfer->fault);
}

/* Moving */

/* Takes a result of libphalanstery, and returns whether it is good. */
static bool check(struct transfer *transfer, int result)
{
    if (result < 0)
        fail(transfer, fault_at(transfer->station->rank, result, "%s", phl_last_error()));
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
    streams_add(&transfer->station->streams, transfer->route.peer, transfer->route.sends,
                &transfer->payload);
    transfer->moving = true;
}

static bool advance_data(struct transfer *transfer)
{
    if (!payload_is_done(&transfer->payload))
        return false;
    transfer->moving = false;
    if (!transfer->payload.withheld || transfer->fault)
        settle(transfer);
    else /* no data came, and a second offer or a break will say why */
        transfer->heard = false;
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
    if (!is_decided(transfer, &transfer->probe_grant, &transfer->mark))
        return false;
    release(&transfer->probe);
    return true;
}

static bool advance_send(struct transfer *transfer)
{
    if (transfer->settled)
        return false;
    if (!transfer->fault && (transfer->told || !has_probed(transfer) || !has_turn(transfer)))
        return false;
    if (!transfer->fault)
        describe(transfer);
    if (!transfer->heard)
        tell(transfer, NOTE_OFFER);
    if (transfer->fault)
        settle(transfer);
    return true;
}

static void hear_answer(struct transfer *transfer, const struct note *answer)
{
    void *data;
    if (answer->size && !transfer->fault &&
        check(transfer, phl_buffer_map(transfer->buffer, 0, &data, NULL)))
        move(transfer, data);
    if (transfer->moving)
        return;
    if (answer->size && !transfer->settled)
        tell(transfer, NOTE_OFFER);
    if (answer->size)
        streams_withhold(&transfer->station->streams, transfer->route.peer, answer->size);
    if (!transfer->settled)
        settle(transfer);
}

/* Receiving */

static void make_room(struct transfer *transfer)
{
    void *data = NULL;
    int rank = transfer->station->rank, peer = transfer->route.peer;
    bool fits = !transfer->rows || transfer->rows * transfer->row_size == transfer->size;
    if (fits && transfer->rows && transfer->rows_sent > 1 &&
        transfer->rows_sent != transfer->rows) {
        fail(transfer, fault_at(rank, -ERANGE,
                                "rank %d has a tile of %" PRIu64 " rows, which was shared with %zu",
                                peer, transfer->rows_sent, transfer->rows));
        return;
    }
    int error = fits ? phl_buffer_resize(transfer->buffer, transfer->size, &data) : -EPERM;
    if (error == -EPERM)
        fail(transfer, fault_at(rank, -ERANGE,
                                "rank %d sent %" PRIu64 " bytes to a value of another, fixed size",
                                peer, transfer->size));
    else if (check(transfer, error) && transfer->size)
        move(transfer, data);
}

/* A fault is answered at once, and marks the epoch in its turn. */
static bool advance_receive(struct transfer *transfer)
{
    bool turn = !transfer->settled && (transfer->heard || transfer->fault) && has_turn(transfer);
    if (turn && !transfer->fault && !transfer->no_data)
        make_room(transfer);
    bool answers = transfer->heard && !transfer->told && (turn || transfer->fault);
    if (answers)
        tell(transfer, NOTE_ANSWER);
    if (turn && !transfer->moving)
        settle(transfer);
    void *data;
    if (transfer->settled && transfer->seal.bits &&
        phl_buffer_map(transfer->seal, 0, &data, NULL) != -EAGAIN)
        release(&transfer->seal);
    return turn || answers;
}

/* Both */

void transfer_hear(struct transfer *transfer, const struct note *note)
{
    transfer->heard = true;
    if (note->fault.code)
        keep_first(note->flags & NOTE_MARKED ? &transfer->mark : &transfer->fault, &note->fault);
    if (transfer->route.sends) {
        hear_answer(transfer, note);
    } else if (!transfer->fault) {
        transfer->size = note->size;
        transfer->rows_sent = note->rows;
        transfer->no_data = note->flags & NOTE_NO_DATA;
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

void transfer_abandon(struct transfer *transfer, const struct fault *fault)
{
    if (transfer->moving || transfer_is_over(transfer))
        return;
    fail(transfer, *fault);
    transfer->told = transfer->heard = true;
}
