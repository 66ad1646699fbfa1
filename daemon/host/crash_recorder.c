/* All of this may run in a signal handler, on a heap that is damaged. */
#include "daemon/host/crash_recorder.h"

#include "daemon/host/jobs/output.h"
#include "daemon/host/jobs/runner.h"
#include "daemon/host/link/process.h"
#include "daemon/runtime/job/violation.h"
#include "daemon/runtime/thread/crash.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizers' name */
__attribute__((weak, visibility("default"))) void __sanitizer_set_death_callback(void (*)(void));

static _Atomic pid_t watched;  /* a child that a kernel forks has the same handlers */
static _Atomic pid_t recorder; /* the first thread that crashed or called exit() */
static struct crash_record record;

static void save_record(void)
{
    (void)!pwrite(HOST_FD_CRASH, &record, sizeof record, 0);
}

static void save_maps(void)
{
    char bytes[4096];
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    off_t at = sizeof record;
    for (ssize_t got; (got = read(maps, bytes, sizeof bytes)) > 0; at += got)
        (void)!pwrite(HOST_FD_CRASH, bytes, (size_t)got, at);
    close(maps);
}

/* Saves the record after each frame, since unwinding the next one may crash on a damaged stack. */
static _Unwind_Reason_Code record_frame(struct _Unwind_Context *frame, void *context)
{
    size_t *count = context;
    int is_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
    if (!address || (record.signal && *count == 0 && !is_interrupted))
        return _URC_NO_REASON; /* a frame of the signal handler */
    record.frames[(*count)++] = address - !is_interrupted;
    save_record();
    return *count < CRASH_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void save_frames(ucontext_t *interrupted)
{
    size_t count = 0;
#ifdef __x86_64__
    /* After a call through a bad pointer there is no code to unwind, so start at the call. */
    greg_t *registers = interrupted ? interrupted->uc_mcontext.gregs : NULL;
    if (registers && record.signal == SIGSEGV && record.has_address &&
        (uint64_t)registers[REG_RIP] == record.address) {
        greg_t stack = registers[REG_RSP];
        registers[REG_RIP] = *(greg_t *)stack - 1; // NOLINT(performance-no-int-to-ptr)
        registers[REG_RSP] += sizeof(greg_t);
        _Unwind_Backtrace(record_frame, &count);
        registers[REG_RIP] = (greg_t)record.address;
        registers[REG_RSP] = stack;
        return;
    }
#endif
    (void)interrupted;
    _Unwind_Backtrace(record_frame, &count);
}

static void record_crash(const siginfo_t *info, void *interrupted)
{
    pid_t first = 0;
    if (getpid() != watched)
        return;
    if (!atomic_compare_exchange_strong(&recorder, &first, gettid())) {
        if (first != gettid())
            sleep(1); /* the first thread is about to end the process */
        return;
    }
    atomic_store(&this_host.memory->crashed_thread, runner_in_kernel());
    output_stop_reading();
    record.signal = info ? info->si_signo : 0;
    record.has_address = info && info->si_code > 0 && info->si_code != SI_KERNEL;
    void *address = record.has_address ? info->si_addr : NULL;
    record.address = (uintptr_t)address;
    save_record();
    save_maps();
    /* Either of these two may crash too. The frames go first, as an overrun seldom spoils them. */
    save_frames(interrupted);
    if (violation_describe(address, record.violation, sizeof record.violation))
        save_record();
}

static void record_exit(void)
{
    record_crash(NULL, NULL);
}

void crash_recorder_start(void)
{
    watched = getpid();
    if (atexit(record_exit) != 0)
        host_fatal("start", -ENOMEM);
    if (__sanitizer_set_death_callback)
        __sanitizer_set_death_callback(record_exit);
    crash_report_to(record_crash);
}

void crash_recorder_set_plugin(const void *address)
{
    record.plugin = (uintptr_t)address;
}

void crash_recorder_stop(void)
{
    watched = 0;
}
