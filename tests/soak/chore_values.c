/* Chores with values. */
#include "tests/soak/chore.h"

#include <phalanstery/io.h>

#include <stdio.h>
#include <unistd.h>

enum {
    COMMON_NAMES = 64,
    WORD_BITS = 19, /* so cells of 8 bytes to 4 MiB */
    SIDE = 64,
    TILE_SIDE = 16,
    TILES = (SIDE / TILE_SIDE) * (SIDE / TILE_SIDE),
};

/* Each power of two is as likely as any other. */
static size_t roll_count(struct client *client, int bits)
{
    return 1 + client_roll(client, 1 << client_roll(client, bits + 1));
}

static phl_value new_cell(struct client *client, const char *name, size_t words, uint64_t stamp)
{
    g_autofree uint64_t *data = g_new(uint64_t, words);
    cell_fill(data, 0, words, stamp);
    phl_value_spec spec = {.size = sizeof spec,
                           .name = name,
                           .data = data,
                           .data_size = words * sizeof *data,
                           .flags = PHL_CONSTRUCTED};
    phl_value cell;
    EXPECT(phl_value_create(client->connection, &spec, &cell) == 1);
    return cell;
}

static void expect_stamp(phl_value cell, uint64_t stamp)
{
    uint64_t found;
    MUST(cell_read(cell, &found));
    EXPECT(found == stamp);
    MUST(phl_value_free(cell));
}

/* All clients publish under the common names, so values outlive them and leave gaps in the store.
 */
void chore_names(struct client *client)
{
    g_autofree char *unique = g_strdup_printf("%d-%u", getpid(), g_rand_int(client->random));
    g_autofree char *common = g_strdup_printf("common-%u", client_roll(client, COMMON_NAMES));
    uint64_t stamp = g_rand_int(client->random);
    phl_value cell = new_cell(client, unique, roll_count(client, WORD_BITS), stamp);
    phl_value other;
    phl_outcome watch;
    MUST(phl_watch(client->connection, common, 0, &watch));
    MUST(phl_value_copy(cell, &other, NULL));
    MUST(phl_publish(other, common, NULL));
    expect_stamp(other, stamp);
    MUST(phl_value_free(cell));

    MUST(phl_value_open(client->connection, unique, &cell, NULL));
    MUST(phl_value_unlink(client->connection, unique));
    expect_stamp(cell, stamp);
    expect_code(watch, 0);
    MUST(phl_value_open(client->connection, common, &other, NULL));
    MUST(cell_read(other, &stamp));
    MUST(phl_value_free(other));
}

void chore_partitions(struct client *client)
{
    uint8_t matrix[SIDE][SIDE];
    uint8_t salt = client_roll(client, 256);
    phl_value whole;
    phl_value tiles[TILES];
    MUST(phl_value_from(client->connection, NULL, sizeof matrix, &whole));
    MUST(phl_value_tile(whole, SIDE, SIDE, TILE_SIDE, TILE_SIDE, tiles, TILES, NULL));
    for (int i = 0; i < TILES; i++) {
        uint8_t tile[TILE_SIDE * TILE_SIDE];
        MUST(phl_value_set(tiles[i], memset(tile, salt ^ i, sizeof tile), sizeof tile));
    }
    if (client_roll(client, 2))
        MUST(phl_value_merge(whole, NULL));
    MUST(phl_value_get(whole, matrix, sizeof matrix));
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            EXPECT(matrix[y][x] == (salt ^ (y / TILE_SIDE * (SIDE / TILE_SIDE) + x / TILE_SIDE)));
    MUST(phl_value_free(whole));
    for (int i = 0; i < TILES; i++)
        MUST(phl_value_free(tiles[i]));
}

/* A map, a filter and a reduction, which add up the odd squares. */
void chore_loops(struct client *client)
{
    size_t count = roll_count(client, 17);
    uint64_t *numbers = g_new(uint64_t, count);
    uint64_t expected = 0;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = g_rand_int(client->random) | (i == 0);
        expected += numbers[i] % 2 * numbers[i] * numbers[i];
    }
    static const char *const kernels[] = {"soak.square", "soak.odd", "soak.sum"};
    phl_value in;
    MUST(phl_value_from(client->connection, numbers, count * sizeof *numbers, &in));
    g_free(numbers);
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        phl_value out;
        MUST(phl_value_new(client->connection, &out));
        MUST(phl_outcome_free(
            START(client, kernels[i], PHL_ACCESS(phl_read(in), phl_overwrite(out)))));
        MUST(phl_value_free(in));
        in = out;
    }
    uint64_t found;
    MUST(phl_value_get(in, &found, sizeof found));
    EXPECT(found == expected);
    MUST(phl_value_free(in));
}

/* Writes a cell to one descriptor and reads it from the other, and closes both. */
static void pass_through(struct client *client, const int ends[2], int64_t offset)
{
    size_t words = roll_count(client, 16);
    uint64_t stamp = g_rand_int(client->random);
    phl_file files[2];
    for (size_t i = 0; i < 2; i++) {
        MUST(phl_file_from(client->connection, ends[i], &files[i]));
        close(ends[i]);
    }
    phl_value cell = new_cell(client, NULL, words, stamp);
    phl_value copy;
    phl_outcome written;
    phl_outcome taken;
    MUST(phl_value_new(client->connection, &copy));
    MUST(phl_file_write(files[1], offset, cell, NULL, &written));
    MUST(phl_file_free(files[1]));
    MUST(phl_file_read(files[0], offset, PHL_TO_END, copy,
                       PHL_IO(PHL_AFTER_AT(&written, offset != PHL_HERE)), &taken));
    MUST(phl_file_free(files[0]));
    expect_number(written, words * sizeof stamp);
    expect_number(taken, words * sizeof stamp);
    expect_stamp(copy, stamp);
    MUST(phl_value_free(cell));
}

void chore_files(struct client *client)
{
    FILE *file = tmpfile();
    EXPECT(file);
    int ends[2] = {dup(fileno(file)), dup(fileno(file))};
    fclose(file);
    pass_through(client, ends, client_roll(client, 10000));
    EXPECT(pipe(ends) == 0);
    pass_through(client, ends, PHL_HERE);
}
