/* Runs a program on a real daemon, through the public API alone. */
#pragma once

#include "tests/oracle/rig.h"
#include "tests/oracle/trace.h"

/*
 * Fills the trace, frees all that the program made, and waits until the daemon's counts of values
 * and bytes are what they were. If it cannot, it returns false and says why in `trouble`.
 */
bool run(const struct rig *rig, enum transport transport, const struct program *program,
         struct trace *trace, char trouble[TEXT_SIZE]);
