#include "examples/wordcount/counter.h"

#include "examples/common/support.h"
#include "examples/wordcount/counts.h"

#include <phalanstery/io.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE_SIZE = 512 * 1024,
};

void counter_init(struct counter *counter, const char *total_name)
{
    phl_connection *connection;
    must(phl_connect(NULL, &connection));
    *counter = (struct counter){.connection = connection};
    must(phl_value_open(connection, total_name, &counter->total, NULL));
    must(phl_value_from(connection, NULL, sizeof(struct tally), &counter->file_tally));

    load_kernels(connection, 0);
    must(phl_kernel_find(connection, "wordcount.count", &counter->count));
    must(phl_kernel_find(connection, "wordcount.append", &counter->append));
    must(phl_kernel_find(connection, "wordcount.settle", &counter->settle));
    for (size_t i = 0; i < COUNTER_SLOTS; i++) {
        must(phl_value_new(connection, &counter->slots[i].text));
        must(phl_value_new(connection, &counter->slots[i].tally));
    }
}

/*
 * The read waits until the slot's earlier piece has been counted, and for nothing else. If it
 * fails, PHL_MAYBE has the loop count nothing.
 */
static void submit_piece(struct counter *counter, phl_file file)
{
    struct slot *slot = &counter->slots[counter->pieces++ % COUNTER_SLOTS];
    phl_connection *connection = counter->connection;
    must(phl_file_read(file, PHL_HERE, PIECE_SIZE, slot->text, NULL, &slot->read));
    must(phl_submit(connection,
                    PHL_JOB(counter->count, PHL_ACCESS(phl_use(slot->text, PHL_READ | PHL_MAYBE),
                                                       phl_overwrite(slot->tally))),
                    NULL));
    must(phl_submit(
        connection,
        PHL_JOB(counter->append, PHL_ACCESS(phl_read(slot->tally), phl_write(counter->file_tally))),
        NULL));
}

/* Keeps up to `ahead` reads going, until one comes up short. Returns false if one has failed. */
static bool count_pieces(struct counter *counter, phl_file file, size_t ahead, const char *path)
{
    bool more = true;
    bool good = true;
    for (size_t oldest = counter->pieces; more || oldest < counter->pieces; oldest++) {
        while (more && counter->pieces - oldest < ahead)
            submit_piece(counter, file);
        phl_outcome read = counter->slots[oldest % COUNTER_SLOTS].read;
        uint64_t size = 0;
        if (phl_result(read, &size, sizeof size) < 0 && good) {
            complain("%s: %s", path, phl_last_error());
            good = false;
        }
        must(phl_outcome_free(read));
        more = more && size == PIECE_SIZE;
    }
    return good;
}

/* A read past the end of a terminal would wait for more, so only long files are read ahead. */
static size_t reads_ahead(int descriptor)
{
    struct stat status;
    bool is_long =
        fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size >= PIECE_SIZE;
    return is_long ? COUNTER_SLOTS : 1;
}

/* Complains and returns false unless it can read to the end. */
static bool count_file(struct counter *counter, const char *path)
{
    int descriptor = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_NOCTTY);
    if (descriptor < 0) {
        complain("%s: %s", path, strerror(errno));
        return false;
    }
    size_t ahead = reads_ahead(descriptor);
    phl_file file;
    int error = phl_file_from(counter->connection, descriptor, &file);
    close(descriptor);
    if (error) {
        complain("%s: %s", path, phl_last_error());
        return false;
    }
    bool is_whole = count_pieces(counter, file, ahead, path);
    must(phl_file_free(file));
    return is_whole;
}

void counter_add_file(struct counter *counter, const char *path)
{
    bool is_whole = count_file(counter, path);
    must(phl_submit(counter->connection,
                    PHL_JOB(counter->settle, PHL_ARGS(is_whole),
                            PHL_ACCESS(phl_write(counter->file_tally), phl_write(counter->total))),
                    NULL));
}

void counter_deinit(struct counter *counter)
{
    finish(counter->connection);
    phl_disconnect(counter->connection);
}
