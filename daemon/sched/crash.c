#include "daemon/sched/crash.h"

#include <signal.h>
#include <stddef.h>
#include <unistd.h>

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static struct sigaction earlier[NSIG];
static void (*reporter)(int signal);

void crash_stack_use(struct crash_stack *stack)
{
    /* A sanitizer may have given the thread one, which it will want to free. */
    stack_t present;
    stack->used =
        sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE) &&
        sigaltstack(&(stack_t){.ss_sp = stack->bytes, .ss_size = sizeof stack->bytes}, NULL) == 0;
}

void crash_stack_drop(struct crash_stack *stack)
{
    if (stack->used)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void crashed(int signal, siginfo_t *info, void *context)
{
    (void)context;
    bool sent = info->si_code <= 0;
    if (!sent || info->si_pid == getpid())
        reporter(signal);
    sigaction(signal, &earlier[signal], NULL);
    /* A faulting instruction runs again, so that a core dump shows it. A trap is past. */
    if (sent || signal == SIGTRAP || signal == SIGSYS)
        (void)raise(signal);
}

void crash_report_to(void (*report)(int signal))
{
    const struct sigaction action = {.sa_sigaction = crashed, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    reporter = report;
    for (size_t i = 0; i < sizeof crash_signals / sizeof *crash_signals; i++)
        sigaction(crash_signals[i], &action, &earlier[crash_signals[i]]);
}
