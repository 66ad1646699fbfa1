#include "daemon/host/runner.h"

#include "daemon/core/clock.h"
#include "daemon/host/guest.h"
#include "daemon/host/turn.h"
#include "daemon/sched/crash.h"
#include "daemon/sched/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local uint32_t in_kernel;

uint32_t runner_lane_in_kernel(void)
{
    return in_kernel;
}

/* Its arguments and state stay where they are until the job ends, as they do in the daemon. */
static struct guest *guest_new(const struct order *order, size_t state_size)
{
    const size_t unit = alignof(max_align_t);
    size_t state_offset = (order->args_size + unit - 1) / unit * unit;
    struct guest *guest = calloc(1, sizeof *guest + state_offset + state_size);
    if (!guest)
        return NULL;
    memcpy(guest->body, order->views + order->view_count, order->args_size);
    void *state = state_size > 0 ? guest->body + state_offset : NULL;
    guest->face = (phl_job){&guest_api, guest->body, order->args_size, state, {order->kernel + 1}};
    return guest;
}

/* Frees the guest, and leaves NULL, if nothing can use it again. */
static phl_step call_kernel(struct step *step, struct guest **guest, const phl_kernel_def *def)
{
    const struct order *order = step->order;
    phl_job *face = &(*guest)->face;
    phl_step verdict = PHL_DONE;
    (*guest)->step = step;
    step->lane->kernel = order->kernel;
    step->lane->job = order->job;
    in_kernel = step->worker + 1;
    if (!order->cleans_up)
        verdict = def->step(face);
    else if (def->cleanup)
        def->cleanup(face);
    in_kernel = 0;
    step->lane->job = 0;

    bool goes_on = verdict == PHL_YIELD || verdict == PHL_WAIT;
    if (order->cleans_up || !(goes_on || def->cleanup || (*guest)->has_family)) {
        free(*guest);
        *guest = NULL;
    }
    return verdict;
}

/* `clock` is the time before the step, and afterwards the time after it. */
static void obey(struct step *step, struct order *order, uint64_t *clock)
{
    static const char no_memory[] = "the plugin's host is out of memory";
    const phl_kernel_def *def = &tenant.def->kernels[order->kernel];
    struct guest *guest = order->guest ? (void *)order->guest : guest_new(order, def->state_size);
    phl_step verdict = PHL_ERROR;
    step_begin(step, order);
    if (guest)
        verdict = call_kernel(step, &guest, def);
    else
        memcpy(step_post(step, CALL_FAIL, ENOMEM, 0, sizeof no_memory), no_memory,
               sizeof no_memory);

    uint64_t began = *clock;
    *clock = now_ns();
    step_end(step, verdict, (uintptr_t)guest, *clock - began);
}

static void run_orders(struct step *step)
{
    struct lane *lane = step->lane;
    uint64_t clock = now_ns();
    uint32_t count = lane->order_count;
    step->calls_end = 0;
    for (size_t at = 0; atomic_fetch_add(&lane->claimed, 1) - NONE_CLAIMED < count;) {
        struct order *order = (struct order *)(lane->orders + at);
        at += order->size;
        obey(step, order, &clock);
    }
}

/* The worker would wait for ever for a thread whose kernel has called pthread_exit(). */
static void take_host_along(void *unused)
{
    (void)unused;
    exit(EXIT_FAILURE); // NOLINT(concurrency-mt-unsafe): as if the kernel had
}

static void *serve(void *lane)
{
    struct step step = {.lane = lane};
    struct crash_stack stack;
    step.worker = (uint32_t)(step.lane - tenant.memory->lanes);
    crash_stack_use(&stack);
    pthread_cleanup_push(take_host_along, NULL);
    for (;;) {
        step_await_turn(&step);
        run_orders(&step);
        turn_pass(&step.lane->turn, SIDE_WORKER);
    }
    pthread_cleanup_pop(0);
}

int runner_start(uint32_t lane, uint32_t wanted)
{
    pthread_t thread;
    return thread_start_on((int)wanted - LANE_FIRST_CPU, serve, &tenant.memory->lanes[lane],
                           &thread);
}
