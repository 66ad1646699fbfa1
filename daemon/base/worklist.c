#include "daemon/base/worklist.h"

_Thread_local struct worklist worklist;

OWN_PATH void defer_drain(void)
{
    worklist.running = true;
    while (worklist.first) {
        struct work *work = worklist.first;
        worklist.first = work->next;
        work->run(work);
    }
    worklist.running = false;
}
