/*
 * A trusted plugin's code in the daemon, which can outlast the plugin's version.
 *
 * The code stays mapped while any thread lives that has started since it was loaded, since that
 * thread may be running it. It stays for good if it can leave a destructor with a thread, or asks
 * not to be unloaded. The next load of the same bytes may then reuse it as it was left.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/runtime/job/kernel.h"

struct mapping;

/*
 * Loads a copy of the file, or reuses a mapping of the same bytes. Only the loader thread calls it.
 * The caller keeps the file. `path` is absolute or empty.
 */
struct mapping *mapping_open(int file, const char *path, struct error **error);

/* Returns the descriptor of the copy, which stays the mapping's. */
int mapping_file(const struct mapping *mapping);

/* Returns the handle for dlsym(). */
void *mapping_handle(const struct mapping *mapping);

/* The context's id is 0 until the caller sets it. So it is not 0 in a mapping that is reused. */
struct context *mapping_context(struct mapping *mapping);

/*
 * From any thread. `is_intact` says that the code could go on as if it had never been unloaded.
 * This may run the destructors of any plugin.
 */
void mapping_close(struct mapping *mapping, bool is_intact);
