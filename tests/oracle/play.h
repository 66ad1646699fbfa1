/* The interpreter's kernel. It runs each child to its end at the moment of the spawn. */
#pragma once

#include "tests/oracle/task.h"

/* `task` has the accesses, the dependencies and the cancel of the job that runs `script`. */
struct ending play_job(struct task *task, const struct script *script);
