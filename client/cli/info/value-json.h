/* A named value as the JSON object that phalanstery(1) describes. */
#pragma once

#include <phalanstery/inspect.h>

#include <jansson.h>
#include <stdbool.h>

json_t *value_json(const phl_value_info *info);

/* Its "state", and whether its "size" is known. */
const char *value_state(const phl_value_info *info);
bool value_has_size(const phl_value_info *info);
