#include "daemon/state/file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define MAGIC "PHLSTATE"

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    CHUNK_SIZE = 256 << 10, /* it is hashed while it is in the cache */
    STREAM_BUFFER_SIZE = 64 << 10,
    BATCH_SIZE = 16 << 20,
    ENTRY_MAX = 16 << 20, /* a partition with the most parts takes a quarter of this */
};

void state_file_fail(struct state_file *file, struct error *error)
{
    if (file->error)
        error_unref(error);
    else
        file->error = error;
}

static void fail_with_errno(struct state_file *file)
{
    state_file_fail(file, error_from_code(errno));
}

static void begin(struct state_file *file, int fd, const char *mode, void (*progressed)(void))
{
    *file = (struct state_file){
        .stream = fdopen(fd, mode),
        .progressed = progressed,
        .hash = XXH3_createState(),
        .chunk = g_malloc(CHUNK_SIZE),
        .stream_buffer = g_malloc(STREAM_BUFFER_SIZE),
    };
    if (!file->stream)
        close(fd);
    if (!file->stream || !file->hash ||
        setvbuf(file->stream, file->stream_buffer, _IOFBF, STREAM_BUFFER_SIZE) != 0)
        state_file_fail(file, error_from_code(-ENOMEM));
}

static void begin_block(struct state_file *file)
{
    if (!file->error)
        XXH3_64bits_reset_withSeed(file->hash, file->offset);
}

/* Hashes the bytes and moves the offset past them. Returns whether that has ended a batch. */
static bool advance(struct state_file *file, const void *bytes, size_t size)
{
    XXH3_64bits_update(file->hash, bytes, size);
    file->offset += size;
    if (file->offset / BATCH_SIZE == (file->offset - size) / BATCH_SIZE)
        return false;
    file->progressed();
    return true;
}

struct error *state_file_close(struct state_file *file)
{
    if (!file->error && file->is_written &&
        (fflush(file->stream) != 0 || fsync(fileno(file->stream)) < 0))
        fail_with_errno(file);
    if (file->stream && fclose(file->stream) != 0)
        fail_with_errno(file);
    XXH3_freeState(file->hash);
    g_free(file->chunk);
    g_free(file->stream_buffer);
    return file->error;
}

/* Writing */

/*
 * Starts writing this batch to the disk while the next is made. It waits for the batch before, and
 * drops that from the page cache, for which a cgroup with a full store has little room.
 */
static void send_batch(struct state_file *file)
{
    enum {
        AWAIT = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER
    };
    int fd = fileno(file->stream);
    off_t sent = (off_t)file->sent;
    off_t sending = (off_t)file->sending;
    /* Linux reports an error of the disk once, so fsync() would not repeat one from here. */
    if (fflush(file->stream) != 0 || sync_file_range(fd, sending, 0, SYNC_FILE_RANGE_WRITE) < 0 ||
        (sending > sent && sync_file_range(fd, sent, sending - sent, AWAIT) < 0))
        fail_with_errno(file);
    if (sending > sent)
        posix_fadvise(fd, sent, sending - sent, POSIX_FADV_DONTNEED);
    file->sent = file->sending;
    file->sending = file->offset;
}

static void put(struct state_file *file, const void *bytes, size_t size)
{
    if (file->error)
        return;
    if (fwrite_unlocked(bytes, 1, size, file->stream) < size)
        fail_with_errno(file);
    else if (advance(file, bytes, size))
        send_batch(file);
}

static void put_32(struct state_file *file, uint32_t number)
{
    put(file, &(uint32_t){htole32(number)}, sizeof number);
}

static void put_hash(struct state_file *file)
{
    if (!file->error)
        put(file, &(uint64_t){htole64(XXH3_64bits_digest(file->hash))}, sizeof(uint64_t));
}

