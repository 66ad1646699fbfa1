/* Kernels that use their process's standard streams. */
#include <phalanstery/plugin.h>

#include <errno.h>
#include <unistd.h>

static phl_step copy_line(phl_job *job)
{
    char line[100];
    ssize_t size = read(STDIN_FILENO, line, sizeof line);
    if (size < 0 || write(STDOUT_FILENO, line, (size_t)size) != size)
        return phl_fail(job, errno, "cannot copy a line");
    return PHL_DONE;
}

PHL_PLUGIN("streams", PHL_KERNEL(copy_line));
