/* The files of a connection that need a flush after a write. job/file_flush.h says why. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct flush_entry {
    uint64_t file;   /* its handle, or 0 if the entry is free */
    bool is_written; /* since its last flush */
};

/*
 * All zeros is an empty list. An entry keeps its index, so a pass over the list misses none even if
 * it unlocks on the way.
 */
struct flush_list {
    struct flush_entry *entries;
    size_t count;
};

void flush_list_deinit(struct flush_list *list);

/* Adds a file that has not been written to. Returns 0 or -ENOMEM. */
int flush_list_add(struct flush_list *list, uint64_t file);

/* Returns the file's entry, or NULL. The pointer is valid until the next file is added. */
struct flush_entry *flush_list_find(const struct flush_list *list, uint64_t file);
