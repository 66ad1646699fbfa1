/*
 * The life of a host, the process that runs a fenced plugin: it sets itself up, loads the plugin,
 * serves the daemon, and exits.
 *
 * The daemon keeps the order of epochs and the outcomes of clients' jobs. A host links the same
 * runtime, schedulers and kernel API, on state that may be lost at any instruction. It maps one
 * user's store, so values are never copied.
 */
#include "daemon/host/build.h"
#include "daemon/host/commands.h"
#include "daemon/host/crash_recorder.h"
#include "daemon/host/jobs/cores.h"
#include "daemon/host/jobs/cpu_timer.h"
#include "daemon/host/jobs/output.h"
#include "daemon/host/link/block_cache.h"
#include "daemon/host/link/ipc.h"
#include "daemon/host/link/tracing.h"
#include "daemon/host/link/usage.h"
#include "daemon/host/protocol/manifest.h"
#include "daemon/host/services.h"
#include "daemon/inspect/wire.h"
#include "daemon/runtime/plugin/api.h"
#include "daemon/runtime/plugin/image.h"
#include "daemon/runtime/plugin/library.h"
#include "proto/frame.h"
#include "proto/shared_map.h"
#include "proto/sized.h"
#include "proto/standard_fds.h"

#include <phalanstery/host.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(concurrency-mt-unsafe): no other thread uses the environment or exits as yet */

static struct descriptor descriptor;

int phl_is_host(void)
{
    return secure_getenv(HOST_VARIABLE) != NULL;
}

