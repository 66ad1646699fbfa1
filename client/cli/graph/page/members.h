/* Lists every vertex and edge of a graph, so that the page can search and show what is folded. */
#pragma once

#include "client/cli/graph/model/fold.h"

#include <stdio.h>

/* Writes the JSON that data.js describes. It takes a few dozen bytes for each job. */
void members_write(FILE *stream, const fold *folded);
