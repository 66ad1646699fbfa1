/* A thread speaks the protocol of fuse(4). The mutex guards what the test uses too. */
#include "tests/io/fuse.h"

#include "tests/system/shorthand.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MOST_HELD = 4096,
    MOST_WRITTEN = 4096, /* in one request */
    VALID_SECONDS = 3600,
};

struct held {
    uint64_t unique;
    uint32_t size;
    bool writes;
};

struct hung_system {
    int device, root, stop;
    bool uses_page_cache;
    pthread_t thread;
    pthread_mutex_t mutex;
    bool is_resumed;
    int errors[HUNG_CALLS];
    size_t calls[HUNG_CALLS];
    size_t count;
    struct held held[MOST_HELD];
};

static void reply(struct hung_system *system, uint64_t unique, int error, void *body, size_t size)
{
    struct fuse_out_header header = {(uint32_t)(sizeof header + size), error, unique};
    /* It fails for a request that has been given up. */
    (void)!writev(system->device, (struct iovec[]){{&header, sizeof header}, {body, size}}, 2);
}

static void answer(struct hung_system *system, struct held held)
{
    if (held.writes) {
        struct fuse_write_out written = {.size = held.size};
        reply(system, held.unique, 0, &written, sizeof written);
        return;
    }
    char *bytes = malloc(held.size);
    memset(bytes, HUNG_BYTE, held.size);
    reply(system, held.unique, 0, bytes, held.size);
    free(bytes);
}

static void hold_back(struct hung_system *system, struct held held)
{
    pthread_mutex_lock(&system->mutex);
    if (system->is_resumed || system->count == MOST_HELD)
        answer(system, held);
    else
        system->held[system->count++] = held;
    pthread_mutex_unlock(&system->mutex);
}

static void answer_as_told(struct hung_system *system, uint64_t unique, enum hung_call call)
{
    pthread_mutex_lock(&system->mutex);
    system->calls[call]++;
    reply(system, unique, system->errors[call], NULL, 0);
    pthread_mutex_unlock(&system->mutex);
}

static struct fuse_attr attributes_of(uint64_t node)
{
    return (struct fuse_attr){.ino = node,
                              .size = HUNG_FILE_SIZE,
                              .mode = (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG) | 0777,
                              .nlink = 1};
}

#define REPLY(type, ...) reply(system, header->unique, 0, &(type){__VA_ARGS__}, sizeof(type))

static void serve_request(struct hung_system *system, const struct fuse_in_header *header)
{
    const void *body = header + 1;
    uint64_t node;
    switch (header->opcode) {
    case FUSE_INIT:
        REPLY(struct fuse_init_out, FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION,
              .max_readahead = MOST_WRITTEN, .flags = FUSE_ASYNC_READ, .max_write = MOST_WRITTEN);
        break;
    case FUSE_LOOKUP:
        node = FUSE_ROOT_ID + 1 + strtoul(body, NULL, 10);
        REPLY(struct fuse_entry_out, node, .entry_valid = VALID_SECONDS,
              .attr_valid = VALID_SECONDS, .attr = attributes_of(node));
        break;
    case FUSE_GETATTR:
        REPLY(struct fuse_attr_out, VALID_SECONDS, .attr = attributes_of(header->nodeid));
        break;
    case FUSE_OPEN:
        REPLY(struct fuse_open_out, .open_flags = system->uses_page_cache ? 0 : FOPEN_DIRECT_IO);
        break;
    case FUSE_STATFS:
        REPLY(struct fuse_statfs_out, .st.blocks = 1);
        break;
    case FUSE_READ:
    case FUSE_WRITE: /* whose size is in the same place */
        hold_back(system, (struct held){header->unique, ((const struct fuse_read_in *)body)->size,
                                        header->opcode == FUSE_WRITE});
        break;
    case FUSE_FSYNC:
        answer_as_told(system, header->unique, HUNG_FSYNC);
        break;
    case FUSE_FLUSH:
        answer_as_told(system, header->unique, HUNG_CLOSE);
        break;
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
    case FUSE_INTERRUPT:
        break;
    default:
        reply(system, header->unique, -ENOSYS, NULL, 0);
    }
}

