/* The slabs: what a trim gives back and what it keeps, beside threads that allocate, and a walk. */
#include "daemon/runtime/slab/blocks.h"
#include "daemon/runtime/slab/slab.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    BURST = 20000,
    BIGGEST = SLAB_OBJECT_MAX / CACHE_LINE,
    THREADS = 3,
    WAVES = 12, /* for each thread, at least */
    TRIMS = 20, /* at least */
};

struct object {
    _Atomic uint32_t refs;
    uint32_t cache_lines;
    size_t number;
    unsigned char bytes[];
};

static struct object *objects[BURST];

static size_t byte_count(const struct object *object)
{
    return (size_t)object->cache_lines * CACHE_LINE - sizeof *object;
}

static unsigned char byte_of(const struct object *object)
{
    return object->number | 1;
}

static struct object *make(unsigned cache_lines, size_t number)
{
    struct object *object = slab_alloc(cache_lines);
    if (!object || atomic_load(&object->refs) != 0)
        abort();
    object->cache_lines = cache_lines;
    object->number = number;
    memset(object->bytes, byte_of(object), byte_count(object));
    atomic_store_explicit(&object->refs, 1, memory_order_release);
    return object;
}

/* A failed check aborts, because CMocka's assertions are for the main thread. */
static void unref(struct object *object)
{
    if (object->bytes[0] != byte_of(object) ||
        object->bytes[byte_count(object) - 1] != byte_of(object))
        abort();
    if (atomic_fetch_sub(&object->refs, 1) == 1)
        slab_free(object, object->cache_lines);
}

static void make_burst(unsigned cache_lines)
{
    for (size_t i = 0; i < BURST; i++)
        objects[i] = make(cache_lines, i);
}

/* Frees in a scattered order. Keeps the objects whose number is a multiple of `spacing`, if set. */
static void free_burst(size_t spacing)
{
    slab_thread_init();
    for (size_t step = 0; step < BURST; step++) {
        size_t i = step * 7919 % BURST;
        if (!spacing || i % spacing)
            unref(objects[i]);
    }
    slab_thread_deinit();
}

static enum slab_trim trim(void)
{
    enum slab_trim next;
    while ((next = slab_trim()) == SLAB_TRIM_NOW)
        ;
    return next;
}

/* Returns how many objects are alive, and counts in `seen` how often it met each number. */
static size_t walk(unsigned char *seen)
{
    size_t total = 0;
    size_t cursor = 0;
    do {
        void *found[SLAB_PAGE];
        size_t count = slab_collect(&cursor, (struct slab_search){0}, found);
        for (size_t i = 0; i < count; i++) {
            struct object *object = found[i];
            if (seen && object->number < BURST)
                seen[object->number]++;
            unref(object);
        }
        total += count;
    } while (cursor);
    return total;
}

/* Counts those of the last burst's blocks that are still in memory. */
static size_t resident_blocks(void)
{
    size_t count = 0;
    char *previous = NULL;
    for (size_t i = 0; i < BURST; i++) {
        char *block = (char *)objects[i] - (uintptr_t)objects[i] % BLOCK_SIZE;
        unsigned char state;
        count += block != previous && mincore(block, 1, &state) == 0 && (state & 1);
        previous = block;
    }
    return count;
}

static void skip_without_recycling(void)
{
    if (!SLAB_RECYCLES)
        skip();
}

static void the_second_trim_after_a_burst_gives_its_memory_back(void **state)
{
    (void)state;
    skip_without_recycling();
    make_burst(BIGGEST);
    size_t peak = resident_blocks();
    assert_true(peak >= BURST * SLAB_OBJECT_MAX / BLOCK_SIZE);
    free_burst(0);
    assert_int_equal(trim(), SLAB_TRIM_LATER);
    assert_int_equal(resident_blocks(), peak);
    assert_int_equal(trim(), SLAB_TRIM_DONE);
    assert_in_range(resident_blocks(), 0, CHUNK_BLOCKS);
}

static void bursts_that_come_between_all_trims_keep_their_memory(void **state)
{
    (void)state;
    skip_without_recycling();
    for (int burst = 0; burst < 3; burst++) {
        make_burst(BIGGEST);
        free_burst(0);
        assert_int_equal(trim(), SLAB_TRIM_LATER);
        assert_true(resident_blocks() >= BURST * SLAB_OBJECT_MAX / BLOCK_SIZE);
    }
    assert_int_equal(trim(), SLAB_TRIM_DONE);
}

