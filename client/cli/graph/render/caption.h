/*
 * The sentences that are shown with a graph. They contain no text from users, so they need no
 * escaping. The caller frees each result.
 */
#pragma once

#include "client/cli/graph/model/fold.h"

/* "1,234" */
char *caption_number(uint64_t number);

/* How many jobs there are, and in which states. */
char *caption_summary(const fold *folded);

/* How long the critical path is, and what that counts. */
char *caption_critical_path(const fold *folded);

/*
 * Returns a sentence for each way in which the picture is incomplete, and one if there is a cycle.
 * Free the array with g_strfreev().
 */
char **caption_warnings(const fold *folded);