static void *serve(void *context)
{
    struct hung_system *system = context;
    struct pollfd fds[] = {{system->device, POLLIN, 0}, {system->stop, POLLIN, 0}};
    union {
        struct fuse_in_header header;
        char bytes[FUSE_MIN_READ_BUFFER + MOST_WRITTEN];
    } request;
    while (poll(fds, LENGTH(fds), -1) < 0 || !fds[1].revents)
        if (read(system->device, &request, sizeof request) > 0)
            serve_request(system, &request.header);
    return NULL;
}

/* Closing the device fails whatever still waits. */
static void hung_system_free(void *context)
{
    struct hung_system *system = context;
    eventfd_write(system->stop, 1);
    pthread_join(system->thread, NULL);
    close(system->device);
    close(system->root);
    close(system->stop);
    free(system);
}

static bool set_number(int context, const char *key, unsigned number)
{
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    return fsconfig(context, FSCONFIG_SET_STRING, key, text, 0) == 0;
}

/* The root of a mount that is attached to no folder, or -1. */
static int mount_detached(int device)
{
    int context = fsopen("fuse", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    bool is_made = set_number(context, "fd", (unsigned)device) &&
                   set_number(context, "user_id", geteuid()) &&
                   set_number(context, "group_id", getegid()) &&
                   fsconfig(context, FSCONFIG_SET_STRING, "rootmode", "40000", 0) == 0 &&
                   fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    int root = is_made ? fsmount(context, FSMOUNT_CLOEXEC, 0) : -1;
    close(context);
    return root;
}

struct hung_system *hung_system_new(bool uses_page_cache)
{
    int device = open("/dev/fuse", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    int root = device < 0 ? -1 : mount_detached(device);
    if (root < 0) {
        print_message("This test mounts a FUSE file system, which takes root and /dev/fuse.\n");
        if (device >= 0)
            close(device);
        skip();
    }
    struct hung_system *system = malloc(sizeof *system);
    assert_non_null(system);
    *system = (struct hung_system){device,
                                   root,
                                   eventfd(0, EFD_CLOEXEC),
                                   uses_page_cache,
                                   .mutex = PTHREAD_MUTEX_INITIALIZER,
                                   .errors = {-ENOSYS, -ENOSYS}};
    assert_ok(pthread_create(&system->thread, NULL, serve, system));
    at_test_end(hung_system_free, system);
    return system;
}

int hung_system_open(struct hung_system *system, unsigned number)
{
    char name[16];
    snprintf(name, sizeof name, "%u", number);
    int fd = openat(system->root, name, O_RDWR | O_CLOEXEC);
    assert_true(fd >= 0);
    return fd;
}

static size_t count_held(struct hung_system *system)
{
    pthread_mutex_lock(&system->mutex);
    size_t count = system->count;
    pthread_mutex_unlock(&system->mutex);
    return count;
}

void hung_system_await(struct hung_system *system, size_t count)
{
    while (count_held(system) < count) {
        assert_ok(phl_flush(conn)); /* which fails past the test's deadline */
        give_way();
    }
}

void hung_system_fail(struct hung_system *system, enum hung_call call, int error)
{
    pthread_mutex_lock(&system->mutex);
    system->errors[call] = error;
    pthread_mutex_unlock(&system->mutex);
}

size_t hung_system_count(struct hung_system *system, enum hung_call call)
{
    pthread_mutex_lock(&system->mutex);
    size_t count = system->calls[call];
    pthread_mutex_unlock(&system->mutex);
    return count;
}

void hung_system_resume(struct hung_system *system)
{
    pthread_mutex_lock(&system->mutex);
    system->is_resumed = true;
    for (size_t i = 0; i < system->count; i++)
        answer(system, system->held[i]);
    pthread_mutex_unlock(&system->mutex);
}
