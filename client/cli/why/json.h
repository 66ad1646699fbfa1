/* Prints an explanation as the JSON that phalanstery-why(1) describes. */
#pragma once

#include "client/cli/why/explanation.h"

/* `taken` may be NULL if the chain has only the subject. */
void tell_in_json(const answer *found, const survey *taken);
