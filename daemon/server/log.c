#include "daemon/server/log.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_MAX_BYTES = 2048
};

void log_line(const char *format, ...)
{
    char raw[LINE_MAX_BYTES];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(raw, sizeof raw, format, values);
    va_end(values);

    char line[sizeof "\\xff" * LINE_MAX_BYTES];
    char *end = line;
    for (const char *at = raw; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            const char *next = g_utf8_next_char(at);
            end = mempcpy(end, at, (size_t)(next - at));
            at = next;
        } else {
            end += snprintf(end, sizeof "\\xff", "\\x%02x", (unsigned char)*at++);
        }
    }
    *end = '\0';
    (void)fprintf(stderr, "phalansteryd: %s\n", line);
}

const char *error_text(int error)
{
    const char *text = strerrordesc_np(-error);
    return text ? text : "unknown error";
}
