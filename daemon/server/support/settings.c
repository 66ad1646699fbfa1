#include "daemon/server/support/settings.h"

#include "proto/duration.h"

#include <ctype.h>
#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char units[] = "KMGT";

/* Returns what follows the digits, or NULL. */
static const char *parse_digits(const char *text, uint64_t *number)
{
    char *rest;
    errno = 0;
    *number = strtoull(text, &rest, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? rest : NULL;
}

bool parse_between(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    const char *rest = parse_digits(text, number);
    return rest && !*rest && *number >= least && *number <= most;
}

/* Takes digits, and optionally K, M, G or T in either case, which "iB" may follow. */
static bool parse_size(const char *text, uint64_t least, uint64_t most, uint64_t *size)
{
    const char *rest = parse_digits(text, size);
    if (!rest || !*rest)
        return parse_between(text, least, most, size);
    rest += *rest == ' ';
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (!unit || (rest[1] && g_ascii_strcasecmp(rest + 1, "iB") != 0))
        return false;
    unsigned shift = 10 * (unsigned)(unit - units + 1);
    if (*size > most >> shift)
        return false;
    *size <<= shift;
    return *size >= least;
}

bool parse_seconds_or_zero(const char *text, uint64_t *nanoseconds)
{
    char *rest;
    double seconds = g_ascii_strtod(text, &rest);
    double unit = duration_unit(rest);
    seconds *= unit;
    if (rest == text || unit == 0 || rest != text + strspn(text, "0123456789.") ||
        (seconds > 0 && seconds < 0.001) || seconds > 1000000)
        return false;
    *nanoseconds = (uint64_t)(seconds * 1000000 + 0.5) * 1000;
    return true;
}

bool parse_seconds(const char *text, uint64_t *nanoseconds)
{
    return parse_seconds_or_zero(text, nanoseconds) && *nanoseconds > 0;
}

bool parse_boolean(const char *text, bool *value)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

/* Writes the size with the largest unit that divides it, and returns `text`. */
static const char *format_size(char text[32], uint64_t size)
{
    int unit = -1;
    for (; size > 0 && size % 1024 == 0 && units[unit + 1]; unit++)
        size /= 1024;
    (void)snprintf(text, 32, "%" PRIu64 "%.*s", size, unit >= 0, units + (unit >= 0 ? unit : 0));
    return text;
}

struct error *find_limit(const char *name, enum limit *limit)
{
    char known[256] = "";
    for (*limit = 0; *limit < LIMIT_COUNT; ++*limit) {
        if (g_ascii_strcasecmp(name, limit_rules[*limit].name) == 0)
            return NULL;
        g_strlcat(known, *limit == 0 ? "" : ", ", sizeof known);
        g_strlcat(known, limit_rules[*limit].name, sizeof known);
    }
    return error_new(-ENOENT, "there is no limit named \"%.64s\", only %s", name, known);
}

struct error *parse_limit(const char *name, const char *text, enum limit *limit, uint64_t *value)
{
    struct error *error = find_limit(name, limit);
    if (error)
        return error;
    const struct limit_rule *rule = &limit_rules[*limit];
    if (parse_size(text, rule->least, rule->most, value))
        return NULL;
    char least[32];
    char most[32];
    return error_new(-EINVAL, "the limit \"%s\" takes %s from %s to %s, not \"%.64s\"", rule->name,
                     rule->in_bytes ? "a size" : "a number", format_size(least, rule->least),
                     format_size(most, rule->most), text);
}

bool parse_scheduler(const char *text, bool *debug, uint64_t *seed)
{
    static const char seeded[] = "debug:";
    *debug = g_ascii_strcasecmp(text, "pool") != 0;
    *seed = 0;
    return !*debug || g_ascii_strcasecmp(text, "debug") == 0 ||
           (g_ascii_strncasecmp(text, seeded, sizeof seeded - 1) == 0 &&
            parse_between(text + sizeof seeded - 1, 0, UINT64_MAX, seed));
}
