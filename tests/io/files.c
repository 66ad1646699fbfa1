#include "tests/io/files.h"

#include <fcntl.h>
#include <glob.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

static void close_descriptor(void *fd)
{
    close((int)(intptr_t)fd);
}

phl_file give(int fd)
{
    phl_file file;
    assert_ok(phl_file_from(conn, fd, &file));
    close(fd);
    return file;
}

static struct pair pair_of(int given, int kept)
{
    assert_true(given >= 0 && kept >= 0);
    at_test_end(close_descriptor, (void *)(intptr_t)kept);
    return (struct pair){give(given), kept};
}

struct pair new_regular(const void *bytes, size_t size)
{
    int fd = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        fd = memfd_create("regular", MFD_CLOEXEC);
    assert_int_equal(pwrite(fd, bytes, size, 0), size);
    return pair_of(dup(fd), fd);
}

struct pair new_inlet(void)
{
    int ends[2];
    assert_ok(pipe2(ends, O_CLOEXEC));
    return pair_of(ends[0], ends[1]);
}

struct pair new_outlet(void)
{
    int ends[2];
    assert_ok(pipe2(ends, O_CLOEXEC));
    return pair_of(ends[1], ends[0]);
}

struct pair new_socket(void)
{
    int ends[2];
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    return pair_of(ends[0], ends[1]);
}

struct pair new_terminal(void)
{
    char path[64];
    struct termios settings;
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_ok(unlockpt(master));
    assert_ok(ptsname_r(master, path, sizeof path));
    assert_ok(tcgetattr(master, &settings));
    cfmakeraw(&settings);
    assert_ok(tcsetattr(master, TCSANOW, &settings));
    return pair_of(open(path, O_RDWR | O_NOCTTY | O_CLOEXEC), master);
}

struct pair new_fifo_outlet(void)
{
    const char *path = scratch_path("fifo");
    assert_ok(mkfifo(path, 0600));
    int kept = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int given = open(path, O_WRONLY | O_CLOEXEC);
    assert_ok(fcntl(kept, F_SETFL, 0));
    assert_ok(unlink(path));
    return pair_of(given, kept);
}

void connect_to_self(int ends[2])
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_ok(bind(listener, (struct sockaddr *)&address, size));
    assert_ok(listen(listener, 1));
    assert_ok(getsockname(listener, (struct sockaddr *)&address, &size));
    ends[0] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_ok(connect(ends[0], (struct sockaddr *)&address, size));
    ends[1] = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    close(listener);
}

/* The number stays taken, for the close at the end. */
void hang_up(struct pair pair)
{
    assert_int_equal(dup3(STDERR_FILENO, pair.fd, O_CLOEXEC), pair.fd);
}

void feed(struct pair pair, const char *text)
{
    assert_int_equal(write(pair.fd, text, strlen(text)), strlen(text));
}

const char *drain(struct pair pair, size_t size)
{
    char *bytes = scratch_memory(size + 1);
    ssize_t got = 1;
    for (size_t have = 0; have < size && got > 0; have += (size_t)got) {
        got = read(pair.fd, bytes + have, size - have);
        assert_true(got >= 0);
    }
    return bytes;
}

const char *contents_of(struct pair regular)
{
    struct stat status;
    assert_ok(fstat(regular.fd, &status));
    char *bytes = scratch_memory((size_t)status.st_size + 1);
    assert_int_equal(pread(regular.fd, bytes, (size_t)status.st_size, 0), status.st_size);
    return bytes;
}

char *new_noise(size_t size)
{
    uint64_t *words = scratch_memory(size + sizeof *words);
    for (size_t i = 0; i <= size / sizeof *words; i++)
        words[i] = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (char *)words;
}

phl_outcome start_read(phl_file file, int64_t offset, size_t size, phl_value value,
                       const phl_job_spec *options)
{
    phl_outcome outcome;
    assert_ok(phl_file_read(file, offset, size, value, options, &outcome));
    return outcome;
}

phl_outcome start_write(phl_file file, int64_t offset, phl_value value, const phl_job_spec *options)
{
    phl_outcome outcome;
    assert_ok(phl_file_write(file, offset, value, options, &outcome));
    return outcome;
}

static int count_if_of_kind(const phl_job_info *info, void *context)
{
    size_t *kind_and_count = context;
    kind_and_count[1] += info->kind == kind_and_count[0];
    return 0;
}

size_t count_outcomes(uint32_t kind)
{
    size_t kind_and_count[] = {kind, 0};
    assert_ok(phl_outcomes_list(conn, count_if_of_kind, kind_and_count));
    return kind_and_count[1];
}

static size_t count_in_proc(const char *entries, const char *text,
                            bool (*matches)(const char *path, const char *text))
{
    char pattern[64];
    glob_t found;
    size_t count = 0;
    snprintf(pattern, sizeof pattern, "/proc/%d/%s", server.pid, entries);
    assert_ok(glob(pattern, GLOB_NOSORT, NULL, &found));
    for (size_t i = 0; i < found.gl_pathc; i++)
        count += matches(found.gl_pathv[i], text);
    globfree(&found);
    return count;
}

static bool links_to(const char *path, const char *text)
{
    char target[256] = "";
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, text);
}

static bool begins_with(const char *path, const char *text)
{
    char name[32] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool does = read(fd, name, sizeof name - 1) > 0 && strncmp(name, text, strlen(text)) == 0;
    close(fd);
    return does;
}

size_t count_descriptors(const char *text)
{
    return count_in_proc("fd/*", text, links_to);
}

size_t count_threads(const char *prefix)
{
    return count_in_proc("task/*/comm", prefix, begins_with);
}
