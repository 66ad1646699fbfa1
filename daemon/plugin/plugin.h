/*
 * One loaded version of a plugin. Shelves, kernel handles and clients' jobs hold references to its
 * module, and it unloads on whichever thread drops the last. Only the event loop loads.
 */
#pragma once

#include "daemon/core/kernel.h"

#include <pthread.h>
#include <sys/queue.h>

struct plugin {
    struct module module;
    const char *name;
    struct kernel *kernels;
    size_t kernel_count;
    void (*fini)(void);
    void *library;
    int image; /* the private copy of the file */
    LIST_ENTRY(plugin) shelf_link;
    pthread_mutex_t mutex;
    LIST_HEAD(, promise) promises; /* not completed yet; under the mutex */
};

static inline struct plugin *plugin_of(const struct kernel *kernel)
{
    return container_of(kernel->module, struct plugin, module);
}

/*
 * Loads a copy of the file, which the caller keeps, with one reference. On failure it returns a
 * negative errno, and `why` gets the rest of a sentence that begins with the file's name.
 */
int plugin_load(int file, struct plugin **loaded, char *why, size_t why_size);

/* By its name without the plugin's. NULL if there is none. */
const struct kernel *plugin_kernel(const struct plugin *plugin, const char *name);

/* How many are loaded. */
size_t plugin_count(void);

/* Plugins that can be found by name. All zeros is an empty shelf. */
LIST_HEAD(shelf, plugin);

/* Takes over a reference, and removes any other plugin of that name. */
void shelf_put(struct shelf *shelf, struct plugin *plugin);
struct plugin *shelf_find(const struct shelf *shelf, const char *name);

/* False if it is not there. */
bool shelf_remove(struct shelf *shelf, const char *name);
void shelf_clear(struct shelf *shelf);
