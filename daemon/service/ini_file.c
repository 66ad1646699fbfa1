#include "daemon/service/ini_file.h"

#include <fcntl.h>
#include <glib.h>
#include <ini.h>
#include <sys/stat.h>
#include <unistd.h>

static char comment_marks[] = "#;";

void ini_file_refuse(struct ini_file *file, const char *format, ...)
{
    if (file->error)
        return;
    va_list values;
    va_start(values, format);
    g_autofree char *why = g_strdup_vprintf(format, values);
    va_end(values);
    file->error = file->line ? error_new(-EINVAL, "%s:%d: %s", file->path, file->line, why)
                             : error_new(-EINVAL, "%s: %s", file->path, why);
}

/*
 * Headings are parsed here. inih would not report a section without keys, would cut a long title,
 * and would skip what follows the bracket.
 */
static void take_heading(struct ini_file *file, char *line)
{
    char *bracket = strchr(line, ']');
    if (!bracket) {
        ini_file_refuse(file, "the heading lacks its \"]\"");
        return;
    }
    *bracket = '\0';
    const char *after = g_strchug(bracket + 1);
    if (*after && !strchr(comment_marks, *after))
        ini_file_refuse(file, "\"%.64s\" follows a heading, and needs a line of its own", after);
    else
        file->heading(file, g_strstrip(line + 1));
}

/*
 * Gives inih its next line. By itself it would read the rest of a long line as another line, and
 * ignore what follows a NUL.
 */
static char *next_line(char *line, int room, void *context)
{
    struct ini_file *file = context;
    if (file->error || file->rest >= file->end)
        return NULL;
    size_t length = strcspn(file->rest, "\r\n");
    const char *after = file->rest + length;
    file->line++;
    if (length > INI_LINE_MAX || length >= (size_t)room)
        ini_file_refuse(file, "the line is longer than the limit of %d bytes", INI_LINE_MAX);
    else if (!*after && after < file->end)
        ini_file_refuse(file, "the line has a NUL byte; save the file as UTF-8 text");
    if (file->error)
        return NULL;
    *(char *)mempcpy(line, file->rest, length) = '\0';
    file->rest = after + (g_str_has_prefix(after, "\r\n") ? 2 : 1);
    if (*g_strchug(line) == '[') {
        take_heading(file, line);
        *line = '\0';
    }
    return line;
}

static int take_pair(void *context, const char *section, const char *key, const char *value)
{
    (void)section;
    struct ini_file *file = context;
    size_t length = strlen(value);
    bool quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
    g_autofree char *bare = quoted ? g_strndup(value + 1, length - 2) : g_strdup(value);
    file->pair(file, key, bare);
    return 1;
}

static void parse(struct ini_file *file, const char *text, size_t size)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    file->rest = text + (g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    file->end = text + size;

    /* In Debian's inih these are variables. */
    ini_use_stack = ini_allow_realloc = ini_allow_multiline = ini_allow_no_value = false;
    ini_max_line = ini_initial_alloc = INI_LINE_MAX + sizeof "\r\n";
    ini_allow_inline_comments = ini_stop_on_first_error = true;
    ini_start_comment_prefixes = ini_inline_comment_prefixes = comment_marks;
    int result = ini_parse_stream(next_line, file, take_pair, file);
    if (result < 0)
        ini_file_refuse(file, "%s", errno_text(-ENOMEM));
    else if (result > 0)
        ini_file_refuse(file, "expected KEY = VALUE, a [SECTION] or a # comment");
}

/* Reads at most one byte past the limit. Returns the size or a negative errno. */
static ssize_t read_text(int fd, char *text)
{
    ssize_t size = 0;
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, text + size, (size_t)(INI_FILE_MAX + 1 - size)));
        if (got <= 0)
            return got < 0 ? -errno : size;
        size += got;
    }
}

static void read_open(struct ini_file *file, int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)) {
        ini_file_refuse(file, "it is a pipe, which a reload could not read again");
        return;
    }
    g_autofree char *text = g_malloc0(INI_FILE_MAX + 1);
    ssize_t size = read_text(fd, text);
    if (size < 0)
        ini_file_refuse(file, "%s", errno_text((int)size));
    else if (size > INI_FILE_MAX)
        ini_file_refuse(file, "the file is larger than the limit of 1 MiB");
    else
        parse(file, text, (size_t)size);
}

void ini_file_read(struct ini_file *file, bool optional)
{
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0) {
        read_open(file, fd);
        close(fd);
    } else if (!optional || (errno != ENOENT && errno != ENOTDIR)) {
        ini_file_refuse(file, "%s", errno_text(-errno));
    }
}
