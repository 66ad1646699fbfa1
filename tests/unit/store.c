/* The store, as the runtime and a client see it. */
#include "daemon/store/store.h"
#include "proto/shared_map.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <linux/mman.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, make_store, free_store)

enum {
    MIB = 1 << 20,
    CAPACITY = 8 * MIB,
    LARGE = 40 * MIB, /* several threads fill so much */
};

static const size_t sizes[] = {1, 63, 64, 65, 1000, 4096, 5000, 16384, 100000, MIB + 1};
static struct store *store;
static struct storage *storage;

static int make_store(void **state)
{
    (void)state;
    assert_non_null(store = store_new(CAPACITY, 1, NULL));
    storage = store_storage(store);
    return 0;
}

static int free_store(void **state)
{
    (void)state;
    assert_int_equal(store_used(store), 0);
    store_free(store);
    return 0;
}

static bool is_filled_with(const char *block, size_t size, char byte)
{
    return block[0] == byte && memcmp(block, block + 1, size - 1) == 0;
}

/* Allocates a block, checks all that the store promises of it, and fills it with other bytes. */
static char *take(size_t size)
{
    char *block = storage->alloc(storage, size, 0, NULL);
    assert_non_null(block);
    assert_int_equal((uintptr_t)block % 64, 0);
    assert_in_range(block - storage->base, 0, store_span(store) - size);
    assert_true(is_filled_with(block, size, 0));
    return memset(block, 'x', size);
}

static void take_and_free_each_size(void)
{
    char *blocks[LENGTH(sizes)];
    for (size_t i = 0; i < LENGTH(sizes); i++)
        blocks[i] = take(sizes[i]);
    for (size_t i = 0; i < LENGTH(sizes); i++)
        storage->free(storage, blocks[i], sizes[i]);
}

static char *map_as_client(void)
{
    char *memory = shared_map(store_fd(store), store_span(store), PROT_READ | PROT_WRITE);
    assert_non_null(memory);
    return memory;
}

static void overwrite_everything(void)
{
    char *memory = map_as_client();
    munmap(memset(memory, 0xa5, store_span(store)), store_span(store));
}

static size_t resident_bytes(void)
{
    struct stat status;
    assert_int_equal(fstat(store_fd(store), &status), 0);
    return (size_t)status.st_blocks * 512;
}

static void blocks_are_aligned_zeros_also_when_they_are_reused(void **state)
{
    (void)state;
    for (int round = 0; round < 80; round++)
        take_and_free_each_size();
}

static void a_client_finds_a_block_by_its_offset_and_cannot_shrink_the_file(void **state)
{
    (void)state;
    char *block = take(1000);
    char *memory = map_as_client();
    assert_true(is_filled_with(memory + (block - storage->base), 1000, 'x'));
    munmap(memory, store_span(store));
    assert_int_equal(ftruncate(store_fd(store), 0), -1);
    assert_int_equal(errno, EPERM);
    storage->free(storage, block, 1000);
}

static void a_full_store_refuses_and_has_room_again_afterwards(void **state)
{
    (void)state;
    assert_null(storage->alloc(storage, CAPACITY + 1, 0, NULL));
    assert_null(storage->alloc(storage, SIZE_MAX, 0, NULL));
    char *halves[] = {take(CAPACITY / 2), take(CAPACITY / 2)};
    assert_int_equal(store_used(store), CAPACITY);
    assert_null(storage->alloc(storage, 1, 0, NULL));
    for (size_t i = 0; i < LENGTH(halves); i++)
        storage->free(storage, halves[i], CAPACITY / 2);
    storage->free(storage, take(CAPACITY), CAPACITY);
}

static void memory_is_reserved_when_it_is_allocated(void **state)
{
    (void)state;
    assert_int_equal(resident_bytes(), 0);
    void *block = storage->alloc(storage, CAPACITY, 0, NULL);
    assert_true(resident_bytes() >= CAPACITY);
    storage->free(storage, block, CAPACITY);
}

