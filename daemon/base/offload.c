#include "daemon/base/offload.h"

_Thread_local struct offloader *offloader;
