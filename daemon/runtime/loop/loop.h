/* The kernel behind <phalanstery/parallel.h>. It runs in the daemon and in hosts alike. */
#pragma once

#include <phalanstery/parallel.h>

/* One step of a loop's job, or of a helper if `loop` is NULL. `flags` are those of its kernel. */
phl_step loop_step(phl_job *job, const phl_loop *loop, uint64_t flags);

/* The size of a kernel's state, which is what it declares unless it is a loop or a helper. */
size_t loop_state_size(size_t declared);
