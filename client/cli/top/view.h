/* How `top` shows a sample. */
#pragma once

#include "client/cli/top/sample.h"

#include <jansson.h>

/* Rates are those since `before`. For the text that may be NULL, and `rows` is what it must fit. */
char *view_text(const sample *now, const sample *before, size_t rows);
json_t *view_json(const sample *now, const sample *before);
