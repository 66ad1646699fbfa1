#include "client/cli/info/queues.h"

#include <errno.h>

struct listing {
    phl_connection *connection;
    queue_visitor *visit;
    void *context;
};

static int visit_value(const phl_value_info *listed, void *context)
{
    const struct listing *listing = context;
    listing->visit(listed->queue, listed->name, -1, listing->context);
    if (listed->part_count == 0)
        return 0;

    phl_value_info *whole;
    int error = phl_value_info_get(listing->connection, listed->name, &whole);
    if (error)
        return error == -ENOENT ? 0 : error;
    for (size_t i = 0; i < whole->part_count; i++)
        listing->visit(whole->part_queues[i], listed->name, (long)i, listing->context);
    phl_value_info_free(whole);
    return 0;
}

int queues_list(phl_connection *connection, queue_visitor *visit, void *context)
{
    return phl_values_list(connection, visit_value, &(struct listing){connection, visit, context});
}
