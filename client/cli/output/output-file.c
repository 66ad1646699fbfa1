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

int output_file_open(struct output_file *file, const char *path)
{
    *file = (struct output_file){.stream = stdout};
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
    *file = (struct output_file){.path = path, .stream = stream, .created = created};
    return CODE_SUCCESS;
}

FILE *output_file_begin(struct output_file *file)
{
    /* EINVAL is for a pipe or a device, which holds nothing. */
    if (file->path && ftruncate(fileno(file->stream), 0) != 0 && errno != EINVAL)
        report(CODE_SUCCESS, "cannot empty %s: %s", file->path, strerror(errno));
    file->begun = true;
    return file->stream;
}

int output_file_close(struct output_file *file, int code)
{
    if (!file->path) {
        fflush(stdout); /* main() reports an error */
        return code;
    }
    if (file->created && !file->begun)
        unlink(file->path);
    bool failed = ferror(file->stream);
    failed |= fclose(file->stream) != 0;
    int own = failed ? refuse(file->path) : CODE_SUCCESS;
    return code ? code : own;
}

void output_file_json(FILE *stream, json_t *value)
{
    if (json_dumpf(value, stream, JSON_ENSURE_ASCII | JSON_ENCODE_ANY) != 0 && !ferror(stream))
        exit(report(CODE_LIMIT, "out of memory"));
    json_decref(value);
}
