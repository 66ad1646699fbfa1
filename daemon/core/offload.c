#include "daemon/core/offload.h"

_Thread_local struct offloader *offloader;
