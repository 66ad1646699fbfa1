#include "client/mpi/transfer/exchange.h"

#include <inttypes.h>

static size_t route_count(const struct exchange *exchange)
{
    return (size_t)exchange->ranks * LANES * 2;
}

static size_t route_index(struct route route)
{
    return ((size_t)route.peer * LANES + route.lane) * 2 + route.sends;
}

static uint64_t key_of(const struct exchange *exchange, struct route route, uint64_t number)
{
    return number * route_count(exchange) + route_index(route);
}

void exchange_init(struct exchange *exchange, struct station *station, int ranks)
{
    *exchange = (struct exchange){.station = station, .ranks = ranks};
    exchange->counts = g_new0(uint64_t, route_count(exchange));
    TAILQ_INIT(&exchange->active);
    exchange->by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
    exchange->early = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
}

void exchange_deinit(struct exchange *exchange)
{
    g_hash_table_destroy(exchange->early);
    g_hash_table_destroy(exchange->by_key);
    g_free(exchange->counts);
}

void exchange_break(struct exchange *exchange, const struct fault *fault)
{
    if (exchange->broken.code)
        return;
    exchange->broken = *fault;
    struct note note = {.kind = NOTE_BREAK, .fault = *fault};
    for (int rank = 0; rank < exchange->ranks; rank++)
        if (rank != exchange->station->rank)
            mail_send(&exchange->station->mailbox, rank, &note);
}

static void diverge(struct exchange *exchange, int peer, const struct note *note)
{
    struct fault fault =
        fault_at(exchange->station->rank, -EPROTO,
                 "its program is not the same as that of rank %d, in call %" PRIu64 " or before",
                 peer, note->position.step);
    exchange_break(exchange, &fault);
}

static void deliver(struct exchange *exchange, struct transfer *transfer, const struct note *note)
{
    if (note->lane == LANE_INFERRED && note->position.print != transfer->position.print)
        diverge(exchange, transfer->route.peer, note);
    if (exchange->broken.code)
        transfer_abandon(transfer, &exchange->broken);
    if (note->kind != NOTE_QUERY)
        transfer_hear(transfer, note);
}

void exchange_add(struct exchange *exchange, struct transfer *transfer)
{
    transfer->number = exchange->counts[route_index(transfer->route)]++;
    transfer->key = key_of(exchange, transfer->route, transfer->number);
    TAILQ_INSERT_TAIL(&exchange->active, transfer, link);
    g_hash_table_insert(exchange->by_key, &transfer->key, transfer);
    const struct note *offer = g_hash_table_lookup(exchange->early, &transfer->key);
    if (offer) {
        deliver(exchange, transfer, offer);
        g_hash_table_remove(exchange->early, &transfer->key);
    }
}

/* The other half of a transfer that has not been submitted here. */
static void answer_query(struct exchange *exchange, struct route route, const struct note *query)
{
    bool closed = exchange->finishing && exchange->position.round == query->position.round;
    if (route.lane == LANE_INFERRED) {
        if (closed || exchange->position.step >= query->position.step)
            diverge(exchange, route.peer, query);
    } else if (closed) {
        struct fault fault = fault_at(exchange->station->rank, -EPROTO,
                                      "it finishes without the %s that rank %d waits for",
                                      route.sends ? "send" : "receive", route.peer);
        exchange_break(exchange, &fault);
    }
}

static void read_note(struct exchange *exchange, int from, const struct note *note)
{
    if (note->kind == NOTE_BREAK) {
        if (!exchange->broken.code)
            exchange->broken = note->fault;
        return;
    }
    struct route route = {note->lane, !(note->flags & NOTE_SENDS), from};
    uint64_t key = key_of(exchange, route, note->number);
    struct transfer *transfer = g_hash_table_lookup(exchange->by_key, &key);
    bool ahead = note->number >= exchange->counts[route_index(route)];
    if (transfer)
        deliver(exchange, transfer, note);
    else if (note->kind == NOTE_ANSWER && note->size) /* the send was abandoned */
        streams_withhold(&exchange->station->streams, from, note->size);
    else if (note->kind == NOTE_OFFER && ahead)
        g_hash_table_insert(exchange->early, g_memdup2(&key, sizeof key),
                            g_memdup2(note, sizeof *note));
    else if (note->kind == NOTE_QUERY && ahead)
        answer_query(exchange, route, note);
}

bool exchange_advance(struct exchange *exchange, struct transfer_list *over)
{
    bool moved = false;
    int from;
    struct note note;
    while (mail_receive(&exchange->station->mailbox, &from, &note)) {
        read_note(exchange, from, &note);
        moved |= note.kind != NOTE_QUERY;
    }
    moved |= streams_advance(&exchange->station->streams);
    for (struct transfer *next, *transfer = TAILQ_FIRST(&exchange->active); transfer;
         transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        if (exchange->broken.code)
            transfer_abandon(transfer, &exchange->broken);
        moved |= transfer_advance(transfer);
        if (transfer_is_over(transfer)) {
            if (transfer->unreported)
                exchange_break(exchange, transfer->unreported);
            g_hash_table_remove(exchange->by_key, &transfer->key);
            TAILQ_REMOVE(&exchange->active, transfer, link);
            TAILQ_INSERT_TAIL(over, transfer, link);
        }
    }
    return moved;
}

/* If programs differ, the oldest inferred transfer of some rank shows it. */
void exchange_query(struct exchange *exchange)
{
    bool asked = false;
    struct transfer *transfer;
    TAILQ_FOREACH (transfer, &exchange->active, link) {
        bool inferred = transfer->route.lane == LANE_INFERRED;
        if (transfer->heard || (inferred && asked))
            continue;
        transfer_query(transfer);
        asked |= inferred;
    }
}
