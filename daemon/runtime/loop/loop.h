/*
 * The kernel behind <phalanstery/parallel.h>. It runs in the daemon and in hosts alike.
 *
 * A loop is a kernel whose step calls loop_step() through the plugin's table. So the plugin holds
 * only the function for one chunk, and this folder uses only the calls that any kernel has. A
 * loop's job goes over its elements in passes (pass.h), with children as helpers. map.c, reduce.c
 * and filter.c say which passes each kind of loop makes.
 */
#pragma once

#include <phalanstery/parallel.h>

/* Runs one step of a loop's job, or of a helper if `loop` is NULL. `flags` are its kernel's. */
phl_step loop_step(phl_job *job, const phl_loop *loop, uint64_t flags);

/* The size of a kernel's state, which is what it declares unless it is a loop or a helper. */
size_t loop_state_size(size_t declared);
