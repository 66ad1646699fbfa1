/* Pausing all jobs between their steps, and resuming them. */
#pragma once

#include "daemon/runtime/job/lifecycle.h"

/* Both return whether that is a change. */
bool pause_begin(void);
bool pause_end(void);
