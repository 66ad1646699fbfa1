/* Fills a source from the daemon. */
#pragma once

#include "client/cli/graph/model/source.h"
#include "client/cli/trace/recording.h"

/* These return an exit code. A recording that fails keeps what it had by then. */
int fetch_listing(source *from, phl_connection *connection);
int fetch_recording(source *from, phl_connection *connection, struct recording *recording);
