#include "examples/wordcount/counter.h"

#include "examples/common/support.h"
#include "examples/wordcount/counts.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_SIZE = 512 * 1024,
};

void counter_init(struct counter *counter, const char *total_name)
{
    phl_connection *connection;
    must(phl_connect(NULL, &connection));
    *counter = (struct counter){.connection = connection};
    must(phl_value_open(connection, total_name, &counter->total, NULL));

    load_kernels(connection, 0);
    must(phl_kernel_find(connection, "wordcount.count", &counter->count));
    must(phl_kernel_find(connection, "wordcount.add", &counter->add));
    for (size_t i = 0; i < COUNTER_SLOTS; i++) {
        must(phl_value_from(connection, NULL, CHUNK_SIZE, &counter->slots[i].text));
        must(phl_value_from(connection, NULL, sizeof(struct counts), &counter->slots[i].counts));
    }
}

/* Counting runs in parallel for all slots and processes. Only the short additions take turns. */
static void submit_chunk(struct counter *counter, const struct slot *slot, struct chunk chunk)
{
    must(phl_submit(counter->connection,
                    PHL_JOB(counter->count, PHL_ARGS(chunk),
                            PHL_ACCESS(phl_read(slot->text), phl_overwrite(slot->counts))),
                    NULL));
    must(phl_submit(
        counter->connection,
        PHL_JOB(counter->add, PHL_ACCESS(phl_read(slot->counts), phl_write(counter->total))),
        NULL));
}

void counter_add_file(struct counter *counter, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        die(EXIT_FAILURE, "%s: %s", path, strerror(errno));

    for (uint8_t last = ' '; !feof(file);) {
        const struct slot *slot = &counter->slots[counter->chunks++ % COUNTER_SLOTS];

        /* Mapping waits until the slot's earlier chunk has been counted. */
        phl_buffer buffer;
        void *text;
        must(phl_acquire(slot->text, PHL_OVERWRITE, &buffer, NULL));
        must(phl_buffer_map(buffer, PHL_FOREVER, &text, NULL));
        struct chunk chunk = {(uint32_t)fread(text, 1, CHUNK_SIZE, file), last};
        if (ferror(file))
            die(EXIT_FAILURE, "%s: %s", path, strerror(errno));
        if (chunk.length > 0)
            last = ((const uint8_t *)text)[chunk.length - 1];
        must(phl_buffer_release(buffer));

        submit_chunk(counter, slot, chunk);
    }
    fclose(file);
}

void counter_deinit(struct counter *counter)
{
    finish(counter->connection);
    phl_disconnect(counter->connection);
}
