/*
 * Parses settings as users write them in flags, the configuration file and requests. The functions
 * that return a bool return whether the text is valid.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/base/limits.h"

/* Takes decimal digits alone, for a number from `least` to `most`. */
bool parse_between(const char *text, uint64_t least, uint64_t most, uint64_t *number);

/* Both take decimal seconds, which may have a fraction and a unit. */
bool parse_seconds(const char *text, uint64_t *nanoseconds);
bool parse_seconds_or_zero(const char *text, uint64_t *nanoseconds);
#define SECONDS_EXPECTED "a number of seconds from 0.001 to 1000000"

/* Takes SCHEDULER_EXPECTED in any letter case. */
bool parse_scheduler(const char *text, bool *debug, uint64_t *seed);
#define SCHEDULER_EXPECTED "pool, debug or debug:SEED"

/* Takes yes, true, on or 1, or their opposites, in any letter case. */
bool parse_boolean(const char *text, bool *value);

/* Finds a limit by its name. If there is none, the error lists those that there are. */
MUST_USE struct error *find_limit(const char *name, enum limit *limit);

/* Reads a limit's name and value, but does not set the limit. An error says what is allowed. */
MUST_USE struct error *parse_limit(const char *name, const char *text, enum limit *limit,
                                   uint64_t *value);
