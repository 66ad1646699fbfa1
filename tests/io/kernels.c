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

static phl_step expect_closed(phl_job *job)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        char byte = 0;
        if (read(fd, &byte, 0) >= 0 || errno != EBADF || write(fd, &byte, 0) >= 0 || errno != EBADF)
            return phl_fail(job, EEXIST, "descriptor %d leads to a file", fd);
    }
    return PHL_DONE;
}

PHL_PLUGIN("streams", PHL_KERNEL(copy_line), PHL_KERNEL(expect_closed));
