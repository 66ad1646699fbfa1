/* A graph in Graphviz's language. In SVG, node i has the id "nI", and arrow i "eI". */
#pragma once

#include "client/cli/graph/render/palette.h"

#include <stdio.h>

/* Writes the graph. With `caption`, the picture has a caption and a legend below it. */
void dot_write(FILE *stream, const fold *folded, enum scheme scheme, bool caption);
