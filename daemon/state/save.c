#include "daemon/state/save.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/search.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/user/names.h"
#include "daemon/server/session/account.h"
#include "daemon/server/support/log.h"
#include "daemon/state/file.h"
#include "daemon/store/store.h"
#include "daemon/trusted/trusted.h"
#include "proto/frame.h"

#include <sys/mman.h>
#include <sys/stat.h>

#define WRITE_ENTRY(file, kind, field, message)                                                    \
    do {                                                                                           \
        Phlstate__Entry entry = PHLSTATE__ENTRY__INIT;                                             \
        entry.body_case = PHLSTATE__ENTRY__BODY_##kind;                                            \
        entry.field = (message);                                                                   \
        state_file_write_entry(file, &entry);                                                      \
    } while (0)

/* The numbers of the objects of one kind that have entries. */
struct numbering {
    GHashTable *numbers;
    uint64_t count;
};

struct saving {
    struct state_file *file;
    const struct server *server;
    struct account *account;
    struct error *unfinished; /* stands for the end of a job that has not stopped */
    struct numbering errors, partitions, values;
    char log[LIMIT_LOG];
};

static uint64_t number_of(const struct numbering *numbering, const void *object)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(numbering->numbers, object));
}

static uint64_t number_next(struct numbering *numbering, void *object)
{
    g_hash_table_insert(numbering->numbers, object, GSIZE_TO_POINTER(++numbering->count));
    return numbering->count;
}

/* Jobs */

/* Fills in all of the record but its error and its log. The caller frees `record->after`. */
static void describe_record(Phlstate__Record *record, struct job *job)
{
    struct times times = metadata_times(job);
    phlstate__record__init(record);
    record->id = job->outcome.id;
    record->parent = job->parent_id;
    record->kernel = wire_text(job->outcome.kernel);
    record->label = wire_text(metadata_label(job));
    if (outcome_state(&job->outcome) == PHL_DONE)
        record->result = (ProtobufCBinaryData){job->outcome.result_size, job->outcome.result};
    record->pid = job->pid;
    record->priority = (int32_t)task_priority(&job->task);
    record->flags = job->flags;
    record->started = (outcome_word(&job->outcome) & OUTCOME_STARTED) != 0;
    record->submitted_at = times.submitted;
    record->started_at = times.started;
    record->ended_at = times.ended;
    record->run_time = times.run_time;
    record->steps = times.steps;
    metadata_progress(job, &record->progress_done, &record->progress_total);
    record->n_after = job->after_count;
    record->after = g_new(uint64_t, job->after_count);
    for (size_t i = 0; i < job->after_count; i++)
        record->after[i] = atomic_load(&job_dependencies(job)[i].id);
}

static uint64_t save_error(struct saving *saving, struct error *error)
{
    uint64_t number = error ? number_of(&saving->errors, error) : 0;
    if (number || !error)
        return number;
    Phlstate__Error saved = PHLSTATE__ERROR__INIT;
    saved.is_cancel = error->state == PHL_CANCELED;
    saved.code = error->code;
    saved.message = wire_text(error->message);
    saved.origin = error->origin;
    saved.kernel = wire_text(error->kernel);
    saved.seen = atomic_load(&error->seen);
    Phlstate__Record record = PHLSTATE__RECORD__INIT;
    struct job *child = atomic_load(&error->child);
    if (child)
        describe_record(saved.child = &record, child);
    WRITE_ENTRY(saving->file, ERROR, error, &saved);
    g_free(record.after);
    return number_next(&saving->errors, error_ref(error));
}

static void save_if_record(struct job *job, void *context)
{
    struct saving *saving = context;
    if (!metadata_is_record(job) || job->outcome.uid != saving->account->user.uid)
        return;
    bool is_final = outcome_state(&job->outcome) != PHL_PENDING;
    Phlstate__Record record;
    describe_record(&record, job);
    record.error = save_error(saving, is_final ? job->outcome.error : saving->unfinished);
    record.log.data = (uint8_t *)saving->log;
    record.log.len = metadata_copy_log(job, saving->log, &record.log_dropped);
    WRITE_ENTRY(saving->file, RECORD, record, &record);
    g_free(record.after);
}

/* Values */

/*
 * Saves the error of the queue's epoch, and returns its number. The caller holds the user's lock,
 * so no writer joins. A writer that is still in the queue was canceled.
 */
