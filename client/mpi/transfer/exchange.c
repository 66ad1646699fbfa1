#include "client/mpi/transfer/exchange.h"

#include <inttypes.h>

static size_t route_count(const struct exchange *exchange)
{
    return (size_t)exchange->ranks * CATEGORIES * 2;
}

static size_t route_index(struct route route)
{
    return ((size_t)route.peer * CATEGORIES + route.category) * 2 + route.sends;
}

static uint64_t key_of(const struct exchange *exchange, struct route route, uint64_t number)
{
    return number * route_count(exchange) + route_index(route);
}

void exchange_init(struct exchange *exchange, struct transfer_context *context, int ranks)
{
    *exchange = (struct exchange){.context = context, .ranks = ranks};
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

void exchange_break(struct exchange *exchange, const struct rank_error *failure)
{
    if (exchange->broken.code)
        return;
    exchange->broken = *failure;
    struct control control = {.kind = CONTROL_BREAK, .failure = *failure};
    for (int rank = 0; rank < exchange->ranks; rank++)
        if (rank != exchange->context->rank)
            endpoint_send_control(&exchange->context->endpoint, rank, &control);
}

static void diverge(struct exchange *exchange, int peer, const struct control *control)
{
    struct rank_error failure = rank_error_at(
        exchange->context->rank, -EPROTO,
        "its program is not the same as that of rank %d, in call %" PRIu64 " or before", peer,
        control->position.step);
    exchange_break(exchange, &failure);
}

static void deliver(struct exchange *exchange, struct transfer *transfer,
                    const struct control *control)
{
    if (control->category == CATEGORY_INFERRED && control->position.hash != transfer->position.hash)
        diverge(exchange, transfer->route.peer, control);
    if (exchange->broken.code)
        transfer_abandon(transfer, &exchange->broken);
    if (control->kind != CONTROL_QUERY)
        transfer_handle_control(transfer, control);
}

void exchange_add(struct exchange *exchange, struct transfer *transfer)
{
    transfer->number = exchange->counts[route_index(transfer->route)]++;
    transfer->key = key_of(exchange, transfer->route, transfer->number);
    TAILQ_INSERT_TAIL(&exchange->active, transfer, link);
    g_hash_table_insert(exchange->by_key, &transfer->key, transfer);
    const struct control *offer = g_hash_table_lookup(exchange->early, &transfer->key);
    if (offer) {
        deliver(exchange, transfer, offer);
        g_hash_table_remove(exchange->early, &transfer->key);
    }
}

/*
 * Handles a query about a transfer that has not been submitted here. If it never will be, this
 * breaks the group.
 */
static void answer_query(struct exchange *exchange, struct route route, const struct control *query)
{
    bool closed = exchange->finishing && exchange->position.round == query->position.round;
    if (route.category == CATEGORY_INFERRED) {
        if (closed || exchange->position.step >= query->position.step)
            diverge(exchange, route.peer, query);
    } else if (closed) {
        struct rank_error failure = rank_error_at(
            exchange->context->rank, -EPROTO, "it finishes without the %s that rank %d waits for",
            route.sends ? "send" : "receive", route.peer);
        exchange_break(exchange, &failure);
    }
}

static void handle_control(struct exchange *exchange, int from, const struct control *control)
{
    if (control->kind == CONTROL_BREAK) {
        if (!exchange->broken.code)
            exchange->broken = control->failure;
        return;
    }
    struct route route = {control->category, !(control->flags & CONTROL_SENDS), from};
    uint64_t key = key_of(exchange, route, control->number);
    struct transfer *transfer = g_hash_table_lookup(exchange->by_key, &key);
    bool ahead = control->number >= exchange->counts[route_index(route)];
    if (transfer)
        deliver(exchange, transfer, control);
    else if (control->kind == CONTROL_ANSWER && control->size) /* the send was abandoned */
        streams_withhold(&exchange->context->streams, from, control->size);
    else if (control->kind == CONTROL_OFFER && ahead)
        g_hash_table_insert(exchange->early, g_memdup2(&key, sizeof key),
                            g_memdup2(control, sizeof *control));
    else if (control->kind == CONTROL_QUERY && ahead)
        answer_query(exchange, route, control);
}

bool exchange_advance(struct exchange *exchange, struct transfer_list *finished)
{
    bool moved = false;
    int from;
    struct control control;
    while (endpoint_receive_control(&exchange->context->endpoint, &from, &control)) {
        handle_control(exchange, from, &control);
        moved |= control.kind != CONTROL_QUERY;
    }
    moved |= streams_advance(&exchange->context->streams);
    for (struct transfer *next, *transfer = TAILQ_FIRST(&exchange->active); transfer;
         transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        if (exchange->broken.code)
            transfer_abandon(transfer, &exchange->broken);
        moved |= transfer_advance(transfer);
        if (transfer_is_finished(transfer)) {
            if (transfer->unreported)
                exchange_break(exchange, transfer->unreported);
            g_hash_table_remove(exchange->by_key, &transfer->key);
            TAILQ_REMOVE(&exchange->active, transfer, link);
            TAILQ_INSERT_TAIL(finished, transfer, link);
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
        bool inferred = transfer->route.category == CATEGORY_INFERRED;
        if (transfer->has_received || (inferred && asked))
            continue;
        transfer_query(transfer);
        asked |= inferred;
    }
}