void state_file_begin_writing(struct state_file *file, int fd, void (*progressed)(void))
{
    begin(file, fd, "w", progressed);
    file->is_written = true;
    begin_block(file);
    put(file, MAGIC, MAGIC_SIZE);
    put_32(file, STATE_FORMAT);
}

void state_file_write_entry(struct state_file *file, const Phlstate__Entry *entry)
{
    size_t size = phlstate__entry__get_packed_size(entry);
    g_autofree uint8_t *packed = g_malloc(size);
    phlstate__entry__pack(entry, packed);
    begin_block(file);
    put_32(file, (uint32_t)size);
    put(file, packed, size);
    put_hash(file);
}

void state_file_write_contents(struct state_file *file, const char *bytes, size_t size)
{
    begin_block(file);
    for (size_t done = 0; done < size && !file->error; done += CHUNK_SIZE) {
        size_t count = MIN(size - done, CHUNK_SIZE);
        put(file, memcpy(file->chunk, bytes + done, count), count);
    }
    put_hash(file);
}

/* Reading */

bool state_file_has(struct state_file *file, uint64_t size)
{
    if (size > file->size - file->offset)
        state_file_fail(file,
                        error_new(-EBADMSG, "it ends early, after %" PRIu64 " bytes", file->size));
    return !file->error;
}

static bool get(struct state_file *file, void *bytes, size_t size)
{
    if (!state_file_has(file, size))
        return false;
    errno = ENODATA; /* for a file that has shrunk */
    if (fread_unlocked(bytes, 1, size, file->stream) < size)
        fail_with_errno(file);
    else if (advance(file, bytes, size))
        posix_fadvise(fileno(file->stream), 0, (off_t)file->offset, POSIX_FADV_DONTNEED);
    return !file->error;
}

static uint32_t get_32(struct state_file *file)
{
    uint32_t number = 0;
    get(file, &number, sizeof number);
    return le32toh(number);
}

static bool hash_matches(struct state_file *file)
{
    if (file->error)
        return false;
    uint64_t actual = XXH3_64bits_digest(file->hash);
    uint64_t expected = 0;
    return get(file, &expected, sizeof expected) && le64toh(expected) == actual;
}

void state_file_begin_reading(struct state_file *file, int fd, void (*progressed)(void))
{
    off_t size = lseek(fd, 0, SEEK_END);
    (void)lseek(fd, 0, SEEK_SET);
    posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    begin(file, fd, "r", progressed);
    file->size = (uint64_t)MAX(size, 0);
    begin_block(file);
    char magic[MAGIC_SIZE];
    if (get(file, magic, MAGIC_SIZE) && memcmp(magic, MAGIC, MAGIC_SIZE) != 0)
        state_file_fail(file, error_new(-EBADMSG, "it is damaged, or is no state file"));
    uint32_t format = get_32(file);
    if (format != STATE_FORMAT)
        state_file_fail(file, error_new(-EBADMSG,
                                        "it has format %" PRIu32
                                        " and this release reads format %d, so it is "
                                        "damaged or from a later release",
                                        format, STATE_FORMAT));
}

Phlstate__Entry *state_file_read_entry(struct state_file *file)
{
    uint64_t start = file->offset;
    begin_block(file);
    uint32_t size = get_32(file);
    uint8_t *packed = size > 0 && size <= ENTRY_MAX ? g_malloc(size) : NULL;
    Phlstate__Entry *entry = packed && get(file, packed, size) && hash_matches(file)
                                 ? phlstate__entry__unpack(NULL, size, packed)
                                 : NULL;
    g_free(packed);
    if (!entry)
        state_file_fail(file,
                        error_new(-EBADMSG, "it is damaged in the entry at byte %" PRIu64, start));
    return entry;
}

bool state_file_read_contents(struct state_file *file, char *bytes, size_t size)
{
    begin_block(file);
    for (size_t done = 0; done < size && !file->error; done += CHUNK_SIZE)
        get(file, bytes + done, MIN(size - done, CHUNK_SIZE));
    return hash_matches(file);
}
