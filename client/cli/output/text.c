#include "client/cli/output/text.h"

#include <fnmatch.h>
#include <glib.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#define SECOND UINT64_C(1000000000)

/* Unicode's Bidi_Control characters, and its separators of lines and paragraphs. */
static bool rearranges(gunichar character)
{
    return character == 0x061c || character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static bool is_shown(gunichar character)
{
    return g_unichar_validate(character) && !g_unichar_iscntrl(character) &&
           !rearranges(character) && iswprint(character) && g_get_charset(NULL);
}

static const char *skip_plain(const char *bytes)
{
    while (g_ascii_isprint(*bytes))
        bytes++;
    return bytes;
}

char *text_safe(const char *bytes)
{
    const char *rest = skip_plain(bytes);
    if (!*rest)
        return g_strdup(bytes);

    GString *line = g_string_new_len(bytes, rest - bytes);
    while (*rest) {
        gunichar character = g_utf8_get_char_validated(rest, -1);
        if (g_ascii_isprint(*rest) || is_shown(character)) {
            g_string_append_unichar(line, character);
            rest = g_utf8_next_char(rest);
        } else {
            g_string_append_printf(line, "\\x%02x", (unsigned char)*rest++);
        }
    }
    return g_string_free(line, FALSE);
}

void text_print_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *line = g_strdup_vprintf(format, values);
    va_end(values);
    g_autofree char *safe = text_safe(line);
    puts(safe);
}

void text_print_lines(const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t length = 0;
        while (done + length < size && !strchr("\t\n", bytes[done + length])) /* or a zero */
            length++;
        g_autofree char *piece = g_strndup(bytes + done, length);
        g_autofree char *safe = text_safe(piece);
        fputs(safe, stdout);
        done += length;
        if (done < size && bytes[done])
            putchar(bytes[done]);
        else if (done < size)
            fputs("\\x00", stdout);
        done++;
    }
    if (size && bytes[size - 1] != '\n')
        putchar('\n');
}

/* Moves past as much of safe text as fits in *columns, and leaves there how many that took. */
static char *measure(char *safe, size_t *columns)
{
    size_t taken = 0;
    for (; *safe; safe = g_utf8_next_char(safe)) {
        int width = wcwidth((wchar_t)g_utf8_get_char(safe));
        if (taken + (size_t)MAX(width, 0) > *columns)
            break;
        taken += (size_t)MAX(width, 0);
    }
    *columns = taken;
    return safe;
}

size_t text_width(const char *bytes)
{
    const char *rest = skip_plain(bytes);
    if (!*rest)
        return (size_t)(rest - bytes);
    g_autofree char *safe = text_safe(bytes);
    size_t columns = SIZE_MAX;
    measure(safe, &columns);
    return columns;
}

char *text_fit(const char *bytes, size_t columns)
{
    char *safe = text_safe(bytes);
    *measure(safe, &columns) = '\0';
    return safe;
}

bool text_matches(const char *pattern, const char *text)
{
    return !pattern || strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

char *text_count(uint64_t count)
{
    return g_strdup_printf("%" PRIu64, count);
}

char *text_duration(uint64_t nanoseconds)
{
    uint64_t seconds = nanoseconds / SECOND;
    if (seconds >= 86400)
        return g_strdup_printf("%" PRIu64 " d %" PRIu64 " h", seconds / 86400, seconds / 3600 % 24);
    if (seconds >= 3600)
        return g_strdup_printf("%" PRIu64 " h %" PRIu64 " min", seconds / 3600, seconds / 60 % 60);
    if (seconds >= 60)
        return g_strdup_printf("%" PRIu64 " min %" PRIu64 " s", seconds / 60, seconds % 60);

    static const char *const units[] = {"ns", "us", "ms", "s"};
    double amount = (double)nanoseconds;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        amount /= 1000;
    return g_strdup_printf("%.3g %s", amount, units[unit]);
}

char *text_size(uint64_t bytes)
{
    if (bytes < 1024)
        return g_strdup_printf("%" PRIu64 " B", bytes);
    /* GLib puts a no-break space before the unit, which a plain locale cannot print. */
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    return g_str_to_ascii(size, "C");
}

char *text_time(uint64_t nanoseconds)
{
    time_t seconds = (time_t)(nanoseconds / SECOND);
    struct tm parts;
    char date[32] = "";
    if (localtime_r(&seconds, &parts))
        strftime(date, sizeof date, "%F %T", &parts);
    return g_strdup_printf("%s.%03u", date, (unsigned)(nanoseconds % SECOND / 1000000));
}

char *text_user(uint32_t uid)
{
    static GHashTable *known; /* a lookup reads files, and a listing asks for each row */
    if (!known)
        known = g_hash_table_new(NULL, NULL);
    void *key = GUINT_TO_POINTER(uid);
    if (!g_hash_table_contains(known, key)) {
        const struct passwd *user = getpwuid(uid);
        g_hash_table_insert(known, key, user ? g_strdup(user->pw_name) : text_count(uid));
    }
    return g_strdup(g_hash_table_lookup(known, key));
}

char *text_hex(const void *bytes, uint64_t size)
{
    GString *digits = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(digits, "%02x", ((const unsigned char *)bytes)[i]);
    return g_string_free(digits, FALSE);
}
