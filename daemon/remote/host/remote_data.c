#include "daemon/remote/host/remote_data.h"

void remote_let_run(struct remote *remote)
{
    defer_run();
    worker_report_completions();
    if (remote->executor)
        executor_let_run(remote->executor);
}

static void serve_fairly(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct fair_entry *fair = context;
    loop_share_serve(fair->share, &fair->entry);
}

struct event *fair_event_new(struct remote *remote, int fd, short what, struct fair_entry *fair)
{
    return event_new(remote->loop, fd, what, serve_fairly, fair);
}
