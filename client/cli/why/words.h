/* Prints an explanation as a sentence, with a line for each link. */
#pragma once

#include "client/cli/why/explanation.h"

/* `daemon` may be NULL if the chain has only the subject. */
void words_print_explanation(const explanation *found, const daemon_state *daemon);

/* Names an outcome, as in `job ID (std.fail "label")`. The caller frees the text. */
char *words_title(const phl_job_info *info);