static uint64_t save_epoch(struct saving *saving, struct queue *queue)
{
    lock_take(&queue->lock);
    bool has_writer = queue->writer;
    for (struct work *work = queue_first(queue); work && !has_writer; work = work->next)
        has_writer = ticket_writes(container_of(work, struct ticket, work));
    lock_drop(&queue->lock);
    return save_error(saving, has_writer ? saving->unfinished : queue->error);
}

static Phlstate__Region describe_region(struct region region)
{
    Phlstate__Region saved = PHLSTATE__REGION__INIT;
    saved.offset = region.offset;
    saved.row_size = region.row_size;
    saved.rows = region.rows;
    saved.stride = region.stride;
    return saved;
}

static uint64_t save_partition(struct saving *saving, struct partition *partition)
{
    uint64_t number = partition ? number_of(&saving->partitions, partition) : 0;
    if (number || !partition)
        return number;
    struct described_part {
        Phlstate__Part part;
        Phlstate__Region region;
    };
    g_autofree struct described_part *parts = g_new(struct described_part, partition->count);
    g_autofree Phlstate__Part **list = g_new(Phlstate__Part *, partition->count);
    for (size_t i = 0; i < partition->count; i++) {
        phlstate__part__init(list[i] = &parts[i].part);
        parts[i].region = describe_region(partition->parts[i].region);
        list[i]->region = &parts[i].region;
        list[i]->error = save_epoch(saving, &partition->parts[i].queue);
    }
    Phlstate__Partition saved = PHLSTATE__PARTITION__INIT;
    saved.n_parts = partition->count;
    saved.parts = list;
    saved.removed = partition->removed;
    WRITE_ENTRY(saving->file, PARTITION, partition, &saved);
    return number_next(&saving->partitions, partition);
}

/*
 * A kernel that has not stopped may be resizing the value. Its epoch is then saved as canceled, and
 * it is enough that the bytes lie in the store, which is frozen.
 */
UNSANITIZED static struct red_zones find_contents(const struct saving *saving,
                                                  const struct value *value)
{
    char *data = __atomic_load_n(&value->data, __ATOMIC_RELAXED);
    size_t size = __atomic_load_n(&value->size, __ATOMIC_RELAXED);
    size_t offset = (uintptr_t)data - (uintptr_t)value->storage->base;
    bool is_whole =
        data && (size == 0 || offset > 0) && offset + size <= store_span(saving->account->store);
    return is_whole ? red_zones_at(data, size, offset) : (struct red_zones){0};
}

static uint64_t save_plain_value(struct saving *saving, struct value *value)
{
    uint64_t number = number_of(&saving->values, value);
    if (number)
        return number;
    Phlstate__Value saved = PHLSTATE__VALUE__INIT;
    saved.error = save_epoch(saving, &value->own_queue);
    saved.partition = save_partition(saving, value->partition);
    struct red_zones contents = find_contents(saving, value);
    saved.type = wire_text(value->type);
    saved.constructed = contents.data != NULL;
    saved.size = contents.size;
    saved.damaged = contents.data && contents.size > 0 && !header_is_intact(contents);
    if (value->node)
        saved.node_plus_one =
            saving->server->worker_threads.topology.node_numbers[value->node - 1] + 1;
    WRITE_ENTRY(saving->file, VALUE, value, &saved);
    if (contents.size > 0)
        state_file_write_contents(saving->file, contents.data, contents.size);
    /* Most values are referred to only by their name, and need no entry in the table. */
    return atomic_load(&value->refs) > 1 ? number_next(&saving->values, value)
                                         : ++saving->values.count;
}

static uint64_t save_view(struct saving *saving, struct value *view)
{
    uint64_t number = number_of(&saving->values, view);
    if (number)
        return number;
    Phlstate__View saved = PHLSTATE__VIEW__INIT;
    Phlstate__Region region = describe_region(view->region);
    saved.value = save_plain_value(saving, view->base);
    saved.region = &region;
    saved.partition = save_partition(saving, view->partition);
    if (view->partition)
        saved.part =
            (uint64_t)(container_of(view->queue, struct part, queue) - view->partition->parts);
    saved.is_alias = view->kind == VALUE_ALIAS;
    saved.read_only = view->read_only;
    WRITE_ENTRY(saving->file, VIEW, view, &saved);
    return number_next(&saving->values, view);
}

