#include "daemon/store/shared_memory.h"

#include "proto/shared_map.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

static size_t resource_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? MIN(limit.rlim_cur, SIZE_MAX) : SIZE_MAX;
}

size_t shared_memory_file_most(void)
{
    return resource_limit(RLIMIT_FSIZE);
}

size_t shared_memory_most(unsigned share)
{
    return MIN(shared_memory_file_most(), resource_limit(RLIMIT_AS) / share);
}

int shared_memory_new(const char *name, size_t size, void **mapping)
{
    return shared_memory_new_part(name, size, size, mapping);
}

int shared_memory_new_part(const char *name, size_t size, size_t mapped, void **mapping)
{
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    void *memory = NULL;
    if (ftruncate(fd, (off_t)size) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        memory = shared_map(fd, mapped, PROT_READ | PROT_WRITE);
    if (!memory) {
        int code = errno;
        close(fd);
        return -code;
    }
    *mapping = memory;
    return fd;
}
