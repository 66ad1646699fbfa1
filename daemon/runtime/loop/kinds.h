/* The first stage of each kind of loop. */
#pragma once

#include "daemon/runtime/loop/run.h"

run_stage for_begin, map_begin, reduce_begin, filter_begin;
