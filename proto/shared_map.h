/* How every process maps a file that it shares with the daemon. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    LARGE_MAPPING = 256 << 20,
};

/*
 * At the end Valgrind searches all that is readable and writable for pointers, which would allocate
 * every page of a sparse file. It skips what is only writable, which processors let be read too.
 * But it refuses a futex there, and those are in the small files.
 */
static inline int shared_map_protection(size_t size, int wanted)
{
    const char *preloaded = getenv("LD_PRELOAD"); // NOLINT(concurrency-mt-unsafe): it only reads
    bool is_searched = wanted & PROT_WRITE && preloaded && strstr(preloaded, "/vgpreload_");
    return is_searched && size >= LARGE_MAPPING ? PROT_WRITE : wanted;
}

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
    if (mmap(memory, size, shared_map_protection(size, protection),
             MAP_SHARED | MAP_NORESERVE | MAP_FIXED, fd, 0) == MAP_FAILED) {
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
