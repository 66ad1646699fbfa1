/* Prints an explanation as the JSON that phalanstery-why(1) describes. */
#pragma once

#include "client/cli/why/explanation.h"

/* `daemon` may be NULL if the chain has only the subject. */
void explanation_print_json(const explanation *found, const daemon_state *daemon);
