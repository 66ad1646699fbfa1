/*
 * The state directory. The name of the file in it says whether that is up to date:
 *
 *     state       what the last daemon had when it stopped
 *     state.old   a daemon has served clients since this was saved
 *     state.new   a save that is under way, or was cut short
 *     unsaved     an empty file in place of state.old, until the first save
 *
 * Each change is one rename, so a kill at any moment leaves a whole file under a true name. A saved
 * file goes only when a newer one is on the disk. One daemon at a time has the directory locked.
 */
#pragma once

#include "daemon/base/error.h"

#include <stdbool.h>

struct state_folder {
    char *path; /* NULL if the daemon has none */
    int fd;
    char *file;    /* the path of the file that there is to restore, or NULL */
    bool is_stale; /* `file` is state.old */
};

/* Makes the directory if need be, and locks it. Close it also after a failure. */
MUST_USE struct error *state_folder_open(struct state_folder *folder, const char *path);
void state_folder_close(struct state_folder *folder);

/* Opens `file`. The caller closes *fd. */
MUST_USE struct error *state_folder_read(const struct state_folder *folder, int *fd);

/* Gives `file` a second name, which no daemon removes. The caller frees *kept, its path. */
MUST_USE struct error *state_folder_keep_damaged(const struct state_folder *folder, char **kept);

/* Renames state to state.old, or makes `unsaved`. It comes before the first client is let in. */
MUST_USE struct error *state_folder_mark_stale(const struct state_folder *folder);

/* Makes state.new. The caller closes *fd, and then commits or abandons the save. */
MUST_USE struct error *state_folder_begin_save(const struct state_folder *folder, int *fd);
MUST_USE struct error *state_folder_commit_save(const struct state_folder *folder);
void state_folder_abandon_save(const struct state_folder *folder);

/*
 * A trusted plugin that crashes or hangs as it loads would do so at each start. So the file
 * PLUGIN.loading exists while it loads. This makes that file, and returns false if an earlier
 * daemon has left it.
 */
bool state_folder_begin_loading(const struct state_folder *folder, const char *plugin);
void state_folder_end_loading(const struct state_folder *folder, const char *plugin);

/* Copies a saved plugin that does not come back to PLUGIN.so. The caller frees *kept. */
MUST_USE struct error *state_folder_keep_plugin(const struct state_folder *folder,
                                                const char *plugin, int file, char **kept);
