/*
 * Prints how many primes there are up to LIMIT, and the sum of their reciprocals, whose digits are
 * the same for any number of workers. Four loops follow each other with no wait between them.
 */
#include "examples/common/support.h"

#include <phalanstery/parallel.h>

#include <inttypes.h>
#include <stdlib.h>

static phl_connection *connection;

static phl_kernel kernel(const char *name)
{
    phl_kernel found;
    must(phl_kernel_find(connection, name, &found));
    return found;
}

static phl_value new_value(void)
{
    phl_value value;
    must(phl_value_new(connection, &value));
    return value;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        die(EXIT_USAGE, "usage: primes LIMIT");
    size_t limit = parse_number("LIMIT", argv[1], 0, INT32_MAX);
    must(phl_connect(NULL, &connection));
    load_kernels(connection, 0);

    phl_value numbers;
    must(phl_value_from(connection, NULL, limit * sizeof(uint32_t), &numbers));
    phl_value primes = new_value();
    phl_value inverses = new_value();
    phl_outcome filtered;
    phl_outcome summed;
    must(phl_parallel_for(connection, kernel("primes.number"), NULL, 0, numbers, NULL));
    must(phl_filter(connection, kernel("primes.is_prime"), NULL, 0, numbers, primes, &filtered));
    must(phl_map(connection, kernel("primes.invert"), NULL, 0, primes, inverses, NULL));
    must(phl_reduce(connection, kernel("primes.sum"), NULL, 0, inverses, new_value(), &summed));

    uint64_t count;
    double sum;
    must(phl_result(filtered, &count, sizeof count));
    must(phl_result(summed, &sum, sizeof sum));
    print("%" PRIu64 " %.17g\n", count, sum);
    phl_disconnect(connection);
    return EXIT_SUCCESS;
}
