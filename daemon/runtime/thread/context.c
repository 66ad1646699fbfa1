#include "daemon/runtime/thread/context.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/thread/thread.h"

#include <fpu_control.h>
#include <signal.h>
#include <sys/param.h>

#ifdef __SSE__
#include <xmmintrin.h>

enum {
    SSE_FLAGS = 0x3f,
    SSE_DEFAULT = 0x1f80,
};
#define DEFAULT_FLOAT_MODE ((uint64_t)SSE_DEFAULT << 32 | _FPU_DEFAULT)
#else
#define DEFAULT_FLOAT_MODE _FPU_DEFAULT
#endif

enum {
    SYSTEM_CALL_NS = 500
};

static _Thread_local struct context current;
static _Thread_local sigset_t own_signals; /* the thread's mask outside all contexts */
static _Thread_local bool has_own_signals;
static _Thread_local uint64_t entered_at;
static _Thread_local uint64_t shortest_call = SYSTEM_CALL_NS;

static uint64_t get_float_mode(void)
{
    fpu_control_t word;
    _FPU_GETCW(word);
#ifdef __SSE__
    return (uint64_t)(_mm_getcsr() & ~(unsigned)SSE_FLAGS) << 32 | word;
#else
    return word;
#endif
}

static void set_float_mode(uint64_t mode)
{
    fpu_control_t word = (fpu_control_t)mode;
#ifdef __SSE__
    __asm__ volatile("fnclex"); /* a flag that is left would trap once its exception is unmasked */
    _mm_setcsr((unsigned)(mode >> 32));
#endif
    _FPU_SETCW(word);
}

static void unblock_signals(sigset_t *before)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, before);
}

static void reset_masks(void)
{
    unblock_signals(has_own_signals ? NULL : &own_signals);
    has_own_signals = true;
    thread_unpin();
}

/*
 * Resets the signal and processor masks between two plugins. A system call costs as much as several
 * short jobs, so this is skipped if the last plugin had the thread for less time than the shortest
 * system call takes. It cannot have changed a mask then.
 */
static void check_masks(void)
{
    uint64_t now = now_ns();
    uint64_t elapsed = now - entered_at;
    entered_at = now;
    if (elapsed < shortest_call)
        return;
    unblock_signals(NULL);
    uint64_t took = now_ns() - now;
    shortest_call = MIN(shortest_call, took);
    if (thread_is_pinned())
        thread_unpin();
    entered_at = now_ns();
}

static void enter(const struct context *context)
{
    if (current.id)
        check_masks();
    else
        reset_masks();
    current = *context;
    this_worker.context = context->id;
    set_float_mode(context->float_mode);
}

struct context context_capture(void)
{
    static _Atomic uint64_t captured;
    return (struct context){++captured, get_float_mode(), enter};
}

struct context context_current(void)
{
    return current;
}

static void enter_none(void)
{
    current.id = this_worker.context = 0;
    set_float_mode(DEFAULT_FLOAT_MODE);
    thread_pin();
    pthread_sigmask(SIG_SETMASK, &own_signals, NULL);
}

void context_restore(const struct context *context)
{
    if (context->id) {
        current.id = 0;
        enter(context);
    } else {
        enter_none();
    }
}

void context_leave(void)
{
    if (current.id)
        enter_none();
}
