#include "client/cli/output/report.h"

#include "client/cli/output/text.h"

#include <phalanstery/client.h>

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

int report(int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *sentence = g_strdup_vprintf(format, values);
    va_end(values);

    g_autofree char *line = text_safe(sentence);
    fprintf(stderr, "phalanstery: %s\n", line);
    return code;
}

int report_code_of(int error)
{
    switch (-error) {
    case ENODEV: /* a NUMA node */
    case ENOENT:
        return CODE_NOT_FOUND;
    case EACCES:
    case EPERM:
        return CODE_DENIED;
    case ECONNRESET:
    case ESHUTDOWN:
        return CODE_UNREACHABLE;
    case E2BIG:
    case EMFILE:
    case ENOBUFS:
    case ENOMEM:
    case ENOSPC:
        return CODE_LIMIT;
    default:
        return CODE_REFUSED;
    }
}

int report_call(int error)
{
    return report(report_code_of(error), "%s", phl_last_error());
}

int report_connect(int error)
{
    int code = report_code_of(error);
    if (code != CODE_DENIED && code != CODE_LIMIT)
        code = CODE_UNREACHABLE;
    return report(code, "%s", phl_last_error());
}

int report_exec(const char *program, int error)
{
    return report(error == ENOENT ? CODE_NO_SUCH_PROGRAM : CODE_NOT_EXECUTABLE, "cannot run %s: %s",
                  program, strerror(error));
}

int report_code_of_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : CODE_SIGNAL_BASE + WTERMSIG(status);
}
