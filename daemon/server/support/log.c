#include "daemon/server/support/log.h"

#include "daemon/base/clock.h"
#include "daemon/base/lock.h"

#include <event2/event.h>
#include <glib.h>
#include <inttypes.h>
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

static void write_text(int priority, const struct log_subject *subject, const char *text)
{
    static const struct log_subject nothing;
    char line[LOG_ESCAPED_MAX];
    log_escape(line, text);
    if (to_journal && to_journal(priority, subject ? subject : &nothing, line) == 0)
        return;
    if (priority <= last_plain_priority)
        (void)fprintf(stderr, "phalansteryd: %s\n", line);
}

/* The warnings of one kind in its current period. */
struct rate {
    const char *kind;
    uint64_t period_end;
    uint64_t count;
};

enum {
    KINDS = 64 /* more than there are; further kinds would share the last entry */
};

/*
 * Counts a warning, and returns how many of its kind have come in this period. If it begins a new
 * period, *dropped is how many the last one left out.
 */
static uint64_t count_warning(const char *kind, uint64_t *dropped)
{
    static struct lock lock;
    static struct rate rates[KINDS];
    uint64_t now = now_ns();
    lock_take(&lock);
    struct rate *rate = rates;
    while (rate < rates + KINDS - 1 && rate->kind && rate->kind != kind)
        rate++;
    *dropped = now >= rate->period_end && rate->count > LOG_BURST ? rate->count - LOG_BURST : 0;
    if (now >= rate->period_end)
        *rate = (struct rate){kind, now + LOG_PERIOD_SECONDS * NS_PER_SECOND, 0};
    uint64_t count = ++rate->count;
    lock_drop(&lock);
    return count;
}

static bool admit_warning(const char *kind)
{
    char note[128] = "";
    uint64_t dropped;
    uint64_t count = count_warning(kind, &dropped);
    if (dropped > 0)
        (void)snprintf(note, sizeof note,
                       "%" PRIu64 " earlier warnings like the next were left out", dropped);
    else if (count == LOG_BURST + 1)
        (void)snprintf(note, sizeof note,
                       "%d warnings of one kind have come within %d s, so more of it are left out",
                       LOG_BURST, LOG_PERIOD_SECONDS);
    if (*note)
        write_text(LOG_WARNING, NULL, note);
    return count <= LOG_BURST;
}

void log_formatted(const char *kind, const struct log_subject *subject, const char *text)
{
    if (admit_warning(kind))
        write_text(LOG_WARNING, subject, text);
}

__attribute__((format(printf, 3, 0))) static void
write_line(int priority, const struct log_subject *subject, const char *format, va_list values)
{
    char text[LOG_TEXT_MAX];
    if (priority == LOG_WARNING && !admit_warning(format))
        return;
    (void)vsnprintf(text, sizeof text, format, values);
    write_text(priority, subject, text);
}

void log_about(int priority, const struct log_subject *subject, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(priority, subject, format, values);
    va_end(values);
}

void log_failure(struct error *error)
{
    log_error("%s", error->message);
    error_unref(error);
}

void log_warning(const char *format, ...)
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
