#include "daemon/service/journal.h"

#define SD_JOURNAL_SUPPRESS_LOCATION /* it would always be this file */

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

struct entry {
    struct iovec fields[6];
    int count;
};

/* The variable alone may have been inherited by a process whose output goes elsewhere. */
bool journal_is_stderr(void)
{
    struct stat status;
    char stream[48];
    if (fstat(STDERR_FILENO, &status) < 0)
        return false;
    (void)snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)status.st_dev,
                   (uintmax_t)status.st_ino);
    return g_strcmp0(getenv("JOURNAL_STREAM"), stream) == 0;
}

__attribute__((format(printf, 2, 3))) static void add(struct entry *entry, const char *format, ...)
{
    char *field;
    va_list values;
    va_start(values, format);
    int size = vasprintf(&field, format, values);
    va_end(values);
    if (size >= 0)
        entry->fields[entry->count++] = (struct iovec){field, (size_t)size};
}

static void add_subject(struct entry *entry, const struct log_subject *subject)
{
    char name[LOG_ESCAPED_MAX] = "";
    if (subject->job)
        add(entry, "PHALANSTERY_JOB=%016" PRIx64, subject->job);
    if (subject->kernel && *subject->kernel)
        add(entry, "PHALANSTERY_KERNEL=%s", log_escape(name, subject->kernel));
    *strchrnul(name, '.') = '\0';
    if (subject->plugin)
        log_escape(name, subject->plugin);
    if (*name)
        add(entry, "PHALANSTERY_PLUGIN=%s", name);
}

int journal_write(int priority, const struct log_subject *subject, const char *line)
{
    struct entry entry = {0};
    add(&entry, "MESSAGE=%s", line);
    if (entry.count == 0)
        return -ENOMEM;
    add(&entry, "PRIORITY=%d", priority);
    add(&entry, "SYSLOG_IDENTIFIER=phalansteryd");
    add_subject(&entry, subject);
    int code = sd_journal_sendv(entry.fields, entry.count);
    for (int i = 0; i < entry.count; i++)
        free(entry.fields[i].iov_base);
    return code;
}
