/* The bytes of a granted buffer, which lie in separate rows if the value is a tile. */
#pragma once

#include <phalanstery/client.h>

struct rows {
    char *data;
    size_t size; /* of them all */
    size_t count;
    size_t stride;
};

/* Maps a granted buffer and gets its shape. Returns 0 or a negative errno. */
static inline int rows_map(phl_buffer buffer, struct rows *rows)
{
    void *data;
    int error = phl_buffer_map(buffer, 0, &data, &rows->size);
    rows->data = data;
    return error ? error : phl_buffer_shape(buffer, &rows->count, &rows->stride);
}
