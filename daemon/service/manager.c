#include "daemon/service/manager.h"

#include "daemon/base/clock.h"
#include "daemon/server/support/log.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>

enum {
    KEEPALIVES_PER_TIMEOUT = 3,
    SPARE_SECONDS = 5,
};

static struct error *take_socket(struct manager *manager)
{
    int count = sd_listen_fds(1);
    if (count == 0)
        return NULL;
    if (count < 0)
        return error_from_errno(count, "cannot take the sockets that LISTEN_FDS announces");
    if (count > 1)
        return error_new(
            -EINVAL, "the service manager has passed %d sockets, and the daemon takes one", count);
    if (sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) <= 0)
        return error_new(-ENOTSOCK,
                         "what the service manager has passed is not a listening Unix stream "
                         "socket; the socket unit needs ListenStream=PATH and Accept=no");
    if (evutil_make_socket_nonblocking(SD_LISTEN_FDS_START) < 0)
        return error_from_errno(errno, "cannot use the socket that was passed");
    manager->socket = SD_LISTEN_FDS_START;
    return NULL;
}

struct error *manager_init(struct manager *manager)
{
    uint64_t microseconds;
    *manager = (struct manager){.socket = -1};
    int watched = sd_watchdog_enabled(1, &microseconds);
    if (watched < 0)
        return error_from_errno(watched, "cannot read WATCHDOG_USEC and WATCHDOG_PID");
    if (watched)
        manager->keepalive_period = microseconds * 1000 / KEEPALIVES_PER_TIMEOUT;
    return take_socket(manager);
}

static void keepalive(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    sd_notify(0, "WATCHDOG=1");
}

bool manager_start_keepalive(struct manager *manager, struct event_base *loop)
{
    if (!manager->keepalive_period)
        return true;
    struct timeval period = timeval_of(manager->keepalive_period);
    manager->keepalive = event_new(loop, -1, EV_PERSIST, keepalive, NULL);
    return manager->keepalive && event_add(manager->keepalive, &period) == 0;
}

void manager_stop_keepalive(struct manager *manager)
{
    if (manager->keepalive)
        event_free(manager->keepalive);
    manager->keepalive = NULL;
}

void manager_notify(enum manager_event event, const char *format, ...)
{
    char raw[LOG_TEXT_MAX];
    char status[LOG_ESCAPED_MAX];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(raw, sizeof raw, format, values);
    va_end(values);
    log_escape(status, raw);

    /* systemd drops a message of more than 4 KiB, together with its event. */
    if (strlen(status) > LOG_TEXT_MAX)
        *g_utf8_find_prev_char(status, status + LOG_TEXT_MAX) = '\0';
    static const char *const words[] = {"", "READY=1\n", "RELOADING=1\n", "STOPPING=1\n"};
    char moment[48] = "";
    if (event == MANAGER_RELOADING)
        (void)snprintf(moment, sizeof moment, "MONOTONIC_USEC=%" PRIu64 "\n", now_ns() / 1000);
    sd_notifyf(0, "%s%sSTATUS=%s", words[event], moment, status);
}

void manager_extend_timeout(uint64_t nanoseconds)
{
    sd_notifyf(0, "EXTEND_TIMEOUT_USEC=%" PRIu64,
               (nanoseconds + SPARE_SECONDS * NS_PER_SECOND) / 1000);
}