/* Programs that kernels start must inherit neither the host's descriptors nor its variables. */
static void prepare_process(void)
{
    const char *preload = getenv("LD_PRELOAD");
    const char *rest = preload ? strchr(preload, ':') : NULL;
    if (getenv(PRELOAD_VARIABLE))
        (void)(rest ? setenv("LD_PRELOAD", rest + 1, true) : unsetenv("LD_PRELOAD"));
    unsetenv(PRELOAD_VARIABLE);
    unsetenv(HOST_VARIABLE);
    for (int fd = HOST_FD_SOCKET; fd < HOST_FD_END; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    standard_fds_fill(O_CLOEXEC); /* a program may have closed them before phl_host_run() */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    thread_ignore_signal(SIGPIPE);
}

/* Maps a whole file and closes its descriptor. Returns NULL if it fails. */
static void *map(int fd)
{
    struct stat file;
    void *memory =
        fstat(fd, &file) < 0 ? NULL : shared_map(fd, (size_t)file.st_size, PROT_READ | PROT_WRITE);
    close(fd);
    if (!memory)
        return NULL;
    /* A process that a kernel forks may outlive the host, so it must not have this mapping. */
    madvise(memory, (size_t)file.st_size, MADV_DONTFORK);
    return memory;
}

static struct error *set_up(void)
{
    int fds[3];
    Phlwire__HostCommand *setup = commands_await_first(fds, G_N_ELEMENTS(fds));
    bool agrees = setup->data.len == strlen(HOST_BUILD) &&
                  memcmp(setup->data.data, HOST_BUILD, setup->data.len) == 0;
    bool logs_output = setup->flag;
    frame_message_free(&setup->base);
    if (!agrees)
        return error_new(-EPROTO,
                         "has a host of version " HOST_BUILD ", which is not the daemon's");
    if (fds[G_N_ELEMENTS(fds) - 1] < 0)
        return error_new(-EMFILE, "has a host that is out of descriptors");
    this_host.memory = map(fds[0]);
    this_host.records = map(fds[1]);
    if (!block_cache_map_store(fds[2]) || !this_host.memory || !this_host.records)
        return error_new(-ENOMEM, "has no room for the store in its host's address space");
    sparse_map_shield(this_host.records);
    if (!ipc_init())
        return image_does_not_fit();
    if (!services_init())
        return error_new(-EMFILE, "has a host that cannot make its event loop");
    block_cache_init();
    usage_init();
    thread_cpus = this_host.memory->cpus;
    thread_unpin();
    if (logs_output)
        output_start_logging();
    crash_recorder_start();
    cpu_timers_handle_signal();
    return NULL;
}

static struct error *find_plugin(const phl_plugin_def *own, const char *original)
{
    static struct plugin plugin;
    static struct library library;
    struct error *error =
        own ? descriptor_take(own, &descriptor) : library_open(&library, HOST_FD_IMAGE, original);
    if (!own && !error)
        error = descriptor_find(library.handle, &descriptor);
    if (error)
        return error;
    crash_recorder_set_plugin(descriptor.def.name);
    this_host.plugin = &plugin;
    this_host.is_single_threaded = descriptor.def.flags & PHL_SINGLE_THREADED;
    return plugin_init(&plugin, &descriptor.def, &api_kernel_model, NULL);
}

static struct error *check_spec(const phl_host_spec *spec)
{
    if (spec->reserved)
        return error_new(-EINVAL, "has a phl_host_spec whose reserved field is not zero");
    if (spec->cancel_signal < 0 || spec->cancel_signal >= NSIG)
        return error_new(-EINVAL, "asks for the signal %d, which does not exist",
                         spec->cancel_signal);
    if (!this_host.is_single_threaded &&
        (spec->hosts || spec->jobs_per_host || spec->cancel_signal))
        return error_new(-EINVAL, "has a phl_host_spec that needs PHL_SINGLE_THREADED");
    return NULL;
}

static struct error *start_plugin(const phl_host_spec *spec)
{
    const phl_plugin_def *def = &descriptor.def;
    ProtobufCBinaryData manifest;
    struct error *error = manifest_write(def, &manifest);
    if (error)
        return error;
    this_host.cancel_signal = spec->cancel_signal;
    this_host.first_thread = pthread_self();
    cores_init();
    commands_init();
    error = descriptor_run_init(def);
    if (!error &&
        !ipc_report(HOST_REPORT(READY, .data = manifest, .number = def->flags, .hosts = spec->hosts,
                                .jobs_per_host = spec->jobs_per_host)))
        error = image_does_not_fit();
    g_free(manifest.data);
    return error;
}

static struct error *start(const phl_host_spec *given)
{
    g_autofree char *original = g_strdup(getenv(HOST_VARIABLE));
    prepare_process();
    struct error *error = set_up();
    if (error)
        return error;
    phl_host_spec spec;
    int code = sized_copy_spec(SIZED_TYPE(phl_host_spec), &spec, given);
    if (code)
        return error_new(-EPROTO, "has a phl_host_spec that %s", sized_why(code));
    error = find_plugin(spec.plugin, original);
    if (!error)
        error = check_spec(&spec);
    return error ? error : start_plugin(&spec);
}

static void *serve_commands(void *unused)
{
    commands_serve();
    cores_await_return(); /* a thread may still be running for a revoked record */
    return unused;
}

static void serve(void)
{
    pthread_t reader;
    if (!this_host.is_single_threaded) {
        serve_commands(NULL);
        return;
    }
    int code = thread_start_on(CPU_ANY, serve_commands, NULL, &reader);
    if (code)
        host_fatal("start a thread", code);
    cores_serve_alone();
    pthread_join(reader, NULL);
}

void phl_host_run(const phl_plugin_def *plugin)
{
    phl_host_run_with(&(phl_host_spec){.size = sizeof(phl_host_spec), .plugin = plugin});
}

void phl_host_run_with(const phl_host_spec *spec)
{
    if (!phl_is_host()) {
        (void)fprintf(stderr, "%s: only Phalanstery starts a host\n",
                      program_invocation_short_name);
        exit(EXIT_FAILURE);
    }
    struct error *error = start(spec);
    if (error) {
        Phlwire__Error wire;
        wire_error(&wire, error);
        ipc_report(HOST_REPORT(FAILED, .error = &wire));
        (void)fflush(NULL);
        _exit(EXIT_FAILURE);
    }
    serve();
    tracing_set(0, false);
    if (descriptor.def.fini)
        descriptor.def.fini();
    promises_abandon(&this_host.plugin->promises);
    defer_run();
    crash_recorder_stop();
    exit(EXIT_SUCCESS);
}

/* NOLINTEND(concurrency-mt-unsafe) */
