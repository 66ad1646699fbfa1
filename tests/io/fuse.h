/*
 * A file system that answers no read or write until it is told to. It is mounted nowhere that
 * another process could see, and goes when the test ends.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    HUNG_FILE_SIZE = 1 << 20, /* of each file, whose bytes are all HUNG_BYTE */
    HUNG_BYTE = 'h',
};

struct hung_system;

/*
 * Skips the test where it may not mount. Without the page cache a thread waits for its own request,
 * and not even SIGKILL ends that.
 */
struct hung_system *hung_system_new(bool uses_page_cache);

/* Opens the file of that number, for reading and writing. */
int hung_system_open(struct hung_system *system, unsigned number);

/* Waits until so many reads and writes have come. */
void hung_system_await(struct hung_system *system, size_t count);

/* The calls whose answer a test can choose. */
enum hung_call {
    HUNG_FSYNC,
    HUNG_CLOSE,
    HUNG_CALLS,
};

/* `error` is a negative errno or 0. Linux takes -ENOSYS, the first, for a lasting success. */
void hung_system_fail(struct hung_system *system, enum hung_call call, int error);

/* How many such calls have come. */
size_t hung_system_count(struct hung_system *system, enum hung_call call);

/* Answers the reads and writes that have come, and all later ones. */
void hung_system_resume(struct hung_system *system);
