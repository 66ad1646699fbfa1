#include "daemon/runtime/task/flow.h"

#include "daemon/base/lock.h"

enum {
    KEPT_FOR_USERS = 512
};

static struct {
    _Atomic uint32_t generation;
    _Atomic uint16_t user;
    uint32_t refs;
} flows[FLOWS];

static struct lock lock; /* guards the variables below, and each flow's `refs` */
static uint64_t taken[FLOWS / 64];
static unsigned taken_count, next_shared;

/* Takes the lowest unused number, so that the schedulers touch few pages of their tables. */
static uint16_t take_unused(void)
{
    unsigned word = 0;
    while (taken[word] == UINT64_MAX)
        word++;
    unsigned bit = (unsigned)__builtin_ctzll(~taken[word]);
    taken[word] |= UINT64_C(1) << bit;
    taken_count++;
    uint16_t flow = (uint16_t)(word * 64 + bit);
    flows[flow].user = flow;
    flows[flow].generation++;
    return flow;
}

uint16_t flow_new_user(void)
{
    lock_take(&lock);
    uint16_t flow = taken_count < FLOWS ? take_unused() : (uint16_t)(next_shared++ % FLOWS);
    flows[flow].refs++;
    lock_drop(&lock);
    return flow;
}

uint16_t flow_new(uint16_t user)
{
    lock_take(&lock);
    uint16_t flow = taken_count < FLOWS - KEPT_FOR_USERS ? take_unused() : user;
    flows[flow].user = flow_user(user);
    flows[flow].refs++;
    lock_drop(&lock);
    return flow;
}

void flow_free(uint16_t flow)
{
    lock_take(&lock);
    assert(flows[flow].refs > 0);
    if (--flows[flow].refs == 0) {
        taken[flow / 64] &= ~(UINT64_C(1) << flow % 64);
        taken_count--;
    }
    lock_drop(&lock);
}

uint16_t flow_user(uint16_t flow)
{
    return atomic_load_explicit(&flows[flow].user, memory_order_relaxed);
}

uint32_t flow_generation(uint16_t flow)
{
    return atomic_load_explicit(&flows[flow].generation, memory_order_relaxed);
}
