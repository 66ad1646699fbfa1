#include "daemon/server/log.h"

#include <event2/event.h>
#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static log_journal *to_journal;
static int last_plain_priority = LOG_WARNING;

void log_route(log_journal *journal, int last_plain)
{
    to_journal = journal;
    last_plain_priority = last_plain;
}

const char *log_crash_prefix(void)
{
    return to_journal ? "<" G_STRINGIFY(LOG_CRIT) ">" : "phalansteryd: ";
}

const char *log_escape(char escaped[LOG_ESCAPED_MAX], const char *text)
{
    char *end = escaped;
    for (const char *at = text; *at && at - text < LOG_TEXT_MAX;) {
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
    return escaped;
}

__attribute__((format(printf, 3, 0))) static void
write_line(int priority, const struct log_subject *subject, const char *format, va_list values)
{
    static const struct log_subject nothing;
    char raw[LOG_TEXT_MAX];
    char line[LOG_ESCAPED_MAX];
    (void)vsnprintf(raw, sizeof raw, format, values);
    log_escape(line, raw);
    if (to_journal && to_journal(priority, subject ? subject : &nothing, line) == 0)
        return;
    if (priority <= last_plain_priority)
        (void)fprintf(stderr, "phalansteryd: %s\n", line);
}

void log_about(int priority, const struct log_subject *subject, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(priority, subject, format, values);
    va_end(values);
}

void log_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(LOG_WARNING, NULL, format, values);
    va_end(values);
}

void log_for_libevent(int severity, const char *message)
{
    log_about(severity == EVENT_LOG_ERR ? LOG_ERR : LOG_WARNING, NULL, "libevent: %s", message);
}

const char *error_text(int error)
{
    const char *text = strerrordesc_np(-error);
    return text ? text : "unknown error";
}
