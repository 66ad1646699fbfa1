/* Sentences about a graph. They hold no text of users. Free each result with g_free(). */
#pragma once

#include "client/cli/graph/model/fold.h"

/* "1,234" */
char *caption_number(uint64_t number);

/* How many jobs there are, and in which states. */
char *caption_summary(const fold *folded);

/* How long the critical path is, and what that counts. */
char *caption_critical_path(const fold *folded);

/* Ways in which the picture is less than the truth, and a cycle. Free it with g_strfreev(). */
char **caption_warnings(const fold *folded);
