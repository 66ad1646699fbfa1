/* Random programs over the whole model. */
#pragma once

#include "tests/oracle/program.h"

/* The same seed gives the same program. It ends by inspecting every value and name. */
void generate(struct program *program, uint32_t seed);
