/*
 * Pausing all jobs between their steps, and resuming them. In a pause, a worker parks each job that
 * it was about to step. So a cancel works as in any other wait, and the schedulers know nothing of
 * pauses.
 */
#pragma once

#include "daemon/runtime/job/lifecycle.h"

/* Each returns false if it changes nothing. */
bool pause_begin(void);
bool pause_end(void);
