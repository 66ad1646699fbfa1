/*
 * A slab is one aligned block with objects of one size, so an object's address leads to its slab.
 * Under AddressSanitizer a slab is one object from malloc(), freed at once, so that misuse still
 * shows. One mutex guards all that is here.
 */
#include "daemon/runtime/slab/slab_table.h"

#include "daemon/runtime/slab/blocks.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

enum {
    WORDS = SLAB_RECYCLES ? BLOCK_SIZE / CACHE_LINE / SLAB_PAGE : 1,
    WORDS_PER_PAGE = SLAB_RECYCLES ? WORDS : 1024, /* bounds a call's walk over free objects */
    SLABS_SKIPPED = 256, /* the most that one call skips by their filters */
    SLABS_AHEAD = 16,
    SLABS_KEPT = CHUNK_BLOCKS,
};

/* Its objects follow, at SLAB_HEAD_SIZE. */
struct slab {
    _Atomic uint64_t
        id_filter[ID_FILTER_WORDS]; /* first, and alone on its line: see slab_add_id() */
    TAILQ_ENTRY(slab) link;
    struct block_chunk *chunk;
    size_t index;
    uint64_t emptied; /* the table's age at its last change */
    uint32_t cache_lines, capacity, spare_count;
    uint64_t spare[WORDS]; /* a bit for each object that is spare */
};

static_assert(sizeof(struct slab) <= SLAB_HEAD_SIZE, "the head must not reach the objects");
static_assert(SLAB_PAGE == 64, "a page is one word of bits");

TAILQ_HEAD(slabs, slab);

/* An entry of the table has a slab, or else is in the list of unused entries. */
struct entry {
    struct slab *slab;
    size_t next_unused;
};

static struct {
    pthread_mutex_t mutex;
    struct entry *entries;
    size_t count, capacity;
    size_t first_unused; /* an index plus one */
    size_t slab_count;
    uint64_t age;
    /* Slabs with spare objects. The newest is first and is used first, so the rest empty out. */
    struct slabs partial[SLAB_CLASSES], empty[SLAB_CLASSES];
} table = {.mutex = PTHREAD_MUTEX_INITIALIZER};

__attribute__((constructor)) static void table_init(void)
{
    for (unsigned cache_lines = 0; cache_lines < SLAB_CLASSES; cache_lines++) {
        TAILQ_INIT(&table.partial[cache_lines]);
        TAILQ_INIT(&table.empty[cache_lines]);
    }
}

static void *object_at(struct slab *slab, size_t index)
{
    return (char *)slab + SLAB_HEAD_SIZE + index * slab->cache_lines * CACHE_LINE;
}

