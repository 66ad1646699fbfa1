/*
 * Calls on the event loop at a given time, of which a user may have millions due at once. libevent
 * would run them all before any descriptor that became ready later. So each user's alarms share one
 * of its timers, and ring in short slices, between which the loop serves everybody else.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

#define ALARM_NEVER UINT64_MAX

struct alarm;

/* The alarm's time is ALARM_NEVER again when this is called. */
typedef void alarm_fn(struct alarm *alarm, bool is_interrupted);

struct alarm {
    alarm_fn *ring;
    struct alarm_heap *heap;
    size_t index;
    bool is_interrupted;
};

/* From any thread. It rings after `delay` nanoseconds. False without memory. */
bool alarm_init(struct alarm *alarm, struct event_base *loop, uint32_t uid, alarm_fn *ring,
                uint64_t delay);

/* On the event loop, where it may be ringing. */
void alarm_deinit(struct alarm *alarm);

/* From any thread. Makes it ring after `delay`, unless it would sooner. */
void alarm_advance(struct alarm *alarm, uint64_t delay);

/*
 * From any thread. Makes it ring at once, as interrupted. This call has done with the alarm by
 * then, so that ring may free it.
 */
void alarm_interrupt(struct alarm *alarm);
