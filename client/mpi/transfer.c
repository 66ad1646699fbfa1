#include "client/mpi/transfer.h"

#include <glib.h>
#include <inttypes.h>

int outcome_duplicate(phl_connection *connection, phl_outcome outcome, phl_outcome *duplicate)
{
    phl_id id;
    int error = phl_outcome_id(outcome, &id);
    return error < 0 ? error : phl_outcome_open(connection, id, duplicate);
}

static int enroll(struct transfer *transfer, phl_value value)
{
    if (transfer->route.sends)
        return fault_pass(phl_acquire(value, PHL_READ, &transfer->buffer, &transfer->grant));
    int error = fault_pass(phl_acquire(value, PHL_OVERWRITE, &transfer->buffer, &transfer->grant));
    if (error == 0)
        error = fault_pass(phl_acquire(value, PHL_WRITE | PHL_OR_CANCEL, &transfer->seal, NULL));
    if (error < 0)
        (void)phl_buffer_release(transfer->buffer);
    return error;
}

int transfer_new(struct station *station, struct route route, phl_value value, phl_outcome *outcome,
                 struct transfer **transfer)
{
    struct transfer *made = g_new(struct transfer, 1);
    *made = (struct transfer){.station = station, .route = route, .watched = outcome != NULL};
    phl_outcome theirs = {0};
    int error = outcome ? phl_external_new(station->connection, &made->outcome) : 0;
    if (error == 0 && outcome)
        error = outcome_duplicate(station->connection, made->outcome, &theirs);
    if (fault_pass(error) == 0)
        error = enroll(made, value);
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
    (void)phl_outcome_free(transfer->grant);
    (void)phl_outcome_free(transfer->outcome);
    g_free(transfer->fault);
    g_free(transfer);
}

static void fail(struct transfer *transfer, struct fault fault)
{
    if (!transfer->fault)
        transfer->fault = g_memdup2(&fault, sizeof fault);
}

static void tell(struct transfer *transfer, enum note_kind kind)
{
    struct note note = {.kind = kind,
                        .lane = transfer->route.lane,
                        .sends = transfer->route.sends,
                        .number = transfer->number,
                        .position = transfer->position};
    if (transfer->fault)
        note.fault = *transfer->fault;
    else
        note.size = transfer->size;
    mail_send(&transfer->station->mailbox, transfer->route.peer, &note);
    transfer->told |= kind != NOTE_QUERY;
}

void transfer_query(struct transfer *transfer)
{
    tell(transfer, NOTE_QUERY);
}

static void settle_done(struct transfer *transfer)
{
    transfer->station->values[transfer->route.sends]++;
    transfer->station->bytes[transfer->route.sends] += transfer->size;
    (void)phl_buffer_release(transfer->buffer);
    if (transfer->watched)
        (void)phl_external_done(transfer->outcome, &transfer->size, sizeof transfer->size);
}

static void settle_failed(struct transfer *transfer, const struct fault *fault)
{
    if (transfer->route.sends)
        (void)phl_buffer_release(transfer->buffer);
    else
        (void)phl_buffer_fail(transfer->buffer, fault->code, fault->text);
    if (transfer->watched && fault->code == -ECANCELED)
        (void)phl_cancel(transfer->outcome);
    else if (transfer->watched && phl_poll(transfer->outcome) == PHL_PENDING)
        (void)phl_external_fail(transfer->outcome, fault->code, fault->text);
}

static void release_seal(struct transfer *transfer)
{
    (void)phl_buffer_release(transfer->seal);
    transfer->seal.bits = 0;
}

static void settle(struct transfer *transfer)
{
    if (!transfer->fault || transfer->fault->code != -ECANCELED)
        release_seal(transfer);
    if (transfer->fault)
        settle_failed(transfer, transfer->fault);
    else
        settle_done(transfer);
    transfer->settled = true;
}

static void notice_cancel(struct transfer *transfer)
{
    if (!transfer->watched || transfer->fault)
        return;
    int rank = transfer->station->rank;
    int state = phl_poll(transfer->outcome);
    if (state == PHL_CANCELED)
        fail(transfer, fault_at(rank, -ECANCELED, "the %s was canceled",
                                transfer->route.sends ? "send" : "receive"));
    else if (state != PHL_PENDING)
        fail(transfer, fault_of(rank, transfer->outcome));
}

/* Whether the buffer has been granted or denied. */
static bool has_turn(struct transfer *transfer)
{
    int state = phl_poll(transfer->grant);
    if (state != PHL_PENDING && state != PHL_DONE)
        fail(transfer, fault_of(transfer->station->rank, transfer->grant));
    return state != PHL_PENDING;
}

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

static bool advance_send(struct transfer *transfer)
{
    if (transfer->settled)
        return false;
    if (!transfer->fault && (transfer->told || !has_turn(transfer)))
        return false;
    void *data;
    size_t size;
    if (!transfer->fault && check(transfer, phl_buffer_map(transfer->buffer, 0, &data, &size)))
        transfer->size = size;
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
    bool fits = !transfer->required || transfer->required == transfer->size;
    int error = fits ? phl_buffer_resize(transfer->buffer, transfer->size, &data) : -EPERM;
    if (error == -EPERM)
        fail(transfer, fault_at(transfer->station->rank, -ERANGE,
                                "rank %d sent %" PRIu64 " bytes to a value of another, fixed size",
                                transfer->route.peer, transfer->size));
    else if (check(transfer, error) && transfer->size)
        move(transfer, data);
}

/* A fault is answered at once, and marks the epoch in its turn. */
static bool advance_receive(struct transfer *transfer)
{
    bool turn = !transfer->settled && (transfer->heard || transfer->fault) && has_turn(transfer);
    if (turn && !transfer->fault)
        make_room(transfer);
    bool answers = transfer->heard && !transfer->told && (turn || transfer->fault);
    if (answers)
        tell(transfer, NOTE_ANSWER);
    if (turn && !transfer->moving)
        settle(transfer);
    void *data;
    if (transfer->settled && transfer->seal.bits &&
        phl_buffer_map(transfer->seal, 0, &data, NULL) != -EAGAIN)
        release_seal(transfer);
    return turn || answers;
}

/* Both */

void transfer_hear(struct transfer *transfer, const struct note *note)
{
    transfer->heard = true;
    if (note->fault.code)
        fail(transfer, note->fault);
    if (transfer->route.sends)
        hear_answer(transfer, note);
    else if (!note->fault.code)
        transfer->size = note->size;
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
