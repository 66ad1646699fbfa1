/* For each struct of <phalanstery/inspect.h>, how item_new() makes it from its protobuf message. */
#pragma once

#include "client/lib/inspect/arena.h"

/* What a status is made from. */
struct status_source {
    const Phlwire__Status *wire;
    const char *socket;
};

extern const struct item_type status_item, user_item, limit_item, worker_item, executor_item,
    session_item, plugin_item, kernel_item, job_item, value_item, trace_page_item;
