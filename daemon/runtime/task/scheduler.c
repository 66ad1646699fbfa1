#include "daemon/runtime/task/scheduler.h"

struct scheduler *schedulers[SCHEDULERS + 1];
