/*
 * NFS, FUSE and the like may report a write's error only to close(). For such a file the library
 * submits a flush, which is a job that fails with that error, so that phl_finish() learns of it.
 */
#pragma once

#include <phalanstery/client.h>

#include <stdbool.h>

/* Whether the descriptor leads to such a file. It may hang, so call it without the lock. */
bool file_flush_is_needed(int fd);

/* These two accept the handle of any file. The second flushes it a last time, and may unlock. */
void file_flush_note_write(phl_connection *connection, uint64_t file);
int file_flush_remove(phl_connection *connection, uint64_t file);

/* Submits a flush of each file that has been written to since its last. May unlock. */
int file_flush_all(phl_connection *connection);
