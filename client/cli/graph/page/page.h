/* A graph as one HTML page that needs no other file. Both functions return an exit code. */
#pragma once

#include "client/cli/graph/render/palette.h"
#include "client/cli/output/output-file.h"

/* Refuses if Graphviz is missing. */
int page_check(void);

/* Leaves the target alone if Graphviz fails. */
int page_write(struct output_file *file, const fold *folded, enum scheme scheme);
