/* A named value as the JSON object that phalanstery(1) describes. */
#pragma once

#include <phalanstery/inspect.h>

#include <jansson.h>
#include <stdbool.h>

json_t *value_json(const phl_value_info *info);

/* Returns the word for the key "state". */
const char *value_state(const phl_value_info *info);

/* Whether the value's size is known, which it is not while a writer has it. */
bool value_has_size(const phl_value_info *info);