/* The bits of that word of `spare` for which the slab has an object. */
static uint64_t bits_in(const struct slab *slab, size_t word)
{
    if (slab->capacity <= word * SLAB_PAGE)
        return 0;
    size_t count = slab->capacity - word * SLAB_PAGE;
    return count < SLAB_PAGE ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static struct slabs *list_of(const struct slab *slab)
{
    if (slab->spare_count == 0)
        return NULL;
    return &(slab->spare_count < slab->capacity ? table.partial : table.empty)[slab->cache_lines];
}

static void set_spare_count(struct slab *slab, uint32_t count)
{
    struct slabs *from = list_of(slab);
    slab->spare_count = count;
    slab->emptied = table.age;
    struct slabs *to = list_of(slab);
    if (from && from != to)
        TAILQ_REMOVE(from, slab, link);
    if (to && from != to)
        TAILQ_INSERT_HEAD(to, slab, link);
    for (size_t i = 0; count == slab->capacity && i < ID_FILTER_WORDS; i++)
        atomic_store_explicit(&slab->id_filter[i], 0, memory_order_relaxed);
}

static bool table_reserve(void)
{
    if (table.first_unused || table.count < table.capacity)
        return true;
    size_t capacity = 2 * table.capacity + SLABS_KEPT;
    struct entry *entries = reallocarray(table.entries, capacity, sizeof *entries);
    if (!entries)
        return false;
    table.entries = entries;
    table.capacity = capacity;
    return true;
}

static void table_add(struct slab *slab)
{
    if (table.first_unused) {
        slab->index = table.first_unused - 1;
        table.first_unused = table.entries[slab->index].next_unused;
    } else {
        slab->index = table.count++;
    }
    table.entries[slab->index].slab = slab;
    table.slab_count++;
    set_spare_count(slab, slab->capacity);
}

static void table_remove(struct slab *slab)
{
    set_spare_count(slab, 0);
    table.entries[slab->index] = (struct entry){.next_unused = table.first_unused};
    table.first_unused = slab->index + 1;
    table.slab_count--;
}

static struct block malloc_block(size_t object_size)
{
    void *start = aligned_alloc(CACHE_LINE, SLAB_HEAD_SIZE + object_size);
    return (struct block){start ? memset(start, 0, SLAB_HEAD_SIZE + sizeof(uint32_t)) : NULL, NULL};
}

/* Makes a slab. Its objects are left untouched, since zeros say that they are free. */
static struct slab *slab_new(unsigned cache_lines)
{
    size_t object_size = (size_t)cache_lines * CACHE_LINE;
    if (!table_reserve())
        return NULL;
    struct block block = SLAB_RECYCLES ? block_take() : malloc_block(object_size);
    struct slab *slab = block.start;
    if (!slab)
        return NULL;
    slab->chunk = block.chunk;
    slab->cache_lines = cache_lines;
    slab->capacity = SLAB_RECYCLES ? (uint32_t)((BLOCK_SIZE - SLAB_HEAD_SIZE) / object_size) : 1;
    for (size_t word = 0; word < WORDS; word++)
        slab->spare[word] = bits_in(slab, word);
    table_add(slab);
    return slab;
}

static size_t take_from(struct slab *slab, void *objects[SLAB_PAGE])
{
    uint32_t count = 0;
    for (size_t word = 0; word < WORDS; word++)
        for (uint64_t *bits = &slab->spare[word]; *bits && count < SLAB_PAGE; *bits &= *bits - 1)
            objects[count++] = object_at(slab, word * SLAB_PAGE + __builtin_ctzll(*bits));
    set_spare_count(slab, slab->spare_count - count);
    return count;
}

size_t slab_table_take(unsigned cache_lines, void *objects[SLAB_PAGE])
{
    pthread_mutex_lock(&table.mutex);
    struct slab *slab = TAILQ_FIRST(&table.partial[cache_lines]);
    slab = slab ? slab : TAILQ_FIRST(&table.empty[cache_lines]);
    slab = slab ? slab : slab_new(cache_lines);
    size_t count = slab ? take_from(slab, objects) : 0;
    pthread_mutex_unlock(&table.mutex);
    return count;
}

void slab_table_put(void *const *objects, size_t count)
{
    pthread_mutex_lock(&table.mutex);
    for (size_t i = 0; i < count; i++) {
        struct slab *slab = slab_head_of(objects[i]);
        if (!SLAB_RECYCLES) {
            table_remove(slab);
            free(slab);
            continue;
        }
        uint32_t offset = (uint32_t)((char *)objects[i] - (char *)object_at(slab, 0));
        uint32_t index = offset / (slab->cache_lines * CACHE_LINE);
        slab->spare[index / SLAB_PAGE] |= UINT64_C(1) << index % SLAB_PAGE;
        set_spare_count(slab, slab->spare_count + 1);
    }
    pthread_mutex_unlock(&table.mutex);
}

void slab_table_age(void)
{
    pthread_mutex_lock(&table.mutex);
    table.age++;
    pthread_mutex_unlock(&table.mutex);
}

/* The empty slab that has been so for longest, or NULL. */
static struct slab *find_longest_empty(void)
{
    struct slab *longest = NULL;
    for (unsigned cache_lines = 0; cache_lines < SLAB_CLASSES; cache_lines++) {
        struct slab *last = TAILQ_LAST(&table.empty[cache_lines], slabs);
        if (last && (!longest || last->emptied < longest->emptied))
            longest = last;
    }
    return longest;
}

enum slab_trim slab_table_free_stale(void)
{
    pthread_mutex_lock(&table.mutex);
    struct slab *slab = table.slab_count > SLABS_KEPT ? find_longest_empty() : NULL;
    bool is_stale = slab && slab->emptied < table.age;
    if (is_stale)
        table_remove(slab);
    pthread_mutex_unlock(&table.mutex);
    if (!is_stale)
        return slab ? SLAB_TRIM_LATER : SLAB_TRIM_DONE;
    block_return((struct block){slab, slab->chunk});
    return SLAB_TRIM_NOW;
}

static bool matches_filter(const struct slab *slab, const struct id_filter *filter)
{
    uint64_t common = 0;
    for (size_t i = 0; i < ID_FILTER_WORDS; i++)
        common |=
            atomic_load_explicit(&slab->id_filter[i], memory_order_relaxed) & filter->words[i];
    return common;
}

/* Advances the cursor to the next slab that the filter matches, by SLABS_SKIPPED at most. */
static size_t skip_slabs(size_t at, const struct id_filter *filter)
{
    for (size_t index = at / WORDS, end = MIN(index + SLABS_SKIPPED, table.count); index < end;
         at = ++index * WORDS) {
        if (index + SLABS_AHEAD < table.count)
            __builtin_prefetch(table.entries[index + SLABS_AHEAD].slab);
        if (table.entries[index].slab && matches_filter(table.entries[index].slab, filter))
            break;
    }
    return at;
}

/* Reads an object's id without a reference. A free or half-made object gives any number. */
__attribute__((no_sanitize("thread"))) static phl_id peek_at_id(const void *object)
{
    return *(const volatile phl_id *)((const char *)object + SLAB_ID_OFFSET);
}

/* The cursor counts words of bits. */
size_t slab_collect(size_t *cursor, struct slab_search search, void *objects[SLAB_PAGE])
{
    size_t found = 0;
    pthread_mutex_lock(&table.mutex);
    size_t at = search.ids ? skip_slabs(*cursor, search.ids) : *cursor;
    size_t end = table.count * WORDS;
    size_t stop = MIN(end, search.ids ? (at / WORDS + 1) * WORDS : at + WORDS_PER_PAGE);
    for (; at < stop; at++) {
        struct slab *slab = table.entries[at / WORDS].slab;
        size_t word = at % WORDS;
        bool is_ruled_out = !slab || (search.ids && !matches_filter(slab, search.ids));
        uint64_t bits = is_ruled_out ? 0 : bits_in(slab, word) & ~slab->spare[word];
        if (found + __builtin_popcountll(bits) > SLAB_PAGE)
            break;
        for (; bits; bits &= bits - 1) {
            void *object = object_at(slab, word * SLAB_PAGE + __builtin_ctzll(bits));
            if ((!search.id || peek_at_id(object) == search.id) && ref_if_alive(object))
                objects[found++] = object;
        }
    }
    *cursor = at < end ? at : 0;
    pthread_mutex_unlock(&table.mutex);
    return found;
}
