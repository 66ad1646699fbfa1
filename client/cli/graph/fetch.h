/* Fills a graph's source from the daemon. The functions return an exit code. */
#pragma once

#include "client/cli/graph/model/source.h"
#include "client/cli/trace/recording.h"

/* Fetches the outcomes that the daemon has now. */
int fetch_listing(source *from, phl_connection *connection);

/* Records jobs as they run. If that fails, the source keeps what it had by then. */
int fetch_recording(source *from, phl_connection *connection, struct recording *recording);
