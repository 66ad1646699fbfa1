#include "daemon/runtime/plugin/image.h"

#include "daemon/base/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define IMAGE_MAX ((off_t)4 << 30)

enum {
    LINKS_KEPT = 64,
    FOLDER_MAX = 32,
};

struct error *image_refuse(struct error *error)
{
    bool is_invalid = error && error->code == -ENOEXEC;
    return error_prefix(
        error, "%s: ", is_invalid ? "is not a plugin that can be loaded" : "cannot be loaded");
}

struct error *image_does_not_fit(void)
{
    return error_new(-ENOMEM, "does not fit in memory");
}

static struct error *check(int file, off_t *size)
{
    struct stat status;
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return error_new(-ENOEXEC, "it is not a regular file");
    *size = status.st_size;
    struct error *error = elf_check(file, (size_t)*size);
    if (!error && *size > IMAGE_MAX)
        return error_new(-EFBIG, "it is larger than the limit of 4 GiB");
    return error;
}

struct error *image_check(int file)
{
    off_t size;
    return image_refuse(check(file, &size));
}

/* The folder */

/* Makes the folder if needed. False unless it is this user's alone and code may run there. */
static bool find_folder(char folder[FOLDER_MAX])
{
    struct stat status;
    struct statvfs system;
    (void)snprintf(folder, FOLDER_MAX, "/tmp/phalanstery-%u", geteuid());
    mkdir(folder, 0700);
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & 077) && statvfs(folder, &system) == 0 && !(system.f_flag & ST_NOEXEC);
}

/*
 * Creates the copy's file, and returns its descriptor or -1. Names begin with the time, so that
 * they sort by age. A copy is locked while it is in use.
 */
static int create_named(struct image *image)
{
    char folder[FOLDER_MAX];
    const char *name = strrchr(image->original, '/');
    if (!find_folder(folder) ||
        asprintf(&image->path, "%s/%016" PRIx64 "-%.128s", folder, clock_ns(CLOCK_REALTIME),
                 name ? name + 1 : "plugin.so") < 0) {
        image->path = NULL;
        return -1;
    }
    int fd = open(image->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    if (fd < 0) {
        free(image->path);
        image->path = NULL;
    } else {
        flock(fd, LOCK_SH);
    }
    return fd;
}

static bool is_abandoned(int folder, const char *name)
{
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    /* An empty file may be one that is about to be locked. */
    bool is_free = lseek(fd, 0, SEEK_END) > 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;
    close(fd);
    return is_free;
}

/* Removes the older links, and the copies of processes that were killed. */
static void prune(void)
{
    char path[FOLDER_MAX];
    struct dirent **entries = NULL;
    int folder = find_folder(path) ? open(path, O_PATH | O_CLOEXEC) : -1;
    if (folder < 0)
        return;
    unsigned links = 0;
    for (int i = scandirat(folder, ".", &entries, NULL, alphasort); i-- > 0; free(entries[i])) {
        struct stat status;
        const char *name = entries[i]->d_name;
        if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (S_ISLNK(status.st_mode) ? ++links > LINKS_KEPT
                                     : S_ISREG(status.st_mode) && is_abandoned(folder, name)))
            unlinkat(folder, name, 0);
    }
    free(entries);
    close(folder);
}

/* Copying */

static void drop_copy(struct image *image)
{
    elf_close(&image->elf);
    if (image->path)
        unlink(image->path);
    if (image->fd >= 0)
        close(image->fd);
    free(image->path);
    *image = (struct image){.fd = -1, .original = image->original};
}

static struct error *set_origin(struct image *image)
{
    const char *slash = strrchr(image->original, '/');
    if (!slash)
        return NULL;
    char *folder = strndup(image->original, (size_t)(slash - image->original) + 1);
    struct error *error = folder ? elf_set_origin(&image->elf, folder) : error_from_code(-ENOMEM);
    free(folder);
    return error;
}

static struct error *fill(struct image *image, int file, off_t size)
{
    off_t copied = 0;
    while (copied < size) {
        ssize_t sent = sendfile(image->fd, file, &copied, (size_t)(size - copied));
        if (sent == 0)
            break;
        if (sent < 0 && errno != EINTR)
            return error_from_code(errno);
    }
    /* The copy is checked too, since the file may have changed meanwhile. */
    struct error *error = elf_check(image->fd, (size_t)copied);
    if (error)
        return error;
    error = elf_open(&image->elf, image->fd, (size_t)copied);
    return error ? error : set_origin(image);
}

static struct error *copy(struct image *image, int file)
{
    off_t size = 0;
    struct error *error = check(file, &size);
    if (error)
        return error;
    if ((image->fd = create_named(image)) >= 0 && error_into_code(fill(image, file, size)) == 0)
        return NULL;
    drop_copy(image);
    if ((image->fd = memfd_create("phalanstery-plugin", MFD_CLOEXEC)) < 0)
        return error_new(errno, "there is no room for a copy of it");
    return fill(image, file, size);
}

struct error *image_init(struct image *image, int file, const char *original)
{
    *image = (struct image){.fd = -1, .original = strdup(original)};
    if (!image->original)
        return image_does_not_fit();
    struct error *error = copy(image, file);
    if (!error)
        return NULL;
    drop_copy(image);
    free(image->original);
    image->original = NULL;
    return image_refuse(error);
}

bool image_equals(const struct image *one, const struct image *other)
{
    char left[1 << 14];
    char right[sizeof left];
    for (off_t at = 0;;) {
        ssize_t size = pread(one->fd, left, sizeof left, at);
        if (size < 0 || pread(other->fd, right, sizeof right, at) != size ||
            memcmp(left, right, (size_t)size) != 0)
            return false;
        if (size == 0)
            return true;
        at += size;
    }
}

void image_deinit(struct image *image)
{
    char *path = image->path ? strdup(image->path) : NULL;
    drop_copy(image);
    if (path) {
        (void)!symlink(image->original, path);
        prune();
    }
    free(path);
    free(image->original);
    image->original = NULL;
}
