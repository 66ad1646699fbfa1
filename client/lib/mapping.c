#include "client/lib/mapping.h"

#include "client/lib/error.h"

#include <sys/mman.h>

int mapping_new(int fd, size_t size, int protection, const char *what, void **memory)
{
    int sharing = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void *mapped = mmap(NULL, size, protection, sharing | MAP_NORESERVE, fd, 0);
    if (mapped == MAP_FAILED) {
        int code = error_from_errno();
        return FAIL_WHY(code, "cannot map %zu bytes for %s", size, what);
    }
    /* Dumping core would fill every hole of the file. */
    if (fd >= 0)
        (void)madvise(mapped, size, MADV_DONTDUMP);
    *memory = mapped;
    return 0;
}

void mapping_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
