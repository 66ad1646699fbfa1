/* A graph as the JSON that phalanstery-graph(1) describes. */
#pragma once

#include "client/cli/graph/model/fold.h"

#include <stdio.h>

/* It writes a node or an edge at a time, so a large document is never in memory. */
void graph_json_write(FILE *stream, const fold *folded);
