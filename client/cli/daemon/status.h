/* The daemon's status as JSON, which `top` prints too. */
#pragma once

#include <phalanstery/inspect.h>

#include <jansson.h>

json_t *status_json(const phl_status *status);