static void a_block_is_freed_as_any_size_that_it_fits(void **state)
{
    (void)state;
    assert_true(storage->fits(storage, 1, 32));
    assert_false(storage->fits(storage, 32, 33));
    assert_false(storage->fits(storage, 32, SIZE_MAX));
    assert_false(storage->fits(storage, STORE_LARGE, SIZE_MAX));
    storage->free(storage, take(1), 32);
    storage->free(storage, take(STORE_SMALL_MOST), STORE_LARGE);
}

static void the_red_zones_of_a_block_are_its_own(void **state)
{
    static const size_t full[] = {32, 4000, STORE_SMALL_MOST - 96, STORE_SMALL_MOST, STORE_LARGE};
    (void)state;
    for (size_t i = 0; i < LENGTH(full); i++) {
        size_t size = RED_ZONE_BEFORE + full[i] + RED_ZONE_AFTER;
        char *blocks[CAPACITY / STORE_LARGE];
        for (size_t j = 0; j < LENGTH(blocks); j++)
            blocks[j] = memset(take(full[i]) - RED_ZONE_BEFORE, (int)j, size);
        for (size_t j = 0; j < LENGTH(blocks); j++) {
            assert_true(blocks[j] >= storage->base + STORAGE_GUARD);
            assert_true(is_filled_with(blocks[j], size, (char)j));
            storage->free(storage, blocks[j] + RED_ZONE_BEFORE, full[i]);
        }
    }
}

static void overwriting_the_whole_store_harms_only_the_values_that_exist(void **state)
{
    (void)state;
    char *kept = take(100);
    take_and_free_each_size();
    overwrite_everything();
    storage->free(storage, kept, 100);
    take_and_free_each_size();
    storage->free(storage, take(CAPACITY), CAPACITY);
}

static void a_frozen_store_leaves_freed_bytes_as_they_are(void **state)
{
    (void)state;
    char *block = take(CAPACITY);
    store_freeze(store);
    storage->free(storage, block, CAPACITY);
    assert_null(storage->alloc(storage, 1, 0, NULL));
    assert_true(is_filled_with(block, CAPACITY, 'x'));
}

static void each_node_in_turn_may_have_the_whole_store(void **state)
{
    enum {
        NODES = 16
    };
    (void)state;
    store_free(store);
    assert_non_null(store = store_new(CAPACITY, NODES, NULL));
    storage = store_storage(store);
    for (unsigned node = 0; node <= NODES; node++) {
        assert_null(store_prepare_node(store, node, (struct node_binding){0}));
        void *block = storage->alloc(storage, CAPACITY, node, NULL);
        assert_non_null(block);
        storage->free(storage, block, CAPACITY);
    }
}

/* Each is too large for the addresses of those before it, unless they merge. */
static void ever_larger_blocks_find_room(void **state)
{
    (void)state;
    for (size_t size = STORE_LARGE; size <= CAPACITY; size += STORE_LARGE)
        storage->free(storage, take(size), size);
}

static void a_block_in_freed_addresses_holds_only_its_own_pages(void **state)
{
    (void)state;
    storage->free(storage, take(CAPACITY), CAPACITY);
    size_t size = CAPACITY - MIB + 1;
    char *block = take(size);
    assert_in_range(resident_bytes(), size, size + STORE_SLACK / 8);
    storage->free(storage, block, size);
}

static void *churn(void *seed)
{
    for (int round = 0; round < 300; round++) {
        size_t size = sizes[(size_t)rand_r(seed) % LENGTH(sizes)];
        char *block = storage->alloc(storage, size, 0, NULL);
        if (!block || !is_filled_with(block, size, 0))
            return seed;
        memset(block, 'x', size);
        store_trim(store);
        if (!is_filled_with(block, size, 'x'))
            return seed;
        storage->free(storage, block, size);
    }
    return NULL;
}

