/* What the daemon needs of libevent, and would not get by default. */
#include "daemon/io/event/event_loop.h"
#include "daemon/server/support/log.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    FLOOD = 100000
};

static struct event_base *loop;
static struct event *flooding;
static int flooded, doorbell;
static char logged[256];

static void flood(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    if (flooded++ == 0)
        assert_int_equal(eventfd_write(doorbell, 1), 0);
    if (flooded < FLOOD)
        event_active(flooding, EV_READ, 0);
}

static void stop(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    event_base_loopbreak(loop);
}

static void a_descriptor_is_served_during_a_flood_of_active_events(void **state)
{
    (void)state;
    loop = event_loop_new(log_for_libevent);
    doorbell = eventfd(0, EFD_CLOEXEC);
    flooding = event_new(loop, -1, 0, flood, NULL);
    assert_int_equal(event_base_once(loop, doorbell, EV_READ, stop, NULL, NULL), 0);
    event_active(flooding, EV_READ, 0);
    assert_int_equal(event_base_dispatch(loop), 0);
    assert_in_range(flooded, 1, FLOOD / 100);
    event_free(flooding);
    event_base_free(loop);
    close(doorbell);
}

static void the_environment_does_not_choose_the_method(void **state)
{
    (void)state;
    assert_int_equal(setenv("EVENT_EPOLL_USE_CHANGELIST", "1", 1), 0);
    loop = event_loop_new(log_for_libevent);
    assert_string_equal(event_base_get_method(loop), "epoll");
    event_base_free(loop);
}

static int note_line(int priority, const struct log_subject *subject, const char *line)
{
    (void)subject;
    snprintf(logged, sizeof logged, "<%d>%s", priority, line);
    return 0;
}

/* epoll refuses /dev/null. */
static void its_warnings_go_to_the_log(void **state)
{
    (void)state;
    log_route(note_line, LOG_WARNING);
    loop = event_loop_new(log_for_libevent);
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct event *event = event_new(loop, fd, EV_READ, stop, NULL);
    assert_int_equal(event_add(event, NULL), -1);
    event_free(event);
    assert_non_null(strstr(logged, "<4>libevent: "));
    event_base_free(loop);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_descriptor_is_served_during_a_flood_of_active_events),
        cmocka_unit_test(the_environment_does_not_choose_the_method),
        cmocka_unit_test(its_warnings_go_to_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
