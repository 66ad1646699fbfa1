#include "daemon/store/memory.h"

#include "proto/shared_map.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int shared_memory_new(const char *name, size_t size, void **mapping)
{
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    void *memory = NULL;
    if (ftruncate(fd, (off_t)size) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        memory = shared_map(fd, size, PROT_READ | PROT_WRITE);
    if (!memory) {
        int error = errno;
        close(fd);
        return -error;
    }
    *mapping = memory;
    return fd;
}
