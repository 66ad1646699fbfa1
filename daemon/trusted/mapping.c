#include "daemon/trusted/mapping.h"

#include "daemon/runtime/plugin/image.h"
#include "daemon/runtime/plugin/library.h"

#include <glib.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

struct mapping {
    struct image image; /* deinitialised once no version uses it, unless it is reusable */
    struct library library;
    struct context context;
    bool is_permanent;
    GHashTable *threads; /* those that existed before the load, or NULL if that is not known */
    LIST_ENTRY(mapping) link;
};

LIST_HEAD(mappings, mapping);

/* The mappings that no version uses, and the mutex that guards their lists. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mappings unloading, reusable, unusable; /* the last two stay mapped */

/* Returns the set of this process's thread ids, or NULL. */
static GHashTable *list_threads(void)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/task", 0, NULL);
    GHashTable *threads = folder ? g_hash_table_new(NULL, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_hash_table_add(threads, GSIZE_TO_POINTER(strtoul(name, NULL, 10)));
    return threads;
}

static gboolean is_new(void *thread, void *value, void *earlier)
{
    (void)value;
    return !g_hash_table_contains(earlier, thread);
}

static void mapping_free(struct mapping *mapping)
{
    if (mapping->image.original)
        image_deinit(&mapping->image);
    if (mapping->threads)
        g_hash_table_unref(mapping->threads);
    free(mapping);
}

static struct mapping *take_unused(void)
{
    pthread_mutex_lock(&mutex);
    g_autoptr(GHashTable) threads = LIST_EMPTY(&unloading) ? NULL : list_threads();
    struct mapping *mapping = threads ? LIST_FIRST(&unloading) : NULL;
    while (mapping && (!mapping->threads || g_hash_table_find(threads, is_new, mapping->threads)))
        mapping = LIST_NEXT(mapping, link);
    if (mapping)
        LIST_REMOVE(mapping, link);
    pthread_mutex_unlock(&mutex);
    return mapping;
}

void mapping_close(struct mapping *mapping, bool is_intact)
{
    struct mappings *list = !mapping->is_permanent ? &unloading : is_intact ? &reusable : &unusable;
    if (list != &reusable)
        image_deinit(&mapping->image);
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(list, mapping, link);
    pthread_mutex_unlock(&mutex);
    while ((mapping = take_unused())) {
        library_close(&mapping->library);
        mapping_free(mapping);
    }
}

static bool must_stay(const struct elf *elf)
{
    static const char *const calls[] = {"pthread_key_create", "__pthread_key_create", "tss_create",
                                        "__cxa_thread_atexit", "__cxa_thread_atexit_impl"};
    bool stays = elf_is_nodelete(elf);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        stays |= elf_imports(elf, calls[i]);
    return stays;
}

static struct mapping *take_equal(const struct image *image)
{
    pthread_mutex_lock(&mutex);
    struct mapping *mapping = LIST_FIRST(&reusable);
    while (mapping && !image_equals(&mapping->image, image))
        mapping = LIST_NEXT(mapping, link);
    if (mapping)
        LIST_REMOVE(mapping, link);
    pthread_mutex_unlock(&mutex);
    return mapping;
}

static struct error *load(struct mapping *mapping)
{
    mapping->threads = mapping->is_permanent ? NULL : list_threads();
    return library_open(&mapping->library, mapping->image.fd, mapping->image.original);
}

struct mapping *mapping_open(int file, const char *path, struct error **error)
{
    struct mapping *mapping = calloc(1, sizeof *mapping);
    if (!mapping)
        return error_set(error, image_does_not_fit());
    struct error *failure = image_init(&mapping->image, file, path);
    if (failure) {
        free(mapping);
        return error_set(error, failure);
    }
    mapping->is_permanent = must_stay(&mapping->image.elf);
    elf_prefer_own_symbols(&mapping->image.elf);
    elf_close(&mapping->image.elf);
    struct mapping *equal = mapping->is_permanent ? take_equal(&mapping->image) : NULL;
    if (!equal && !(failure = load(mapping)))
        return mapping;
    mapping_free(mapping);
    return equal ? equal : error_set(error, failure);
}

int mapping_file(const struct mapping *mapping)
{
    return mapping->image.fd;
}

void *mapping_handle(const struct mapping *mapping)
{
    return mapping->library.handle;
}

struct context *mapping_context(struct mapping *mapping)
{
    return &mapping->context;
}

__attribute__((destructor)) static void remove_copies(void)
{
    struct mapping *mapping;
    LIST_FOREACH (mapping, &reusable, link)
        image_deinit(&mapping->image);
}
