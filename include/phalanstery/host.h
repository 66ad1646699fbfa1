/*
 * Any program can be the host of a plugin that is linked into it. A client starts it with
 * phl_plugin_start(), and may be the same program. Link with `pkg-config --libs phalanstery-host`.
 */
#ifndef PHALANSTERY_HOST_H
#define PHALANSTERY_HOST_H

#include <phalanstery/client.h>
#include <phalanstery/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Nonzero if this process was started to be a host. */
PHL_EXPORT int phl_is_host(void);

/*
 * Runs the plugin until it is unloaded, and then calls exit(). Its hooks run on the calling thread,
 * and so do the kernels of one that is single-threaded. Call it before the program has threads.
 */
PHL_EXPORT void phl_host_run(const phl_plugin_def *plugin) __attribute__((noreturn));

/* All but the first two members are for a plugin that is single-threaded, and 0 for any other. */
typedef struct phl_host_spec {
    size_t size; /* sizeof(phl_host_spec) */
    const phl_plugin_def *plugin;
    uint32_t hosts;         /* how many may run at once; 0 for one for each worker */
    uint32_t jobs_per_host; /* of clients, after which a host is replaced; 0 for no limit */
    int32_t cancel_signal;  /* the thread gets it when a client's job is told to stop; 0 for none */
    uint32_t reserved;      /* zero */
} phl_host_spec;

PHL_EXPORT void phl_host_run_with(const phl_host_spec *spec) __attribute__((noreturn));

#ifdef __cplusplus
}
#endif

#endif
