/* The edges that follow from what the daemon says about each outcome. */
#pragma once

#include "client/cli/graph/model/model.h"

/* Fills graph->edges. A link to an outcome that is gone gives no edge. */
void links_find(model *graph);
