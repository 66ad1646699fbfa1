/* What both test programs of loops use. */
#pragma once

#include "tests/parallel/loops.h"
#include "tests/system/shorthand.h"

#include <phalanstery/parallel.h>

/* Loads loops.c or cxx.cc. */
void load(const char *plugin);

/* LOOP("hash", IN_OUT(x, y)) submits a kernel of loops.c. */
#define LOOP(name, ...) submit(PHL_JOB(kernel_named("loops." name), __VA_ARGS__))
#define IN_OUT(in, out) PHL_ACCESS(phl_read(in), phl_overwrite(out))
#define IN_OUT_AND(in, out, more) PHL_ACCESS(phl_read(in), phl_overwrite(out), phl_read(more))
