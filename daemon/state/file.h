/*
 * The bytes of a state file. Numbers are little-endian.
 *
 *     "PHLSTATE"    the format, in 32 bits    blocks
 *
 * A block is bytes and then their XXH3 hash, in 64 bits, whose seed is the block's offset in the
 * file. An entry (state.proto) is a block that begins with the size of the message, in 32 bits. The
 * contents of a value or a plugin are one block right behind its entry, which has their size.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/state/state.pb-c.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    STATE_FORMAT = 1
};

/*
 * A file that is either read or written. After an error the functions do nothing, so a caller may
 * check once, at the end.
 */
struct state_file {
    FILE *stream;
    bool is_written;
    uint64_t offset;
    uint64_t size;            /* of a file that is read */
    uint64_t sending, sent;   /* the offsets up to which a write to the disk has begun and ended */
    void (*progressed)(void); /* called every few megabytes */
    struct XXH3_state_s *hash;
    char *chunk, *stream_buffer;
    struct error *error; /* a clause such as "it ends early", or NULL */
};

/* Both take over the descriptor, which is at the start of the file. */
void state_file_begin_writing(struct state_file *file, int fd, void (*progressed)(void));
void state_file_begin_reading(struct state_file *file, int fd, void (*progressed)(void));

/* Closes it, and returns its error. Without one, what was written is then on the disk. */
MUST_USE struct error *state_file_close(struct state_file *file);

/* Takes over an error, which becomes the file's unless that has one. Accepts NULL. */
void state_file_fail(struct state_file *file, struct error *error);

void state_file_write_entry(struct state_file *file, const Phlstate__Entry *entry);

/*
 * Writes a block of contents. Another process may be changing them, but the hash is still that of
 * the bytes that were written.
 */
void state_file_write_contents(struct state_file *file, const char *bytes, size_t size);

/* Returns an entry to free with phlstate__entry__free_unpacked(), or NULL after an error. */
Phlstate__Entry *state_file_read_entry(struct state_file *file);

/* Whether the file has so many more bytes. If not, that is its error. */
bool state_file_has(struct state_file *file, uint64_t size);

/* Reads a block of contents. False if they are damaged, which is no error of the file. */
bool state_file_read_contents(struct state_file *file, char *bytes, size_t size);
