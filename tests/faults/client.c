#include "tests/faults/client.h"

#include "tests/system/daemon.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    DITHER_US = 1500
};

void die(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fprintf(stderr, "%s: process %d: %s\n", program_invocation_short_name, getpid(),
            g_strdup_vprintf(format, values));
    va_end(values);
    _exit(EXIT_FAILURE);
}

int must(int result, const char *call)
{
    if (result < 0)
        die("%s gave %d: %s", call, result, phl_last_error());
    return result;
}

void client_connect(struct client *client, const char *socket, uint64_t flags)
{
    phl_connect_spec spec = {.size = sizeof spec, .socket = socket, .flags = flags};
    MUST(phl_connect_with(&spec, &client->connection));
}

void client_load(struct client *client, uint32_t flags)
{
    char path[PATH_MAX];
    test_build_path(path, "tests/faults/.libs/plugin.so");
    bool keep = flags & PHL_KEEP;
    if (!keep)
        MUST(phl_kernel_find(client->connection, "faults.mix", &client->mix[PLACE_SHARED]));
    MUST(phl_plugin_load(client->connection, path, flags));
    MUST(phl_kernel_find(client->connection, "faults.mix",
                         &client->mix[keep ? PLACE_SHARED : PLACE_OWN]));
}

void client_disconnect(struct client *client)
{
    phl_disconnect(client->connection);
    client->connection = NULL;
}

void client_dither(struct client *client)
{
    usleep(client_roll(client, DITHER_US));
}

static uint32_t roll_words(struct client *client)
{
    return 1 + client_roll(client, client_roll(client, 4) ? 8 : CELL_WORDS_MAX);
}

struct mix_args client_mix_args(struct client *client)
{
    struct mix_args args = {.salt = g_rand_int(client->random)};
    args.style = client_roll(client, STYLES);
    args.words = roll_words(client);
    return args;
}

phl_value client_new_cell(struct client *client, uint64_t stamp)
{
    uint64_t words[CELL_WORDS_MAX];
    size_t count = roll_words(client);
    cell_fill(words, 0, count, stamp);
    phl_value cell;
    MUST(phl_value_from(client->connection, words, count * sizeof *words, &cell));
    return cell;
}

int cell_read(phl_value cell, uint64_t *stamp)
{
    phl_buffer buffer;
    void *data;
    size_t size;
    MUST(phl_acquire(cell, PHL_READ, &buffer, NULL));
    int error = phl_buffer_map(buffer, PHL_FOREVER, &data, &size);
    if (!error && !cell_is_whole(data, size))
        die("a cell of %zu bytes is torn", size);
    if (!error)
        *stamp = *(const uint64_t *)data;
    MUST(phl_buffer_release(buffer));
    return error;
}
