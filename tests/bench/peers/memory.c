/* The floor for any round trip between processes: both spin on one word of shared memory. */
#include "examples/common/support.h"
#include "tests/bench/peers/peer.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SPINS = 1 << 14, /* before a yield, in case the two share a core */
};

enum ball {
    ANSWERED,
    ASKED,
    OVER,
};

/* One cache line. The state says which process may touch the other two fields. */
static struct {
    atomic_int state;
    uint64_t question;
    uint64_t answer;
} * ball;
static pid_t echo;

static enum ball await_other_than(enum ball old)
{
    for (unsigned spins = 1;; spins++) {
        enum ball now = atomic_load_explicit(&ball->state, memory_order_acquire);
        if (now != old)
            return now;
        if (spins % SPINS == 0)
            sched_yield();
    }
}

static uint64_t exchange(uint64_t word)
{
    ball->question = word;
    atomic_store_explicit(&ball->state, ASKED, memory_order_release);
    await_other_than(ASKED);
    return ball->answer;
}

static uint64_t roundtrip(uint64_t n, uint64_t grain)
{
    (void)grain;
    for (uint64_t i = 0; i < n; i++)
        tally_add(exchange(i));
    return 0;
}

static void start(void)
{
    ball = mmap(NULL, sizeof *ball, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ball == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map shared memory: %s", strerror(errno));
    echo = fork_child();
    if (echo == 0) {
        while (await_other_than(ANSWERED) == ASKED) {
            ball->answer = ball->question;
            atomic_store_explicit(&ball->state, ANSWERED, memory_order_release);
        }
        _exit(EXIT_SUCCESS);
    }
    exchange(0);
}

static void stop(void)
{
    atomic_store(&ball->state, OVER);
    join_children(&echo, 1);
}

const struct peer peer = {.start = start, .stop = stop, .roundtrip = roundtrip};
