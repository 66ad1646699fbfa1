#include "client/cli/command/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught;

static void record_signal(int number)
{
    caught = number;
}

void interrupt_catch(void)
{
    struct sigaction recording = {.sa_handler = record_signal,
                                  .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    for (size_t i = 0; !caught && i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &recording, NULL);
    }
}

int interrupt_caught(void)
{
    return caught;
}

/* Signals are blocked from the check of the flag until the sleep, so that none is missed. */
bool interrupt_sleep(int fd, int64_t timeout)
{
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&blocked, numbers[i]);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    struct pollfd event = {.fd = fd, .events = POLLIN};
    struct timespec length = {timeout / 1000000000, timeout % 1000000000};
    bool ready = !caught && ppoll(&event, 1, timeout < 0 ? NULL : &length, &before) > 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ready;
}

void interrupt_reraise(void)
{
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction now;
        if (sigaction(numbers[i], NULL, &now) == 0 && now.sa_handler == record_signal)
            signal(numbers[i], SIG_DFL);
    }
    if (!caught)
        return;
    fflush(stdout);
    raise(caught);
}
