/* Plain loops on one thread. They give the right checksums, and the length of a job. */
#include "tests/bench/peers/peer.h"

#include <stdlib.h>

static uint64_t independent(uint64_t n, uint64_t grain)
{
    for (uint64_t i = 0; i < n; i++)
        independent_job(i, grain);
    return 0;
}

static uint64_t chain(uint64_t n, uint64_t grain)
{
    (void)grain;
    for (uint64_t i = 0; i < n; i++)
        chain_job(i);
    return rows[0][0].value;
}

static uint64_t stencil(uint64_t n, uint64_t grain)
{
    for (uint64_t step = 0; step < n; step++)
        for (unsigned column = 0; column < STENCIL_WIDTH; column++)
            stencil_job(step, column, grain);
    return stencil_checksum(n);
}

static uint64_t graph(uint64_t n, uint64_t grain)
{
    for (uint64_t job = 0; job < graph_jobs(n); job++)
        graph_job(job, grain);
    return graph_checksum();
}

static uint64_t fib(uint64_t n, uint64_t grain) /* NOLINT(misc-no-recursion) */
{
    return n < 2 ? n : fib(n - 1, grain) + fib(n - 2, grain);
}

static uint64_t visit(const union node *node, node_expander *expand) /* NOLINT(misc-no-recursion) */
{
    union node children[MAX_CHILDREN];
    uint64_t sum;
    unsigned count = expand(node, children, &sum);
    for (unsigned i = 0; i < count; i++)
        sum += visit(&children[i], expand);
    return sum;
}

static uint64_t queens(uint64_t n, uint64_t grain)
{
    (void)grain;
    const union node root = queens_root(n);
    return visit(&root, queens_expand);
}

static uint64_t tree(uint64_t n, uint64_t grain)
{
    const union node root = unbalanced_root(n, grain);
    return visit(&root, unbalanced_expand);
}

/* The caller frees the keys. */
static uint32_t *sorted(struct sort_range range) /* NOLINT(misc-no-recursion) */
{
    uint32_t *keys = allocate(sort_key_count(range), sizeof *keys);
    if (range.leaves == 1) {
        keys_sort_leaf(sort_input, range, keys);
        return keys;
    }
    uint32_t *left = sorted(sort_half(range, 0));
    uint32_t *right = sorted(sort_half(range, 1));
    keys_merge(left, right, range, keys);
    free(left);
    free(right);
    return keys;
}

static uint64_t sort(uint64_t n, uint64_t grain)
{
    const struct sort_range whole = sort_whole(n, grain);
    uint32_t *keys = sorted(whole);
    uint64_t checksum = keys_checksum(keys, sort_key_count(whole));
    free(keys);
    return checksum;
}

static uint64_t quicksort(uint64_t n, uint64_t grain)
{
    (void)grain;
    keys_sort(sort_input, n);
    return 0;
}

static uint64_t first_map(uint64_t n, uint64_t grain)
{
    (void)grain;
    map_output = allocate(n, sizeof *map_output);
    doubles_triple(map_input, map_output, n);
    return 0;
}

static uint64_t empty_jobs(uint64_t n, uint64_t grain)
{
    (void)grain;
    return independent(n, 0);
}

static uint64_t handoff(uint64_t n, uint64_t grain)
{
    (void)grain;
    uint64_t checksum = 0;
    for (uint64_t i = 0; i < n; i++)
        checksum = fold(checksum, fold(i, i));
    return checksum;
}

const struct peer peer = {
    .independent = independent,
    .chain = chain,
    .stencil = stencil,
    .graph = graph,
    .fib = fib,
    .queens = queens,
    .tree = tree,
    .sort = sort,
    .quicksort = quicksort,
    .first_map = first_map,
    .roundtrip = empty_jobs,
    .temporaries = empty_jobs,
    .handoff = handoff,
};
