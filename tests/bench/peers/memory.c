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

static atomic_int *ball;
static pid_t echo;

static enum ball await_other_than(enum ball old)
{
    for (unsigned spins = 1;; spins++) {
        enum ball now = atomic_load_explicit(ball, memory_order_acquire);
        if (now != old)
            return now;
        if (spins % SPINS == 0)
            sched_yield();
    }
}

static uint64_t roundtrip(uint64_t n, uint64_t grain)
{
    (void)grain;
    for (uint64_t i = 0; i < n; i++) {
        atomic_store_explicit(ball, ASKED, memory_order_release);
        await_other_than(ASKED);
    }
    return 0;
}

static void start(void)
{
    ball = mmap(NULL, sizeof *ball, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ball == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map shared memory: %s", strerror(errno));
    echo = fork_child();
    if (echo == 0) {
        while (await_other_than(ANSWERED) == ASKED)
            atomic_store_explicit(ball, ANSWERED, memory_order_release);
        _exit(EXIT_SUCCESS);
    }
    roundtrip(1, 0);
}

static void stop(void)
{
    atomic_store(ball, OVER);
    join_children(&echo, 1);
}

const struct peer peer = {.start = start, .stop = stop, .roundtrip = roundtrip};
