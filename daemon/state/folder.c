#include "daemon/state/folder.h"

#include "daemon/server/support/log.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CURRENT "state"
#define STALE "state.old"
#define UNFINISHED "state.new"
#define DAMAGED "state.damaged"
#define UNSAVED "unsaved"
#define LOADING ".loading"

static struct error *failure(const struct state_folder *folder, const char *action)
{
    return error_from_errno(errno, "cannot %s the state directory %s", action, folder->path);
}

/* Whether the file exists. One that cannot be examined counts, so that reading it reports why. */
static bool has(const struct state_folder *folder, const char *name)
{
    return faccessat(folder->fd, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

static int create(const struct state_folder *folder, const char *name)
{
    return openat(folder->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

struct error *state_folder_open(struct state_folder *folder, const char *path)
{
    *folder = (struct state_folder){.path = g_strdup(path), .fd = -1};
    if (g_mkdir_with_parents(path, 0700) < 0)
        return failure(folder, "make");
    if ((folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return failure(folder, "open");
    if (flock(folder->fd, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK
                   ? error_new(-EBUSY, "another daemon is using the state directory %s", path)
                   : failure(folder, "lock");
    /* At the stop it would be too late to find out that the directory cannot be written. */
    if (faccessat(folder->fd, ".", W_OK | X_OK, AT_EACCESS) < 0)
        return failure(folder, "write to");
    if (unlinkat(folder->fd, UNFINISHED, 0) == 0)
        log_warning("the last daemon was ended while it saved its state in %s", path);

    folder->is_stale = !has(folder, CURRENT) && has(folder, STALE);
    if (folder->is_stale || has(folder, CURRENT))
        folder->file = g_build_filename(path, folder->is_stale ? STALE : CURRENT, NULL);
    else if (has(folder, UNSAVED))
        log_error("the last daemon ended without saving its state, and %s has no earlier one",
                  path);
    return NULL;
}

void state_folder_close(struct state_folder *folder)
{
    if (folder->path && folder->fd >= 0)
        close(folder->fd);
    g_free(folder->path);
    g_free(folder->file);
    *folder = (struct state_folder){0};
}

static const char *name_of_file(const struct state_folder *folder)
{
    return folder->is_stale ? STALE : CURRENT;
}

/* The file has code that the daemon will run, so it must not be another user's. */
struct error *state_folder_read(const struct state_folder *folder, int *fd)
{
    struct stat status;
    *fd = openat(folder->fd, name_of_file(folder), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (*fd < 0)
        return error_from_code(errno);
    struct error *error = NULL;
    if (fstat(*fd, &status) < 0)
        error = error_from_code(errno);
    else if (!S_ISREG(status.st_mode))
        error = error_new(-EINVAL, "it is not a regular file");
    else if (status.st_uid != geteuid())
        error = error_new(-EPERM, "it does not belong to the daemon's user");
    if (error)
        close(*fd);
    return error;
}

struct error *state_folder_keep_damaged(const struct state_folder *folder, char **kept)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *name = g_strdup_printf(DAMAGED ".%u", number);
        if (linkat(folder->fd, name_of_file(folder), folder->fd, name, 0) == 0) {
            *kept = g_build_filename(folder->path, name, NULL);
            return NULL;
        }
        if (errno != EEXIST)
            return failure(folder, "keep the damaged file in");
    }
}

static int rename_durably(const struct state_folder *folder, const char *from, const char *to)
{
    return renameat(folder->fd, from, folder->fd, to) < 0 ? -1 : fsync(folder->fd);
}

/* Makes an empty file. False if it existed already. */
static bool set_mark(const struct state_folder *folder, const char *name)
{
    int mark = create(folder, name);
    if (mark >= 0)
        close(mark);
    return mark >= 0 || errno != EEXIST;
}

struct error *state_folder_mark_stale(const struct state_folder *folder)
{
    if (!folder->file)
        set_mark(folder, UNSAVED);
    else if (!folder->is_stale && rename_durably(folder, CURRENT, STALE) < 0)
        return failure(folder, "write to");
    return NULL;
}

struct error *state_folder_begin_save(const struct state_folder *folder, int *fd)
{
    *fd = create(folder, UNFINISHED);
    return *fd < 0 ? error_from_code(errno) : NULL;
}

struct error *state_folder_commit_save(const struct state_folder *folder)
{
    if (rename_durably(folder, UNFINISHED, CURRENT) < 0)
        return error_from_code(errno);
    unlinkat(folder->fd, STALE, 0);
    unlinkat(folder->fd, UNSAVED, 0);
    return NULL;
}

void state_folder_abandon_save(const struct state_folder *folder)
{
    unlinkat(folder->fd, UNFINISHED, 0);
}

bool state_folder_begin_loading(const struct state_folder *folder, const char *plugin)
{
    g_autofree char *mark = g_strconcat(plugin, LOADING, NULL);
    return set_mark(folder, mark);
}

void state_folder_end_loading(const struct state_folder *folder, const char *plugin)
{
    g_autofree char *mark = g_strconcat(plugin, LOADING, NULL);
    unlinkat(folder->fd, mark, 0);
}

struct error *state_folder_keep_plugin(const struct state_folder *folder, const char *plugin,
                                       int file, char **kept)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) bytes = g_mapped_file_new_from_fd(file, FALSE, &error);
    *kept = g_strdup_printf("%s/%s.so", folder->path, plugin);
    if (bytes)
        g_file_set_contents_full(
            *kept, g_mapped_file_get_contents(bytes), (gssize)g_mapped_file_get_length(bytes),
            G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, &error);
    return error ? error_new(-EIO, "%s", error->message) : NULL;
}