static void reclaiming_and_sweeping_spare_the_blocks_in_use(void **state)
{
    (void)state;
    pthread_t threads[3];
    unsigned seeds[] = {1, 2, 3};
    for (size_t i = 0; i < LENGTH(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &seeds[i]), 0);
    for (int round = 0; round < 20; round++) /* reading the holes makes strays */
        assert_int_equal(madvise(storage->base, CAPACITY, MADV_POPULATE_READ), 0);
    for (size_t i = 0; i < LENGTH(threads); i++) {
        void *failure;
        assert_int_equal(pthread_join(threads[i], &failure), 0);
        assert_null(failure);
    }
}

static void enlarge_store(void)
{
    store_free(store);
    assert_non_null(store = store_new(2 * (size_t)LARGE, 1, NULL));
    storage = store_storage(store);
}

/* Counts over all the mappings of this process. */
static size_t bytes_in_huge_shared_pages(void)
{
    static const char key[] = "ShmemPmdMapped:";
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    assert_non_null(file);
    size_t kib = 0;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0)
            kib = strtoul(line + strlen(key), NULL, 10);
    fclose(file);
    return kib << 10;
}

static bool system_has_huge_shared_pages(void)
{
    int fd = memfd_create("probe", MFD_CLOEXEC);
    assert_int_equal(ftruncate(fd, HUGE_PAGE), 0);
    char *page = shared_map(fd, HUGE_PAGE, PROT_READ | PROT_WRITE);
    assert_non_null(page);
    *page = 1;
    bool has = madvise(page, HUGE_PAGE, MADV_COLLAPSE) == 0;
    munmap(page, HUGE_PAGE);
    close(fd);
    return has;
}

static void a_client_maps_a_large_block_in_huge_pages(void **state)
{
    (void)state;
    if (!system_has_huge_shared_pages())
        skip();
    enlarge_store();
    char *block = storage->alloc(storage, LARGE, 0, NULL);
    assert_non_null(block);
    char *memory = map_as_client();
    size_t before = bytes_in_huge_shared_pages();
    memset(memory + (block - storage->base), 'x', LARGE);
    assert_in_range(bytes_in_huge_shared_pages() - before, LARGE / 2, LARGE);
    munmap(memory, store_span(store));
    storage->free(storage, block, LARGE);
}

static void take_large_blocks_between_small_ones(void)
{
    enlarge_store();
    char *below = take(100000);
    for (int round = 0; round < 3; round++) {
        char *block = storage->alloc(storage, LARGE, 0, NULL);
        assert_non_null(block);
        assert_true(resident_bytes() >= LARGE);
        assert_true(is_filled_with(block, LARGE, 0));
        char *above = take(100000);
        storage->free(storage, memset(block, 'y', LARGE), LARGE);
        assert_true(is_filled_with(below, 100000, 'x') && is_filled_with(above, 100000, 'x'));
        storage->free(storage, above, 100000);
    }
    storage->free(storage, below, 100000);
}

static void a_large_block_is_reserved_zeros_with_or_without_huge_pages(void **state)
{
    (void)state;
    take_large_blocks_between_small_ones();
    assert_int_equal(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
    take_large_blocks_between_small_ones();
    assert_int_equal(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(blocks_are_aligned_zeros_also_when_they_are_reused),
        STORE_TEST(a_client_finds_a_block_by_its_offset_and_cannot_shrink_the_file),
        STORE_TEST(a_full_store_refuses_and_has_room_again_afterwards),
        STORE_TEST(memory_is_reserved_when_it_is_allocated),
        STORE_TEST(a_block_is_freed_as_any_size_that_it_fits),
        STORE_TEST(the_red_zones_of_a_block_are_its_own),
        STORE_TEST(overwriting_the_whole_store_harms_only_the_values_that_exist),
        STORE_TEST(each_node_in_turn_may_have_the_whole_store),
        STORE_TEST(ever_larger_blocks_find_room),
        STORE_TEST(a_block_in_freed_addresses_holds_only_its_own_pages),
        STORE_TEST(reclaiming_and_sweeping_spare_the_blocks_in_use),
        STORE_TEST(a_client_maps_a_large_block_in_huge_pages),
        STORE_TEST(a_large_block_is_reserved_zeros_with_or_without_huge_pages),
        STORE_TEST(a_frozen_store_leaves_freed_bytes_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
