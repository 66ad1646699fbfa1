#include "tests/oracle/coverage.h"

#include <inttypes.h>

#define FEATURE_WORDS(name, words) words,
static const char *const feature_words[] = {FEATURES(FEATURE_WORDS)};

void coverage_add(struct coverage *total, const struct coverage *more)
{
    for (int i = 0; i < FEATURE_COUNT; i++)
        total->counts[i] += more->counts[i];
}

void coverage_print(const struct coverage *coverage, FILE *out)
{
    for (int i = 0; i < FEATURE_COUNT; i++)
        fprintf(out, "%10" PRIu64 "  %s\n", coverage->counts[i], feature_words[i]);
}

bool coverage_is_complete(const struct coverage *coverage, FILE *out)
{
    bool complete = true;
    for (int i = 0; i < FEATURE_COUNT; i++) {
        if (coverage->counts[i] == 0) {
            fprintf(out, "oracle: no program reached this: %s\n", feature_words[i]);
            complete = false;
        }
    }
    return complete;
}
