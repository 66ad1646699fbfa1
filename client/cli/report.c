#include "client/cli/report.h"

#include <phalanstery/client.h>

#include <errno.h>
#include <glib.h>
#include <stdio.h>

static void append_as_text(GString *line, const char *text)
{
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && !g_unichar_iscntrl(character)) {
            g_string_append_unichar(line, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(line, "\\x%02x", (unsigned char)*text++);
        }
    }
}

int report(int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *sentence = g_strdup_vprintf(format, values);
    va_end(values);

    g_autoptr(GString) line = g_string_new("phalanstery: ");
    append_as_text(line, sentence);
    fprintf(stderr, "%s\n", line->str);
    return code;
}

static int code_of(int error)
{
    switch (-error) {
    case ENOENT:
        return CODE_NOT_FOUND;
    case EACCES:
    case EPERM:
        return CODE_DENIED;
    case ECONNRESET:
        return CODE_UNREACHABLE;
    case E2BIG:
    case ENOBUFS:
    case ENOSPC:
        return CODE_LIMIT;
    default:
        return CODE_REFUSED;
    }
}

int report_call(int error)
{
    return report(code_of(error), "%s", phl_last_error());
}

int report_connect(int error)
{
    int code = code_of(error);
    if (code != CODE_DENIED && code != CODE_LIMIT)
        code = CODE_UNREACHABLE;
    return report(code, "%s", phl_last_error());
}
