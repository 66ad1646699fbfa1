/* The sequential interpreter of docs/model.md. It shares no code with the daemon or the library. */
#pragma once

#include "tests/oracle/inquiry.h"

/*
 * Whether the model permits the trace. If so it adds to `coverage`. If not, `difference` tells
 * where the explanation that came furthest broke down.
 */
bool interpret(const struct program *program, const struct trace *trace, struct coverage *coverage,
               char difference[DIFFERENCE_SIZE]);
