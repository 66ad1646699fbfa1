#include "tests/system/accidents.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

struct accident_kernels accident;

static int script;

static void append_to_variable(const char *name, const char *more)
{
    char *value;
    const char *before = getenv(name);
    if (asprintf(&value, "%s:%s", before ? before : "", more) < 0)
        abort();
    setenv(name, value, 1);
    free(value);
}

__attribute__((constructor)) static void prepare(void)
{
    static const char quiet[] = "handle_segv=0:handle_abort=0:report_signal_unsafe=0";
    char path[64];
    append_to_variable("ASAN_OPTIONS", "handle_segv=0:handle_abort=0");
    append_to_variable("TSAN_OPTIONS", quiet);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    script = memfd_create("script", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), script);
    setenv(LOAD_SCRIPT, path, 1);
}

static void clear_script(void *unused)
{
    (void)unused;
    assert_ok(ftruncate(script, 0));
}

void script_loading(char letter)
{
    assert_int_equal(pwrite(script, &letter, 1, 0), 1);
    at_test_end(clear_script, NULL);
}

#define FIND_KERNEL(name) assert_ok(phl_kernel_find(conn, "accident." #name, &accident.name));

void load_accident(uint32_t flags)
{
    assert_ok(load_plugin(plugin_path("accident"), flags));
    ACCIDENT_KERNELS(FIND_KERNEL)
}

pid_t host_pid(void)
{
    return (pid_t)number_of(submit(PHL_JOB(accident.pid)));
}

phl_outcome begin_job(const phl_job_spec *spec)
{
    phl_outcome job = submit(spec);
    await_condition(info_of(job)->progress_done == 1);
    return job;
}

phl_outcome park_job(void)
{
    phl_outcome job = submit(PHL_JOB(accident.park));
    await_phase(job, PHL_WAITING);
    return job;
}

const char *id_text(phl_outcome job)
{
    char *text = scratch_memory(17);
    snprintf(text, 17, "%016" PRIx64, id_of(job));
    return text;
}