static void a_survivor_keeps_its_own_slab_alone(void **state)
{
    (void)state;
    enum {
        SURVIVORS = 40,
        SPACING = BURST / SURVIVORS
    };
    skip_without_recycling();
    make_burst(BIGGEST);
    free_burst(SPACING);
    trim();
    assert_int_equal(trim(), SLAB_TRIM_DONE);
    assert_int_equal(resident_blocks(), SURVIVORS);
    assert_int_equal(walk(NULL), SURVIVORS);
    for (size_t i = 0; i < BURST; i += SPACING)
        unref(objects[i]);
}

/* Each size gets blocks that the one before has filled with bytes that look like counts. */
static void a_walk_meets_each_object_once_whatever_its_block_held_before(void **state)
{
    (void)state;
    static const unsigned sizes[] = {BIGGEST, 5, 6, 1, 3};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        unsigned char seen[BURST] = {0};
        make_burst(sizes[i]);
        assert_int_equal(walk(seen), BURST);
        assert_null(memchr(seen, 0, BURST));
        free_burst(BURST);
        trim();
        trim();
        assert_int_equal(walk(NULL), 1);
        unref(objects[0]);
    }
}

static void a_walk_from_any_cursor_ends(void **state)
{
    (void)state;
    void *found[SLAB_PAGE];
    size_t cursor = SIZE_MAX;
    assert_int_equal(slab_collect(&cursor, (struct slab_search){0}, found), 0);
    assert_int_equal(cursor, 0);
}

static _Atomic(struct object *) exchange[BURST / 4];
static atomic_uint waves;
static atomic_bool over;

/* The threads free each other's objects. The first keeps none to itself. */
static void *churn(void *context)
{
    unsigned thread = *(unsigned *)context;
    if (thread > 0)
        slab_thread_init();
    for (unsigned wave = 0; !over; wave++, waves++) {
        for (size_t i = 0; i < 2 * LENGTH(exchange); i++) {
            unsigned cache_lines = BIGGEST - (wave + thread) % 4;
            struct object *fresh = i < LENGTH(exchange) ? make(cache_lines, BURST + i) : NULL;
            struct object *old = atomic_exchange(&exchange[i % LENGTH(exchange)], fresh);
            if (old)
                unref(old);
        }
    }
    slab_thread_deinit();
    return NULL;
}

/* Slabs that are not empty get used first, so a lost object would leave a gap in a burst. */
static void assert_every_slab_is_whole(void)
{
    trim();
    for (unsigned cache_lines = BIGGEST - 3; cache_lines <= BIGGEST; cache_lines++) {
        size_t size = (size_t)cache_lines * CACHE_LINE;
        make_burst(cache_lines);
        for (size_t i = 1; i < BURST; i++) {
            uintptr_t last = (uintptr_t)objects[i - 1];
            uintptr_t next = (uintptr_t)objects[i];
            if (next != last + size)
                assert_true(last % BLOCK_SIZE + 2 * size > BLOCK_SIZE && next % BLOCK_SIZE < size);
        }
        free_burst(0);
    }
}

static void trims_beside_other_threads_lose_no_object(void **state)
{
    (void)state;
    enum {
        STANDING = 100
    };
    pthread_t threads[THREADS];
    unsigned numbers[THREADS];
    for (size_t i = 0; i < STANDING; i++)
        objects[i] = make(BIGGEST - i % 4, i);
    for (unsigned i = 0; i < THREADS; i++) {
        numbers[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &numbers[i]), 0);
    }
    for (int trims = 0; trims < TRIMS || waves < THREADS * WAVES; trims++) {
        unsigned char seen[BURST] = {0};
        trim();
        walk(seen);
        for (size_t i = 0; i < STANDING; i++)
            assert_int_equal(seen[i], 1);
    }
    over = true;
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(walk(NULL), STANDING);
    for (size_t i = 0; i < STANDING; i++)
        unref(objects[i]);
    if (SLAB_RECYCLES)
        assert_every_slab_is_whole();
}

static int start_trimmed(void **state)
{
    (void)state;
    trim();
    return trim() == SLAB_TRIM_DONE && walk(NULL) == 0 ? 0 : -1;
}

#define SLAB_TEST(name) cmocka_unit_test_setup(name, start_trimmed)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SLAB_TEST(the_second_trim_after_a_burst_gives_its_memory_back),
        SLAB_TEST(bursts_that_come_between_all_trims_keep_their_memory),
        SLAB_TEST(a_survivor_keeps_its_own_slab_alone),
        SLAB_TEST(a_walk_meets_each_object_once_whatever_its_block_held_before),
        SLAB_TEST(a_walk_from_any_cursor_ends),
        SLAB_TEST(trims_beside_other_threads_lose_no_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