static void save_names(struct saving *saving, struct user *user)
{
    for (const char *text = ""; !saving->file->error && (text = names_next(user, text));) {
        Phlstate__Name name = PHLSTATE__NAME__INIT;
        struct value *value = names_find(user, text, &name.version);
        if (!value)
            continue;
        name.name = wire_text(text);
        name.value =
            value == value->base ? save_plain_value(saving, value) : save_view(saving, value);
        WRITE_ENTRY(saving->file, NAME, name, &name);
    }
}

static void save_user(struct state_file *file, const struct server *server, struct account *account)
{
    struct saving *saving = g_new(struct saving, 1);
    *saving = (struct saving){
        .file = file,
        .server = server,
        .account = account,
        .unfinished = error_new_at(PHL_CANCELED, -ECANCELED, 0, "",
                                   "the daemon stopped before the job had ended"),
        .errors.numbers = g_hash_table_new_full(NULL, NULL, error_unref_element, NULL),
        .partitions.numbers = g_hash_table_new(NULL, NULL),
        .values.numbers = g_hash_table_new(NULL, NULL),
    };
    struct user *user = &account->user;
    Phlstate__User saved = PHLSTATE__USER__INIT;
    user_lock(user);
    saved.uid = user->uid;
    saved.last_version = user->name_clock;
    bool has_records = meter_read(&user->records) > 0;
    if (has_records || user->name_clock > 0)
        WRITE_ENTRY(file, USER, user, &saved);
    save_names(saving, user);
    user_unlock(user);
    if (has_records)
        search_visit(save_if_record, saving);

    g_hash_table_unref(saving->errors.numbers);
    g_hash_table_unref(saving->partitions.numbers);
    g_hash_table_unref(saving->values.numbers);
    error_unref(saving->unfinished);
    g_free(saving);
}

/* Plugins */

/*
 * Saves the daemon's own copy of the file, since the daemon may have no access to the path, or find
 * another version there. False if that cannot be read.
 */
static bool save_plugin(struct state_file *file, const struct plugin *plugin)
{
    Phlstate__Plugin saved = PHLSTATE__PLUGIN__INIT;
    int copy = plugin->trusted ? trusted_file(plugin) : remote_plugin_file(plugin);
    struct stat status;
    char *bytes = fstat(copy, &status) < 0
                      ? MAP_FAILED
                      : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, copy, 0);
    if (bytes == MAP_FAILED) {
        log_error("cannot save the plugin %s: %s", plugin->name, errno_text(-errno));
        return false;
    }
    saved.name = wire_text(plugin->name);
    saved.path = wire_text(plugin->path);
    saved.trusted = plugin->trusted;
    saved.size = (uint64_t)status.st_size;
    saved.logs_output = !plugin->trusted && remote_plugin_logs_output(plugin);
    WRITE_ENTRY(file, PLUGIN, plugin, &saved);
    state_file_write_contents(file, bytes, saved.size);
    munmap(bytes, saved.size);
    return true;
}

/* False if a plugin was left out. */
static bool save_all(struct state_file *file, struct server *server)
{
    Phlstate__Start start = PHLSTATE__START__INIT;
    start.saved_at = clock_ns(CLOCK_REALTIME);
    start.next_id = ids_claim(0);
    WRITE_ENTRY(file, START, start, &start);
    struct account *account;
    LIST_FOREACH (account, &server->accounts, link)
        save_user(file, server, account);
    bool is_whole = true;
    struct plugin *plugin;
    LIST_FOREACH (plugin, &server->kept_plugins, plugin_registry_link)
        if (!plugin->is_configured && !save_plugin(file, plugin))
            is_whole = false;
    WRITE_ENTRY(file, END, end, &(Phlstate__End)PHLSTATE__END__INIT);
    return is_whole;
}

struct error *state_save(struct server *server, const struct state_folder *folder,
                         void (*progressed)(void), bool *is_whole)
{
    int fd;
    struct error *error = state_folder_begin_save(folder, &fd);
    if (error)
        return error;
    struct state_file file;
    state_file_begin_writing(&file, fd, progressed);
    *is_whole = save_all(&file, server);
    error = state_file_close(&file);
    if (!error)
        return state_folder_commit_save(folder);
    state_folder_abandon_save(folder);
    return error;
}
