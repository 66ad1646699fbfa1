#include "daemon/io/event/event_loop.h"

#include <event2/thread.h>

enum {
    /*
     * By default libevent polls no descriptor or timer while any event is active. Workers make one
     * active for each job with a timeout, and could keep that up for ever.
     */
    CALLBACKS_BETWEEN_POLLS = 256,

    /*
     * With the default, coarse and cached clock, a job could time out early. The environment could
     * ask for a list of changes, which is unsafe with the duplicated descriptors that clients send.
     */
    FLAGS =
        EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME | EVENT_BASE_FLAG_IGNORE_ENV,
};

struct event_base *event_loop_new(event_log_cb log)
{
    event_set_log_callback(log);

    struct event_config *config = evthread_use_pthreads() == 0 ? event_config_new() : NULL;
    if (!config)
        return NULL;
    event_config_set_flag(config, FLAGS);
    event_config_set_max_dispatch_interval(config, NULL, CALLBACKS_BETWEEN_POLLS, 0);
    struct event_base *loop = event_base_new_with_config(config);
    event_config_free(config);
    return loop;
}
