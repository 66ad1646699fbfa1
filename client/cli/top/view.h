/* Formats a sample of `top` as text or JSON. Rates are counted since the sample `before`. */
#pragma once

#include "client/cli/top/sample.h"

#include <jansson.h>

/* Returns text that fits in `rows` lines, which the caller frees. `before` may be NULL. */
char *view_text(const sample *now, const sample *before, size_t rows);
json_t *view_json(const sample *now, const sample *before);
