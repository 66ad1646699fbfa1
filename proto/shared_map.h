/* How every process maps a file that it shares with the daemon. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20
};

/*
 * Maps the first `size` bytes, for munmap(). The address is a multiple of HUGE_PAGE, or else Linux
 * would map the file's huge pages in small pieces. Returns NULL and sets errno if it fails.
 */
static inline void *shared_map(int fd, size_t size, int protection)
{
    char *room =
        mmap(NULL, size + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)room % HUGE_PAGE;
    char *memory = room + before;
    if (mmap(memory, size, protection, MAP_SHARED | MAP_NORESERVE | MAP_FIXED, fd, 0) ==
        MAP_FAILED) {
        int error = errno;
        munmap(room, size + HUGE_PAGE);
        errno = error;
        return NULL;
    }
    if (before > 0)
        munmap(room, before);
    munmap(memory + size + -size % (size_t)sysconf(_SC_PAGESIZE), HUGE_PAGE - before);
    /* A core dump would touch every page, and so allocate them all. */
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}
