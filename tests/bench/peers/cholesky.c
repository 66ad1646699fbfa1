/* The command line of every peer that factors the matrix. */
#include "tests/bench/peers/cholesky.h"

#include "examples/common/support.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        die(EXIT_USAGE, "the arguments are N TILE");
    struct tiled matrix = tiled_parse(argv[1], argv[2]);
    matrix.data = mmap(NULL, matrix.count * matrix.tile_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (matrix.data == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map the matrix: %s", strerror(errno));
    tiled_fill(&matrix);
    tiled_report(&matrix, peer_factor(&matrix));
    return EXIT_SUCCESS;
}
