/* Values that come from other values: copies, aliases and partitions. */
#include "client/lib/base/check.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/credit.h"
#include "client/lib/transport/release.h"
#include "client/lib/transport/request.h"

#include <stdlib.h>

static bool is_plain(const phl_connection *connection, uint64_t value)
{
    return handle_at(&connection->handles, value)->flags & HANDLE_PLAIN;
}

/* The copy of a plain value is always one job, so the library can count it without a Reply. */
static int send_copy(phl_connection *connection, const struct record_copy *record)
{
    if (is_plain(connection, record->source)) {
        handle_at(&connection->handles, record->target)->flags |= HANDLE_PLAIN;
        if (credit_covers_handle(connection, record->outcome) &&
            credit_send(connection, record->target, &record->header)) {
            connection->jobs++;
            return 0;
        }
    }
    Phlwire__Transfer transfer = PHLWIRE__TRANSFER__INIT;
    transfer.source = record->source;
    transfer.target = record->target;
    transfer.outcome = record->outcome;
    return request_call(connection, REQUEST(VALUE_COPY, value_copy, &transfer), NULL);
}

int phl_value_copy(phl_value source, phl_value *copy, phl_outcome *outcome)
{
    if (!copy)
        return FAIL_NULL("the copy");
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(source.bits, KIND_VALUE, &locked);
    if (error < 0)
        return error;
    struct record_copy record = {.header = {sizeof record, RECORD_COPY}, .source = source.bits};
    error = handle_new(&locked->handles, KIND_VALUE, &record.target);
    if (error == 0 && outcome)
        error = handle_new(&locked->handles, KIND_OUTCOME, &record.outcome);
    if (error == 0)
        error = send_copy(locked, &record);
    if (error < 0) {
        handle_free(&locked->handles, record.outcome);
        handle_free(&locked->handles, record.target);
        return error;
    }
    copy->bits = record.target;
    if (outcome)
        outcome->bits = record.outcome;
    return 0;
}

int phl_value_assign(phl_value target, phl_value source, phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(target.bits, KIND_VALUE, &locked);
    if (error == 0)
        error = handle_check(&locked->handles, source.bits, KIND_VALUE);
    if (error < 0)
        return error;
    Phlwire__Transfer transfer = PHLWIRE__TRANSFER__INIT;
    transfer.source = source.bits;
    transfer.target = target.bits;
    return request_outcome(locked, REQUEST(VALUE_ASSIGN, value_assign, &transfer),
                           &transfer.outcome, outcome);
}

/* Only the daemon knows the rights and the range of a parent that is not plain. */
static int send_alias(phl_connection *connection, const struct record_alias *record)
{
    if (is_plain(connection, record->parent) && record->size <= SIZE_MAX - record->offset &&
        credit_send(connection, record->alias, &record->header))
        return 0;
    Phlwire__Alias message = PHLWIRE__ALIAS__INIT;
    message.parent = record->parent;
    message.alias = record->alias;
    message.offset = record->offset;
    message.size = record->size;
    message.writable = record->writable != 0;
    return request_call(connection, REQUEST(VALUE_ALIAS, value_alias, &message), NULL);
}

int phl_value_alias(phl_value parent, size_t offset, size_t size, uint32_t right, phl_value *alias)
{
    if (!alias)
        return FAIL_NULL("the alias");
    if (right != PHL_READ && right != PHL_WRITE)
        return FAIL(-EINVAL, "the right of an alias is PHL_READ or PHL_WRITE, not %u", right);
    struct record_alias record = {.header = {sizeof record, RECORD_ALIAS},
                                  .parent = parent.bits,
                                  .offset = offset,
                                  .size = size,
                                  .writable = right == PHL_WRITE};
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(parent.bits, KIND_VALUE, &locked);
    if (error == 0)
        error = handle_new(&locked->handles, KIND_VALUE, &record.alias);
    if (error < 0)
        return error;
    error = send_alias(locked, &record);
    if (error < 0)
        handle_free(&locked->handles, record.alias);
    else
        alias->bits = record.alias;
    return error;
}

static int lock_to_partition(phl_value whole, const phl_value *parts, size_t count,
                             phl_connection **locked)
{
    int error = connection_lock_by_handle(whole.bits, KIND_VALUE, locked);
    if (error < 0)
        return error;
    if (count == 0)
        return FAIL(-EINVAL, "a partition needs at least one part");
    return check_array(parts, count, (*locked)->limits.parts, "parts");
}

/* Adds the handles of the parts to the message, and sends it. */
static int partition(phl_connection *connection, Phlwire__Partition *message, phl_value *parts,
                     size_t count, phl_outcome *outcome)
{
    message->n_parts = count;
    message->parts = calloc(count, sizeof *message->parts);
    if (!message->parts)
        return FAIL_MEMORY();
    int error = 0;
    for (size_t i = 0; error == 0 && i < count; i++)
        error = handle_new(&connection->handles, KIND_VALUE, &message->parts[i]);
    if (error == 0)
        error = request_outcome(connection, REQUEST(VALUE_PARTITION, value_partition, message),
                                &message->outcome, outcome);
    for (size_t i = 0; i < count; i++) {
        if (error < 0)
            handle_free(&connection->handles, message->parts[i]);
        else
            parts[i].bits = message->parts[i];
    }
    free(message->parts);
    return error;
}

int phl_value_split(phl_value whole, const phl_range *ranges, size_t count, phl_value *parts,
                    phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = lock_to_partition(whole, parts, count, &locked);
    if (error < 0)
        return error;
    if (!ranges)
        return FAIL_NULL("the ranges");
    Phlwire__Partition message = PHLWIRE__PARTITION__INIT;
    message.whole = whole.bits;
    message.n_offsets = message.n_sizes = count;
    message.offsets = calloc(count, 2 * sizeof(uint64_t));
    if (!message.offsets)
        return FAIL_MEMORY();
    message.sizes = message.offsets + count;
    for (size_t i = 0; i < count; i++) {
        message.offsets[i] = ranges[i].offset;
        message.sizes[i] = ranges[i].size;
    }
    error = partition(locked, &message, parts, count, outcome);
    free(message.offsets);
    return error;
}

int phl_value_tile(phl_value whole, size_t rows, size_t row_size, size_t tile_rows,
                   size_t tile_row_size, phl_value *parts, size_t count, phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = lock_to_partition(whole, parts, count, &locked);
    if (error < 0)
        return error;
    Phlwire__Partition message = PHLWIRE__PARTITION__INIT;
    message.whole = whole.bits;
    message.rows = rows;
    message.row_size = row_size;
    message.tile_rows = tile_rows;
    message.tile_row_size = tile_row_size;
    return partition(locked, &message, parts, count, outcome);
}

int phl_value_merge(phl_value whole, phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(whole.bits, KIND_VALUE, &locked);
    if (error < 0)
        return error;
    Phlwire__Merge merge = PHLWIRE__MERGE__INIT;
    merge.whole = whole.bits;
    return request_outcome(locked, REQUEST(VALUE_MERGE, value_merge, &merge), &merge.outcome,
                           outcome);
}

int phl_value_free(phl_value value)
{
    return release_bits(value.bits, KIND_VALUE);
}
