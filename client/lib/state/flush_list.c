#include "client/lib/state/flush_list.h"

#include "client/lib/base/error.h"

#include <stdlib.h>

void flush_list_deinit(struct flush_list *list)
{
    free(list->entries);
}

struct flush_entry *flush_list_find(const struct flush_list *list, uint64_t file)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].file == file)
            return &list->entries[i];
    return NULL;
}

int flush_list_add(struct flush_list *list, uint64_t file)
{
    struct flush_entry *entry = flush_list_find(list, 0);
    if (!entry) {
        struct flush_entry *entries = reallocarray(list->entries, list->count + 1, sizeof *entries);
        if (!entries)
            return FAIL_MEMORY();
        list->entries = entries;
        entry = &entries[list->count++];
    }
    *entry = (struct flush_entry){file, false};
    return 0;
}
