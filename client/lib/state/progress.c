#include "client/lib/state/progress.h"

static void wake_submitters(phl_connection *connection)
{
    struct wait_queue *queue = &connection->submitters;
    bool is_low = backlog_size(connection) <= connection->high_water / 2;
    while (!TAILQ_EMPTY(queue) && (is_low || TAILQ_FIRST(queue)->key <= connection->finished))
        sleepers_wake_first(&connection->sleepers, queue);
    if (!TAILQ_EMPTY(queue) && !progress_is_awaited(connection, TAILQ_FIRST(queue)->key))
        sleepers_wake_first(&connection->sleepers, queue);
}

static void wake_finishers(phl_connection *connection)
{
    bool is_empty = backlog_size(connection) <= 0;
    if (is_empty && connection->uncounted_calls == 0)
        sleepers_wake_all(&connection->sleepers, &connection->finishers);
    else if (!is_empty && !progress_is_awaited(connection, connection->jobs))
        sleepers_wake_first(&connection->sleepers, &connection->finishers);
}

void progress_wake(phl_connection *connection)
{
    wake_submitters(connection);
    wake_finishers(connection);
}
