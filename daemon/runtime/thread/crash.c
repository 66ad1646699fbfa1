#include "daemon/runtime/thread/crash.h"

#include <stdio.h>
#include <unistd.h>

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static struct sigaction previous_actions[NSIG];
static void (*reporter)(const siginfo_t *info, void *interrupted);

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

/* fflush() could wait for the stream's lock for ever. */
static void write_pending_output(void)
{
    char *start = stdout->_IO_write_base;
    char *end = stdout->_IO_write_ptr;
    stdout->_IO_write_ptr = start;
    if (end > start)
        (void)!write(STDOUT_FILENO, start, (size_t)(end - start));
}

static void handle_crash(int signal, siginfo_t *info, void *context)
{
    bool sent = info->si_code <= 0;
    write_pending_output();
    if (!sent || info->si_pid == getpid())
        reporter(info, context);
    sigaction(signal, &previous_actions[signal], NULL);
    /*
     * Returning may not repeat the signal: an instruction need not fault twice, and a trap has
     * passed. So it is raised, unless a sanitizer's handler has to see the fault itself. It arrives
     * at the instruction, which a core dump then shows.
     */
    if (sent || signal == SIGTRAP || signal == SIGSYS ||
        previous_actions[signal].sa_handler == SIG_DFL)
        (void)raise(signal);
}

void crash_report_to(void (*report)(const siginfo_t *info, void *interrupted))
{
    const struct sigaction action = {.sa_sigaction = handle_crash,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    reporter = report;
    for (size_t i = 0; i < sizeof crash_signals / sizeof *crash_signals; i++)
        sigaction(crash_signals[i], &action, &previous_actions[crash_signals[i]]);
}
