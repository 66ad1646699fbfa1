#include "client/lib/mapping.h"

#include "client/lib/error.h"
#include "proto/shared_map.h"

#include <sys/mman.h>

static void *private_map(size_t size, int protection)
{
    void *mapped = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

int mapping_new(int fd, size_t size, int protection, const char *what, void **memory)
{
    void *mapped = fd < 0 ? private_map(size, protection) : shared_map(fd, size, protection);
    if (!mapped) {
        int code = error_from_errno();
        return FAIL_WHY(code, "cannot map %zu bytes for %s", size, what);
    }
    *memory = mapped;
    return 0;
}

void mapping_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
