/*
 * Copies standard input to standard output, at most BYTES at a time, each piece after a pause. The
 * daemon moves the bytes, and neither its workers nor this process ever touch them.
 */
#include "examples/common/support.h"

#include <phalanstery/io.h>

#include <stdlib.h>
#include <unistd.h>

/* Waits for a transfer, and frees its outcome. */
static uint64_t bytes_of(phl_outcome transfer)
{
    uint64_t bytes;
    must(phl_result(transfer, &bytes, sizeof bytes));
    must(phl_outcome_free(transfer));
    return bytes;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        die(EXIT_USAGE, "usage: trickle BYTES MILLISECONDS");
    size_t size = parse_number("BYTES", argv[1], 1, INT32_MAX);
    int64_t delay = PHL_MS((int64_t)parse_number("MILLISECONDS", argv[2], 0, INT32_MAX));

    phl_connection *connection;
    phl_file input;
    phl_file output;
    phl_value piece;
    phl_outcome read;
    must(phl_connect(NULL, &connection));
    must(phl_file_from(connection, STDIN_FILENO, &input));
    must(phl_file_from(connection, STDOUT_FILENO, &output));
    must(phl_value_new(connection, &piece));

    must(phl_file_read_some(input, size, piece, NULL, &read));
    while (bytes_of(read) > 0) {
        phl_outcome pause;
        phl_outcome written;
        must(phl_timer(connection, delay, &pause));
        must(phl_file_write(output, PHL_HERE, piece, PHL_IO(PHL_AFTER(pause)), &written));
        must(phl_outcome_free(pause));
        /* This overwrites the piece, so its turn comes when the write has ended. */
        must(phl_file_read_some(input, size, piece, NULL, &read));
        bytes_of(written);
    }
    phl_disconnect(connection);
    return EXIT_SUCCESS;
}
