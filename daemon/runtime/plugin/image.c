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

int image_refuse(struct complaint *why, struct refusal refusal)
{
    return complain(why, refusal.code, "%s: %s",
                    refusal.code == -ENOEXEC ? "is not a plugin that can be loaded"
                                             : "cannot be loaded",
                    refusal.why);
}

static struct refusal check(int file, off_t *size)
{
    struct stat status;
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return REFUSED(ENOEXEC, "it is not a regular file");
    *size = status.st_size;
    struct refusal refusal = elf_check(file, (size_t)*size);
    if (!refusal.code && *size > IMAGE_MAX)
        return REFUSED(EFBIG, "it is larger than the limit of 4 GiB");
    return refusal;
}

int image_check(int file, struct complaint *why)
{
    off_t size;
    struct refusal refusal = check(file, &size);
    return refusal.code ? image_refuse(why, refusal) : 0;
}

/* The folder */

/* False unless it is this user's alone, and code may run from it. */
static bool find_folder(char folder[FOLDER_MAX])
{
    struct stat status;
    struct statvfs system;
    (void)snprintf(folder, FOLDER_MAX, "/tmp/phalanstery-%u", geteuid());
    mkdir(folder, 0700);
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & 077) && statvfs(folder, &system) == 0 && !(system.f_flag & ST_NOEXEC);
}

/* Names begin with the time, so that they sort by age. A copy in use is locked. */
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
    /* An empty one may be about to be locked. */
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

static int set_origin(struct image *image)
{
    const char *slash = strrchr(image->original, '/');
    if (!slash)
        return 0;
    char *folder = strndup(image->original, (size_t)(slash - image->original) + 1);
    int error = folder ? elf_set_origin(&image->elf, folder) : -ENOMEM;
    free(folder);
    return error;
}

static struct refusal fill(struct image *image, int file, off_t size)
{
    off_t copied = 0;
    while (copied < size) {
        ssize_t sent = sendfile(image->fd, file, &copied, (size_t)(size - copied));
        if (sent == 0)
            break;
        if (sent < 0 && errno != EINTR)
            return REFUSED(errno, strerrordesc_np(errno));
    }
    /* Again, since the file may have changed meanwhile. */
    struct refusal refusal = elf_check(image->fd, (size_t)copied);
    if (refusal.code)
        return refusal;
    int error = elf_open(&image->elf, image->fd, (size_t)copied);
    if (!error)
        error = set_origin(image);
    return error ? REFUSED(-error, strerrordesc_np(-error)) : ACCEPTED;
}

static struct refusal copy(struct image *image, int file)
{
    off_t size;
    struct refusal refusal = check(file, &size);
    if (refusal.code)
        return refusal;
    if ((image->fd = create_named(image)) >= 0 && !fill(image, file, size).code)
        return ACCEPTED;
    drop_copy(image);
    if ((image->fd = memfd_create("phalanstery-plugin", MFD_CLOEXEC)) < 0)
        return REFUSED(errno, "there is no room for a copy of it");
    return fill(image, file, size);
}

int image_init(struct image *image, int file, const char *original, struct complaint *why)
{
    *image = (struct image){.fd = -1, .original = strdup(original)};
    if (!image->original)
        return complain_of_memory(why);
    struct refusal refusal = copy(image, file);
    if (!refusal.code)
        return 0;
    drop_copy(image);
    free(image->original);
    image->original = NULL;
    return image_refuse(why, refusal);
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
