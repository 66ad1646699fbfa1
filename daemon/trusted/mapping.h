/*
 * A trusted plugin's code in the daemon, which can outlast its version.
 *
 * It stays while any thread lives that has started since it was loaded, since that may be running
 * it. It stays for good if it can leave a destructor with a thread, or asks not to be unloaded. The
 * next load of the same bytes may then take it up as it was left.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/runtime/job/kernel.h"

struct mapping;

/* For the loader. The caller keeps the file. `path` is absolute or empty. */
struct mapping *mapping_open(int file, const char *path, struct error **error);

/* The descriptor of its copy, which it keeps. */
int mapping_file(const struct mapping *mapping);

/* For dlsym(). */
void *mapping_handle(const struct mapping *mapping);

/* Its id is 0 until the caller sets it. So it is not 0 in one that has been taken up again. */
struct context *mapping_context(struct mapping *mapping);

/*
 * From any thread. `is_intact` says that its code could go on as if it had never been unloaded.
 * This may run the destructors of any plugin.
 */
void mapping_close(struct mapping *mapping, bool is_intact);
