/* Prints an explanation as a sentence, with a line for each link. */
#pragma once

#include "client/cli/why/explanation.h"

/* `taken` may be NULL if the chain has only the subject. */
void tell_in_words(const answer *found, const survey *taken);

/* Names an outcome, as in `job ID (std.fail "label")`. The caller frees the text. */
char *tell_title(const phl_job_info *info);
