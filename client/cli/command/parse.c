#include "client/cli/command/parse.h"

#include "client/cli/output/report.h"
#include "proto/duration.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

int parse_id(const char *word, phl_id *id)
{
    const char *digits = g_ascii_strncasecmp(word, "0x", 2) == 0 ? word + 2 : word;
    if (strlen(digits) > 16 || !g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, id, NULL))
        return report(CODE_USAGE, "'%s' is not an id, which has up to 16 hex digits", word);
    return CODE_SUCCESS;
}

int parse_seconds(const char *what, const char *word, int64_t *nanoseconds)
{
    const double longest = 100 * 365 * 86400e9;

    size_t length = strspn(word, "0123456789.");
    char *unit;
    double number = g_ascii_strtod(word, &unit);
    double size = length && unit == word + length ? duration_unit(unit) * 1e9 : 0;
    if (size == 0)
        return report(CODE_USAGE, "%s takes seconds such as 2.5, or 100ms or 5m, and not '%s'",
                      what, word);
    if (number * size > longest)
        return report(CODE_USAGE, "%s: %s is more than 100 years", what, word);
    *nanoseconds = MAX((int64_t)(number * size), number > 0);
    return CODE_SUCCESS;
}

int parse_count(const char *what, const char *word, uint64_t least, uint64_t most, uint64_t *count)
{
    if (g_ascii_string_to_unsigned(word, 10, least, most, count, NULL))
        return CODE_SUCCESS;
    return report(CODE_USAGE, "%s takes a number from %" PRIu64 " to %" PRIu64 ", and not '%s'",
                  what, least, most, word);
}

int parse_node(const char *word, uint32_t *node_plus_one)
{
    uint64_t node = 0;
    int code = word ? parse_count("--node", word, 0, INT32_MAX, &node) : CODE_SUCCESS;
    *node_plus_one = word ? (uint32_t)node + 1 : 0;
    return code;
}

int parse_choice(const char *what, const char *word, const char *choices, int *index)
{
    g_auto(GStrv) names = g_strsplit(choices, "|", -1);
    for (*index = 0; names[*index]; ++*index)
        if (g_ascii_strcasecmp(names[*index], word) == 0)
            return CODE_SUCCESS;
    g_autofree char *list = g_strjoinv(", ", names);
    return report(CODE_USAGE, "%s takes one of %s, and not '%s'", what, list, word);
}

int parse_name(const char *word)
{
    if (!*word || strlen(word) > PHL_NAME_MAX)
        return report(CODE_USAGE, "a name has 1 to %d bytes, and this one has %zu", PHL_NAME_MAX,
                      strlen(word));
    return CODE_SUCCESS;
}

int parse_text(const char *what, const char *word)
{
    if (word && strlen(word) > PHL_NAME_MAX)
        return report(CODE_USAGE, "%s takes up to %d bytes, and got %zu", what, PHL_NAME_MAX,
                      strlen(word));
    return CODE_SUCCESS;
}

int parse_check_ids(char **words)
{
    int code = CODE_SUCCESS;
    for (phl_id id; !code && *words; words++)
        code = parse_id(*words, &id);
    return code;
}

int parse_check_names(char **words)
{
    int code = CODE_SUCCESS;
    for (; !code && *words; words++)
        code = parse_name(*words);
    return code;
}

phl_id parse_checked_id(const char *word)
{
    phl_id id = 0;
    (void)parse_id(word, &id);
    return id;
}
