/*
 * An *alarm* calls a function on the event loop at a given time. Timers, timeouts, the readiness of
 * files, completed I/O and closes all reach the loop this way.
 *
 * A user may have millions of them due at once, and libevent would run them all before any
 * descriptor that became ready later. So each user's alarms share one of libevent's timers, and
 * fire in slices of 0.5 ms, between which the loop serves everybody else.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

#define ALARM_NEVER UINT64_MAX

struct alarm;

/* Called on the event loop when the alarm fires. Its time is ALARM_NEVER again by then. */
typedef void alarm_fn(struct alarm *alarm, bool is_interrupted);

struct alarm {
    alarm_fn *fire;
    struct alarm_heap *heap;
    size_t index;
    bool is_interrupted;
};

/* From any thread. The alarm fires after `delay` nanoseconds. Returns false without memory. */
bool alarm_init(struct alarm *alarm, struct event_base *loop, uint32_t uid, alarm_fn *fire,
                uint64_t delay);

/* Only on the event loop. The alarm's own function may call it. */
void alarm_deinit(struct alarm *alarm);

/* From any thread. Makes the alarm fire after `delay`, unless it would fire sooner. */
void alarm_advance(struct alarm *alarm, uint64_t delay);

/*
 * From any thread. Makes the alarm fire at once, with `is_interrupted`. This call no longer uses
 * the alarm by then, so the alarm's function may free it.
 */
void alarm_interrupt(struct alarm *alarm);
