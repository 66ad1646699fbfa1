#include "daemon/runtime/job/inbox.h"

static _Atomic uint32_t none;

struct inbox inbox = {.unread = &none};
