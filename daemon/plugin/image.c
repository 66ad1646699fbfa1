#include "daemon/plugin/image.h"

#include "daemon/core/errors.h"
#include "daemon/core/fault.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define IMAGE_MAX ((off_t)4 << 30)

static struct refusal check_header(int file, off_t size)
{
    ElfW(Ehdr) header;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN)
        return REFUSED(ENOEXEC, "it is not a shared object");
    if (header.e_phentsize != sizeof(ElfW(Phdr)))
        return REFUSED(ENOEXEC, "it was built for another kind of machine");

    /* The loader maps segments without looking, and would take a SIGBUS past the end. */
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t at = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, at) != sizeof segment ||
            (segment.p_filesz > 0 && (segment.p_offset > (size_t)size ||
                                      segment.p_filesz > (size_t)size - segment.p_offset)))
            return REFUSED(ENOEXEC, "the file is truncated");
    }
    return ACCEPTED;
}

static struct refusal copy(int file, int image)
{
    struct stat status;
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return REFUSED(ENOEXEC, "it is not a regular file");
    /* Once before copying, to be quick about a large file of another kind. */
    struct refusal refusal = check_header(file, status.st_size);
    if (refusal.code)
        return refusal;
    if (status.st_size > IMAGE_MAX)
        return REFUSED(EFBIG, "it is larger than the limit of 4 GiB");
    off_t copied = 0;
    while (copied < status.st_size) {
        ssize_t sent = sendfile(image, file, &copied, (size_t)(status.st_size - copied));
        if (sent == 0)
            break;
        if (sent < 0 && errno != EINTR)
            return REFUSED(errno, "it cannot be read");
    }
    return check_header(image, copied);
}

static int refuse(struct complaint *why, struct refusal refusal)
{
    return complain(why, refusal.code, "%s: %s",
                    refusal.code == -ENOEXEC ? "is not a plugin that can be loaded"
                                             : "cannot be loaded",
                    refusal.why);
}

int image_copy(int file, struct complaint *why)
{
    int image = memfd_create("phalanstery-plugin", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (image < 0)
        return refuse(why, REFUSED(errno, "the daemon cannot make a copy of it"));
    struct refusal refusal = copy(file, image);
    if (!refusal.code && fcntl(image, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) < 0)
        refusal = REFUSED(errno, "the daemon cannot seal its copy");
    if (!refusal.code)
        return image;
    close(image);
    return refuse(why, refusal);
}

/*
 * dlopen() returns the old code for a path that it still knows, and some objects never unload. So
 * each load spells the path in a new way: a count in binary, with "/" for 0 and "./" for 1.
 */
static void fresh_path(char *path, size_t size, int image)
{
    static unsigned long loads;
    char *end = stpcpy(path, "/proc/self/fd/");
    for (unsigned long bits = loads++; bits; bits >>= 1)
        end = stpcpy(end, bits & 1 ? "./" : "/");
    (void)snprintf(end, size - (size_t)(end - path), "%d", image);
}

static const char *loader_complaint(const char *path)
{
    const char *text = dlerror(); // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
    size_t length = strlen(path);
    return strncmp(text, path, length) == 0 && text[length] == ':' ? text + length + 2 : text;
}

/* dlopen() gives no code, but its words end with one. A shortage is not the file's fault. */
static int code_of(const char *complaint)
{
    const char *last = strrchr(complaint, ':');
    char words[128];
    for (size_t i = 0; last && last[1] == ' ' && i < PASSING_ERROR_COUNT; i++)
        if (strcmp(last + 2, strerror_r(passing_errors[i], words, sizeof words)) == 0)
            return passing_errors[i];
    return ENOEXEC;
}

/*
 * One thread may load a library to the address from which another has just unloaded one. TSan sees
 * neither the loader's lock nor its mappings, and would take the two libraries' data for the same.
 */
static void meet_loader(void)
{
#ifdef __SANITIZE_THREAD__
    static atomic_uint meetings;
    atomic_fetch_add(&meetings, 1);
#endif
}

int image_open(int image, void **library, struct complaint *why)
{
    char path[192];
    fresh_path(path, sizeof path, image);
    *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    meet_loader();
    if (*library)
        return 0;
    const char *complaint = loader_complaint(path);
    return refuse(why, REFUSED(code_of(complaint), complaint));
}

void image_close(void *library)
{
    meet_loader();
    dlclose(library);
}
