/*
 * The daemon's log. Any thread may write to it. Clients can cause warnings at will, so it writes at
 * most LOG_BURST warnings of one format in LOG_PERIOD_SECONDS, and only counts the rest.
 */
#pragma once

#include "daemon/base/error.h"

#include <stdint.h>
#include <sys/syslog.h>

enum {
    LOG_BURST = 100,
    LOG_PERIOD_SECONDS = 10,
};

/* What a line is about. Whatever is not known is zero. */
struct log_subject {
    uint64_t job;
    const char *kernel; /* PLUGIN.KERNEL */
    const char *plugin;
};

/* Writes one line, with control characters and invalid UTF-8 escaped. The subject may be NULL. */
void log_about(int priority, const struct log_subject *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Writes a warning that has been formatted already. `kind` is its format, for the rate limit. */
void log_formatted(const char *kind, const struct log_subject *subject, const char *text);

#define log_error(...) log_about(LOG_ERR, NULL, __VA_ARGS__)
#define log_info(...) log_about(LOG_INFO, NULL, __VA_ARGS__)

/* Logs the message as an error. Takes over the error. */
void log_failure(struct error *error);

/* Writes a warning without a subject. */
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* An event_log_cb. */
void log_for_libevent(int severity, const char *message);

/*
 * Writes to the journal. The line is escaped, and the subject is neither NULL nor escaped. Returns
 * 0, or a negative errno if the line is to go to standard error instead.
 */
typedef int log_journal(int priority, const struct log_subject *subject, const char *line);

/*
 * Sets where lines go, before there are threads. They go to `journal` unless that is NULL.
 * Otherwise they go to standard error if their priority is at most `last_plain`, which is
 * LOG_WARNING at first.
 */
void log_route(log_journal *journal, int last_plain);

/* For signal handlers: what a line on standard error begins with if it reports a crash. */
const char *log_crash_prefix(void);

enum {
    LOG_TEXT_MAX = 2048,
    LOG_ESCAPED_MAX = 4 * LOG_TEXT_MAX + 4,
};

/* Returns `escaped`, which has the first LOG_TEXT_MAX bytes of the text as the log shows them. */
const char *log_escape(char escaped[LOG_ESCAPED_MAX], const char *text);
