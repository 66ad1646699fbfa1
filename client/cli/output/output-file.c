#include "client/cli/output/output-file.h"

#include "client/cli/output/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int refuse(const char *path)
{
    return report(errno == EACCES ? CODE_DENIED : CODE_REFUSED, "cannot write %s: %s", path,
                  strerror(errno));
}

int target_open(struct target *target, const char *path)
{
    *target = (struct target){.stream = stdout};
    if (!path || strcmp(path, "-") == 0)
        return CODE_SUCCESS;

    int fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    bool created = fd >= 0;
    if (fd < 0 && errno == EEXIST)
        fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT, 0666);
    if (fd < 0)
        return refuse(path);
    FILE *stream = fdopen(fd, "w");
    if (!stream) {
        close(fd);
        return refuse(path);
    }
    *target = (struct target){.path = path, .stream = stream, .created = created};
    return CODE_SUCCESS;
}

FILE *target_begin(struct target *target)
{
    /* EINVAL is for a pipe or a device, which holds nothing. */
    if (target->path && ftruncate(fileno(target->stream), 0) != 0 && errno != EINVAL)
        report(CODE_SUCCESS, "cannot empty %s: %s", target->path, strerror(errno));
    target->begun = true;
    return target->stream;
}

int target_close(struct target *target, int code)
{
    if (!target->path) {
        fflush(stdout); /* main() reports an error */
        return code;
    }
    if (target->created && !target->begun)
        unlink(target->path);
    bool failed = ferror(target->stream);
    failed |= fclose(target->stream) != 0;
    int own = failed ? refuse(target->path) : CODE_SUCCESS;
    return code ? code : own;
}

void target_json(FILE *stream, json_t *value)
{
    if (json_dumpf(value, stream, JSON_ENSURE_ASCII | JSON_ENCODE_ANY) != 0 && !ferror(stream))
        exit(report(CODE_LIMIT, "out of memory"));
    json_decref(value);
}
