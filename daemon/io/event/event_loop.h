/* The event loop, as the daemon needs it. */
#pragma once

#include <event2/event.h>

/*
 * Any thread may add its events and make them active. Returns NULL if it cannot be made. Without
 * `log`, libevent's warnings go to standard error.
 */
struct event_base *event_loop_new(event_log_cb log);
