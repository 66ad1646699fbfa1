/*
 * Flushes of files. NFS, FUSE and the like may report a write's error only to close(). For such a
 * file the library submits a flush, a job in which the daemon closes a copy of the descriptor. That
 * job fails with the error, so that phl_finish() learns of it.
 *
 * The library decides which files need flushes: regular files that are open for writing, unless
 * their file system is known to be local. It flushes one that has been written to when the program
 * calls phl_finish() or frees the file.
 */
#pragma once

#include <phalanstery/client.h>

#include <stdbool.h>

/*
 * Whether the file behind the descriptor needs flushes. It may hang, so call it without the lock.
 */
bool file_flush_is_needed(int fd);

/* Records that a write to the file was submitted. It ignores a file that needs no flushes. */
void file_flush_note_write(phl_connection *connection, uint64_t file);

/*
 * Takes the file off the connection's list, if it is there, and flushes it a last time if it has
 * been written to. May unlock.
 */
int file_flush_remove(phl_connection *connection, uint64_t file);

/* Submits a flush of each file that has been written to since its last. May unlock. */
int file_flush_all(phl_connection *connection);
