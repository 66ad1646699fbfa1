#include "client/lib/base/mapping.h"

#include "client/lib/base/error.h"
#include "proto/shared_map.h"

#include <sys/mman.h>

int mapping_new(int fd, size_t size, int protection, const char *what, void **memory)
{
    void *mapped =
        fd < 0 ? sparse_map(NULL, size, protection, -1) : shared_map(fd, size, protection);
    if (!mapped) {
        int code = error_from_errno();
        return FAIL_ERRNO(code, "cannot map %zu bytes for %s", size, what);
    }
    *memory = mapped;
    return 0;
}

int mapping_open(void *memory, const void *end, const char *what)
{
    size_t size = (size_t)((const char *)end - (char *)memory);
    if (mprotect(memory, size, PROT_READ | PROT_WRITE) == 0)
        return 0;
    int code = error_from_errno();
    return FAIL_ERRNO(code, "cannot map %zu bytes for %s", size, what);
}

void mapping_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
