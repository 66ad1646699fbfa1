/* Writes a graph as one HTML page that needs no other file. The functions return an exit code. */
#pragma once

#include "client/cli/graph/render/palette.h"
#include "client/cli/output/output-file.h"

/* Fails if Graphviz is missing. */
int page_check(void);

/*
 * Lays the graph out with Graphviz and writes the page. If Graphviz fails, the file stays as it
 * was.
 */
int page_write(struct output_file *file, const fold *folded, enum scheme scheme);
