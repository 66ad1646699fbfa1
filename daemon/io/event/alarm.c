/*
 * One mutex guards all heaps and alarms, and no alarm fires under it. An alarm is in its
 * user's binary heap for its whole life, so only alarm_init() can fail. A heap's timer is set
 * for its first alarm, except while the heap is firing. Only the event loop frees a heap,
 * once that is empty.
 */
#include "daemon/io/event/alarm.h"

#include "daemon/base/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
    SLICE_NS = 500000,
    CAPACITY_MIN = 16,
};

struct entry {
    uint64_t time;
    struct alarm *alarm;
};

struct alarm_heap {
    struct event *timer;
    uint32_t uid;
    bool is_firing;
    struct entry *entries;
    size_t count, capacity;
    LIST_ENTRY(alarm_heap) link;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, alarm_heap) heaps;

static uint64_t time_after(uint64_t delay)
{
    uint64_t now = delay == ALARM_NEVER ? 0 : now_ns();
    return delay < ALARM_NEVER - now ? now + delay : ALARM_NEVER;
}

static void put(struct alarm_heap *heap, size_t index, struct entry entry)
{
    heap->entries[index] = entry;
    entry.alarm->index = index;
}

/* Fills the hole at that index, and moves the entry up or down to where it belongs. */
static void sift(struct alarm_heap *heap, size_t index, struct entry entry)
{
    const struct entry *entries = heap->entries;
    for (; index > 0 && entry.time < entries[(index - 1) / 2].time; index = (index - 1) / 2)
        put(heap, index, entries[(index - 1) / 2]);
    for (size_t child; (child = 2 * index + 1) < heap->count; index = child) {
        child += child + 1 < heap->count && entries[child + 1].time < entries[child].time;
        if (entries[child].time >= entry.time)
            break;
        put(heap, index, entries[child]);
    }
    put(heap, index, entry);
}

static bool resize(struct alarm_heap *heap, size_t capacity)
{
    struct entry *entries = reallocarray(heap->entries, capacity, sizeof *entries);
    if (entries) {
        heap->entries = entries;
        heap->capacity = capacity;
    }
    return entries;
}

/* If libevent has no memory for the timer, the event loop polls the heap instead. */
static void set_timer(struct alarm_heap *heap)
{
    uint64_t time = heap->entries[0].time;
    if (time == ALARM_NEVER)
        return;
    uint64_t now = now_ns();
    struct timeval delay = timeval_of(time > now ? time - now : 0);
    if (event_add(heap->timer, &delay) < 0)
        event_active(heap->timer, EV_TIMEOUT, 0);
}

/*
 * For the event loop, after the heap's first alarm has become later or has gone. Even if the next
 * is due, the timer fires only after the loop has polled its descriptors.
 */
static void reset_or_free(struct alarm_heap *heap)
{
    if (heap->is_firing)
        return;
    if (heap->count > 0) {
        event_del(heap->timer);
        set_timer(heap);
        return;
    }
    LIST_REMOVE(heap, link);
    event_free(heap->timer);
    free(heap->entries);
    free(heap);
}

static void fire_those_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct alarm_heap *heap = context;
    uint64_t now = now_ns();
    uint64_t end = now + SLICE_NS;
    pthread_mutex_lock(&mutex);
    heap->is_firing = true;
    for (; now < end && heap->count > 0 && heap->entries[0].time <= now; now = now_ns()) {
        struct alarm *alarm = heap->entries[0].alarm;
        bool is_interrupted = alarm->is_interrupted;
        sift(heap, 0, (struct entry){ALARM_NEVER, alarm});
        pthread_mutex_unlock(&mutex);
        alarm->fire(alarm, is_interrupted);
        pthread_mutex_lock(&mutex);
    }
    heap->is_firing = false;
    reset_or_free(heap);
    pthread_mutex_unlock(&mutex);
}

static struct alarm_heap *heap_new(struct event_base *loop, uint32_t uid)
{
    struct alarm_heap *heap = calloc(1, sizeof *heap);
    if (!heap)
        return NULL;
    heap->uid = uid;
    if (resize(heap, CAPACITY_MIN))
        heap->timer = event_new(loop, -1, 0, fire_those_due, heap);
    if (!heap->timer) {
        free(heap->entries);
        free(heap);
        return NULL;
    }
    LIST_INSERT_HEAD(&heaps, heap, link);
    return heap;
}

static struct alarm_heap *heap_with_room(struct event_base *loop, uint32_t uid)
{
    struct alarm_heap *heap;
    LIST_FOREACH (heap, &heaps, link)
        if (heap->uid == uid && event_get_base(heap->timer) == loop)
            return heap->count < heap->capacity || resize(heap, 2 * heap->capacity) ? heap : NULL;
    return heap_new(loop, uid);
}

static void advance(struct alarm *alarm, uint64_t delay)
{
    uint64_t time = time_after(delay);
    struct alarm_heap *heap = alarm->heap;
    if (time >= heap->entries[alarm->index].time)
        return;
    sift(heap, alarm->index, (struct entry){time, alarm});
    if (alarm->index > 0 || heap->is_firing)
        return;
    if (delay == 0)
        event_active(heap->timer, EV_TIMEOUT, 0);
    else
        set_timer(heap);
}

bool alarm_init(struct alarm *alarm, struct event_base *loop, uint32_t uid, alarm_fn *fire,
                uint64_t delay)
{
    pthread_mutex_lock(&mutex);
    struct alarm_heap *heap = heap_with_room(loop, uid);
    if (heap) {
        *alarm = (struct alarm){.fire = fire, .heap = heap};
        put(heap, heap->count++, (struct entry){ALARM_NEVER, alarm});
        advance(alarm, delay);
    }
    pthread_mutex_unlock(&mutex);
    return heap;
}

void alarm_deinit(struct alarm *alarm)
{
    struct alarm_heap *heap = alarm->heap;
    pthread_mutex_lock(&mutex);
    size_t index = alarm->index;
    if (index < --heap->count)
        sift(heap, index, heap->entries[heap->count]);
    if (heap->capacity > CAPACITY_MIN && heap->count < heap->capacity / 4)
        resize(heap, heap->capacity / 2);
    if (index == 0)
        reset_or_free(heap);
    pthread_mutex_unlock(&mutex);
}

void alarm_advance(struct alarm *alarm, uint64_t delay)
{
    pthread_mutex_lock(&mutex);
    advance(alarm, delay);
    pthread_mutex_unlock(&mutex);
}

void alarm_interrupt(struct alarm *alarm)
{
    pthread_mutex_lock(&mutex);
    alarm->is_interrupted = true;
    advance(alarm, 0);
    pthread_mutex_unlock(&mutex);
}
