/*
 * How every process maps a file that it shares with the daemon, and other sparse memory. Such a
 * mapping is far larger than what is in use, so nothing may make all of it resident.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102 /* for shared memory since Linux 6.15 */
#endif

enum {
    HUGE_PAGE = 2 << 20,
    LARGE_MAPPING = 256 << 20,
    PAGE_MOST = 64 << 10, /* no system's pages are larger */
};

/*
 * Returns the protection to map with. At the end Valgrind searches all that is readable and
 * writable for pointers, which would allocate every page of a sparse file. It skips what is only
 * writable, which processors allow to be read too. But it refuses a futex there, so the small
 * files, which hold the futexes, are mapped as usual.
 */
static inline int shared_map_protection(size_t size, int wanted)
{
    const char *preloaded = getenv("LD_PRELOAD"); // NOLINT(concurrency-mt-unsafe): it only reads
    bool is_searched = wanted & PROT_WRITE && preloaded && strstr(preloaded, "/vgpreload_");
    return is_searched && size >= LARGE_MAPPING ? PROT_WRITE : wanted;
}

/* Unmaps after a failure, and returns NULL with errno as it was. */
static inline void *sparse_map_undo(void *memory, size_t size)
{
    int error = errno;
    munmap(memory, size);
    errno = error;
    return NULL;
}

/*
 * Maps a file, or private zeros if `fd` is -1, at `place` or anywhere for NULL. Returns NULL and
 * sets errno if it fails.
 *
 * After mlockall(MCL_FUTURE), Linux fills a new mapping or refuses it for RLIMIT_MEMLOCK. But an
 * unlocked mapping stays unlocked when it grows. So in that case the mapping begins as one page,
 * which is unlocked and then grown.
 */
static inline void *sparse_map(void *place, size_t size, int protection, int fd)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int flags = MAP_NORESERVE | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
    void *first = mmap(NULL, page, PROT_NONE, flags, fd, 0);
    if (first == MAP_FAILED)
        return NULL;
    if (madvise(first, page, MADV_DONTNEED) == 0) { /* this fails for a locked page */
        munmap(first, page);
        void *memory = mmap(place, size, protection, flags | (place ? MAP_FIXED : 0), fd, 0);
        return memory == MAP_FAILED ? NULL : memory;
    }
    munlock(first, page);
    void *memory = mremap(first, page, size, MREMAP_MAYMOVE | (place ? MREMAP_FIXED : 0), place);
    if (memory == MAP_FAILED)
        return sparse_map_undo(first, page);
    if (mprotect(memory, size, protection) == 0)
        return memory;
    return place ? NULL : sparse_map_undo(memory, size);
}

/*
 * Makes the first page of a mapping a guard, so that mlockall(MCL_CURRENT) passes over the rest:
 * that call fills each mapping only up to the first page that faults.
 */
static inline void sparse_map_shield(void *memory)
{
    madvise(memory, (size_t)sysconf(_SC_PAGESIZE), MADV_GUARD_INSTALL);
}

/*
 * Maps the first `size` bytes of a file, for munmap() to undo. The address is a multiple of
 * HUGE_PAGE, or else Linux would map the file's huge pages in small pieces. Returns NULL and sets
 * errno if it fails.
 */
static inline void *shared_map(int fd, size_t size, int protection)
{
    char *room = sparse_map(NULL, size + HUGE_PAGE, PROT_NONE, -1);
    if (!room)
        return NULL;
    size_t before = -(uintptr_t)room % HUGE_PAGE;
    char *memory = room + before;
    char *end = memory + size + -size % (size_t)sysconf(_SC_PAGESIZE);
    if (!sparse_map(memory, size, shared_map_protection(size, protection), fd))
        return sparse_map_undo(room, size + HUGE_PAGE);
    if (before > 0)
        munmap(room, before);
    munmap(end, HUGE_PAGE - before);
    /* A core dump would touch every page, and so allocate them all. */
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}
