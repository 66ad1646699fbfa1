/* Settings as users write them. */
#pragma once

#include "daemon/base/error.h"
#include "daemon/base/limits.h"

/* Decimal digits alone. */
bool parse_between(const char *text, uint64_t least, uint64_t most, uint64_t *number);

/* Decimal seconds, which may have a fraction and a unit, as nanoseconds. */
bool parse_seconds(const char *text, uint64_t *nanoseconds);
bool parse_seconds_or_zero(const char *text, uint64_t *nanoseconds);
#define SECONDS_EXPECTED "a number of seconds from 0.001 to 1000000"

/* In any letter case. */
bool parse_scheduler(const char *text, bool *debug, uint64_t *seed);
#define SCHEDULER_EXPECTED "pool, debug or debug:SEED"

/* Yes, true, on or 1, or their opposites, in any letter case. */
bool parse_boolean(const char *text, bool *value);

/* If there is none of that name, the error lists those that there are. */
MUST_USE struct error *find_limit(const char *name, enum limit *limit);

/* Reads a limit's name and value, and sets nothing. An error says what would do. */
MUST_USE struct error *parse_limit(const char *name, const char *text, enum limit *limit,
                                   uint64_t *value);
