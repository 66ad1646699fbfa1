/* Makes libevent's loop with the settings that the daemon and hosts need. */
#pragma once

#include <event2/event.h>

/*
 * Any thread may add events to the loop and make them active. Returns NULL if the loop cannot be
 * made. If `log` is NULL, libevent's warnings go to standard error.
 */
struct event_base *event_loop_new(event_log_cb log);
