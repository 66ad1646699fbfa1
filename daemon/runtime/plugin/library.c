#include "daemon/runtime/plugin/library.h"

#include "daemon/base/error.h"
#include "daemon/runtime/plugin/image.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * A debugger opens this path too, so it must not say "self". dlopen() returns the old code for a
 * path that it still knows, and some objects never unload. So each load spells the path in a new
 * way: a count in binary, with "/" for 0 and "./" for 1.
 */
static void fresh_path(char *path, size_t size, int image)
{
    static unsigned long loads;
    char process[16] = "";
    (void)!readlink("/proc/self", process, sizeof process - 1);
    char *end = path + snprintf(path, size, "/proc/%s/fd/", process);
    for (unsigned long bits = loads++; bits; bits >>= 1)
        end = stpcpy(end, bits & 1 ? "./" : "/");
    (void)snprintf(end, size - (size_t)(end - path), "%d", image);
}

static const char *loader_message(const char *path)
{
    const char *text = dlerror(); // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
    size_t length = strlen(path);
    return strncmp(text, path, length) == 0 && text[length] == ':' ? text + length + 2 : text;
}

/*
 * dlopen() sets no errno, but its message ends with the text of one. This finds the transient ones,
 * which are not the file's fault.
 */
static int code_of(const char *message)
{
    const char *last = strrchr(message, ':');
    char words[128];
    for (size_t i = 0; last && last[1] == ' ' && i < TRANSIENT_ERRNO_COUNT; i++)
        if (strcmp(last + 2, strerror_r(transient_errnos[i], words, sizeof words)) == 0)
            return transient_errnos[i];
    return ENOEXEC;
}

/*
 * One thread may load a library to the address from which another has just unloaded one. TSan sees
 * neither the loader's lock nor its mappings, and would take the two libraries' data for the same.
 */
static void sync_with_loader(void)
{
#ifdef __SANITIZE_THREAD__
    static atomic_uint syncs;
    atomic_fetch_add(&syncs, 1);
#endif
}

static struct link_map *map_of(void *library)
{
    struct link_map *map = NULL;
    dlinfo(library, RTLD_DI_LINKMAP, &map);
    return map;
}

/*
 * Changes the library's name in the loader's list, which is what dladdr() returns and what a
 * debugger opens for a core file. The loader will free the new name. Returns the old one, which is
 * not freed yet because a thread that a constructor has started may be reading it.
 */
static char *rename_map(struct link_map *map, const char *original)
{
    char *old = map->l_name;
    char *name = access(original, R_OK) == 0 ? strdup(original) : realpath(old, NULL);
    if (!name)
        return NULL;
    map->l_name = name;
    return old;
}

struct error *library_open(struct library *library, int image, const char *original)
{
    char path[192];
    fresh_path(path, sizeof path, image);
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    sync_with_loader();
    if (!library->handle) {
        const char *message = loader_message(path);
        return image_refuse(error_new(code_of(message), "%s", message));
    }
    library->first_name = rename_map(map_of(library->handle), original);
    return NULL;
}

static void keep_dependencies(const struct link_map *map)
{
    const ElfW(Dyn) *entry = map->l_ld;
    while (entry->d_tag != DT_STRTAB)
        entry++;
    /* On some architectures the loader leaves the address as it is in the file. */
    uintptr_t strings = entry->d_un.d_ptr + (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0);
    for (entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const char *name = (const char *)(strings + entry->d_un.d_val);
        void *needed = entry->d_tag == DT_NEEDED
                           ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)
                           : NULL;
        if (needed)
            dlclose(needed);
    }
}

void library_close(struct library *library)
{
    keep_dependencies(map_of(library->handle));
    sync_with_loader();
    dlclose(library->handle);
    free(library->first_name);
}
