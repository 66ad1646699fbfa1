/* Prints an answer. `taken` may be NULL if it has the subject alone. */
#pragma once

#include "client/cli/why/answer.h"

void tell_in_words(const answer *found, const survey *taken);
void tell_in_json(const answer *found, const survey *taken);

/* Such as `job ID (std.fail "label")`. The caller frees it. */
char *tell_title(const phl_job_info *info);

enum {
    LINKS_AT_EACH_END = 12, /* of a longer chain; those between are left out */
    ROOTS_TOLD = 8,
};

/* The index of the next link to tell, after that one. */
static inline size_t link_after(const GArray *links, size_t index)
{
    bool skips = index + 1 == LINKS_AT_EACH_END && links->len > 2 * LINKS_AT_EACH_END + 1;
    return skips ? links->len - LINKS_AT_EACH_END : index + 1;
}
