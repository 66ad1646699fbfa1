/* Alarms and watches on an event loop of the test's own. */
#include "daemon/base/clock.h"
#include "daemon/io/event/alarm.h"
#include "daemon/io/event/event_loop.h"
#include "daemon/io/event/fd_watch.h"
#include "tests/unit/unit.h"

#include <phalanstery/io.h>

#include <sys/eventfd.h>
#include <unistd.h>

enum {
    FLOOD = 200000, /* takes many slices on any machine */
    SHUFFLED = 1000,
};

static struct event_base *loop;
static struct alarm alarms[FLOOD];
static size_t heard, heard_before_doorbell, heard_before_other_user;
static int doorbell;

static void answer_doorbell(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    heard_before_doorbell = heard;
}

static void ring_for_other_user(struct alarm *alarm, bool is_interrupted)
{
    (void)is_interrupted;
    heard_before_other_user = heard;
    alarm_deinit(alarm);
}

/* The others ask for the loop once the flood has begun. */
static void hear(void)
{
    static struct alarm other;
    if (heard++ > 0)
        return;
    assert_int_equal(eventfd_write(doorbell, 1), 0);
    assert_true(alarm_init(&other, loop, 2, ring_for_other_user, 0));
}

static void assert_others_are_served_during_flood(void)
{
    heard = heard_before_doorbell = heard_before_other_user = 0;
    doorbell = eventfd(0, EFD_CLOEXEC);
    assert_int_equal(event_base_once(loop, doorbell, EV_READ, answer_doorbell, NULL, NULL), 0);
    assert_int_equal(event_base_dispatch(loop), 1); /* no event is left */
    assert_int_equal(heard, FLOOD);
    assert_in_range(heard_before_doorbell, 1, FLOOD / 2);
    assert_in_range(heard_before_other_user, 1, FLOOD / 2);
    close(doorbell);
}

static void ring_in_flood(struct alarm *alarm, bool is_interrupted)
{
    assert_int_equal(is_interrupted, (alarm - alarms) % 2);
    alarm_deinit(alarm);
    hear();
}

static void a_flood_of_alarms_holds_up_no_other_user(void **state)
{
    (void)state;
    for (size_t i = 0; i < FLOOD; i++) {
        assert_true(alarm_init(&alarms[i], loop, 1, ring_in_flood, i % 2 ? ALARM_NEVER : 0));
        if (i % 2)
            alarm_interrupt(&alarms[i]);
    }
    assert_others_are_served_during_flood();
}

static void ready_in_flood(struct fd_watcher *watcher, uint32_t events)
{
    (void)watcher;
    assert_int_equal(events, PHL_READABLE);
    hear();
}

static void a_flood_of_watchers_holds_up_no_other_user(void **state)
{
    (void)state;
    static struct fd_watcher watchers[FLOOD];
    struct fd_watches watches = {0};
    struct fd_watch_spec spec = {loop, 1, eventfd(1, EFD_CLOEXEC), PHL_READABLE};
    for (size_t i = 0; i < FLOOD; i++) {
        watchers[i].ready = ready_in_flood;
        assert_true(fd_watcher_add(&watchers[i], &watches, spec));
    }
    assert_others_are_served_during_flood();
    close(spec.fd);
}

static size_t shuffled(size_t index)
{
    return index * 389 % SHUFFLED;
}

static void ring_in_order(struct alarm *alarm, bool is_interrupted)
{
    (void)is_interrupted;
    while (heard % 3 == 0)
        heard++;
    assert_ptr_equal(alarm, &alarms[shuffled(heard++)]);
    alarm_deinit(alarm);
}

/* Each call reads a later time than the one before. */
static void alarms_ring_in_the_order_of_their_times(void **state)
{
    (void)state;
    heard = 0;
    for (size_t i = 0; i < SHUFFLED; i++)
        assert_true(alarm_init(&alarms[i], loop, 1, ring_in_order, 3600 * NS_PER_SECOND));
    for (size_t i = 0; i < SHUFFLED; i++) {
        for (uint64_t before = now_ns(); now_ns() == before;)
            continue;
        alarm_advance(&alarms[shuffled(i)], 0);
        alarm_advance(&alarms[shuffled(i / 2)], NS_PER_SECOND); /* which is no advance */
    }
    for (size_t i = 0; i < SHUFFLED; i += 3)
        alarm_deinit(&alarms[shuffled(i)]);
    assert_int_equal(event_base_dispatch(loop), 1);
    assert_int_equal(heard, SHUFFLED - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_alarms_holds_up_no_other_user),
        cmocka_unit_test(a_flood_of_watchers_holds_up_no_other_user),
        cmocka_unit_test(alarms_ring_in_the_order_of_their_times),
    };
    loop = event_loop_new(NULL);
    int failures = loop ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    event_base_free(loop);
    return failures;
}
