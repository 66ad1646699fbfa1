/*
 * The hashes show damage. The checks here are for what a hash lets through, such as a file from a
 * faulty daemon, and cover all that memory safety depends on.
 */
#include "daemon/state/restore.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/archive.h"
#include "daemon/runtime/user/names.h"
#include "daemon/server/session/account.h"
#include "daemon/server/support/log.h"
#include "daemon/state/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

struct restoring {
    struct state_file file;
    struct server *server;
    const struct state_folder *folder;
    GPtrArray *plugins;
    char *saved_at;        /* in words */
    struct error *stale;   /* for each good epoch, if the file is not up to date; or NULL */
    struct error *damaged; /* for the epochs of contents that fail their hash */
    bool has_damage;
    uint64_t name_count, record_count;
    uint64_t room; /* the bytes that the limit `total` has left for contents */

    /* These are about the user whose entries are being read. The arrays hold references. */
    struct account *account;
    GPtrArray *errors, *partitions, *values;
};

void saved_plugin_free(void *plugin)
{
    struct saved_plugin *saved = plugin;
    close(saved->file);
    g_free(saved->name);
    g_free(saved->path);
    g_free(saved);
}

/* Fails the file as damaged unless the condition holds. Returns whether it has no error so far. */
static bool require(struct restoring *restoring, bool condition)
{
    if (!condition)
        state_file_fail(&restoring->file,
                        error_new(-EBADMSG, "it is damaged in the entry before byte %" PRIu64,
                                  restoring->file.offset));
    return !restoring->file.error;
}

static bool have_memory(struct restoring *restoring, bool condition)
{
    if (!condition)
        state_file_fail(&restoring->file, error_no_memory());
    return condition;
}

/* The object with that number. NULL for 0, and after an error. */
static void *find(struct restoring *restoring, const GPtrArray *objects, uint64_t number)
{
    return require(restoring, number <= objects->len) && number ? objects->pdata[number - 1] : NULL;
}

/* Returns a copy of the text, which the caller frees. One that is too long fails the file. */
static char *text_of(struct restoring *restoring, ProtobufCBinaryData text, size_t most)
{
    require(restoring, text.len <= most);
    return text.len > 0 ? g_strndup((const char *)text.data, text.len) : g_strdup("");
}

static const char *kernel_name(struct restoring *restoring, ProtobufCBinaryData name)
{
    g_autofree char *text = text_of(restoring, name, PHL_NAME_MAX);
    return g_intern_string(text);
}

static void restore_start(struct restoring *restoring, const Phlstate__Start *start)
{
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_utc((int64_t)(start->saved_at / NS_PER_SECOND));
    restoring->saved_at = g_date_time_format(time, "%F %T UTC");
    /* The clock may have been set back. */
    ids_start_at(MAX(ids_claim(0), start->next_id));
    if (restoring->folder->is_stale)
        restoring->stale = error_new(
            -EOWNERDEAD, "the daemon ended without saving; \"recover\" gives the contents of %s",
            restoring->saved_at);
}

static void restore_user(struct restoring *restoring, const Phlstate__User *saved)
{
    g_ptr_array_set_size(restoring->values, 0);
    g_ptr_array_set_size(restoring->partitions, 0);
    g_ptr_array_set_size(restoring->errors, 0);
    struct error *error = NULL;
    restoring->account = account_get(restoring->server, saved->uid, &error);
    if (!restoring->account) {
        state_file_fail(
            &restoring->file,
            error_prefix(error, "the daemon cannot make a store for the user %u: ", saved->uid));
        return;
    }
    /* A daemon that has crashed gave out further versions, but fewer than one in a microsecond. */
    uint64_t least = restoring->stale ? clock_ns(CLOCK_REALTIME) / 1000 : 0;
    restoring->account->user.name_clock = MAX(saved->last_version, least);
}

/* Jobs */

static bool is_log(ProtobufCBinaryData log)
{
    return log.len <= LIMIT_LOG && (log.len == 0 || log.data[log.len - 1] == '\n');
}

/* The caller frees the label. */
static struct job_summary summary_of(struct restoring *restoring, const Phlstate__Record *record)
{
    require(restoring, record->id && record->result.len <= PHL_RESULT_MAX && is_log(record->log) &&
                           record->priority >= PHL_PRIORITY_LOW &&
                           record->priority <= PHL_PRIORITY_HIGH);
    return (struct job_summary){
        .id = record->id,
        .parent = record->parent,
        .kernel = kernel_name(restoring, record->kernel),
        .label = text_of(restoring, record->label, PHL_NAME_MAX),
        .pid = record->pid,
        .flags = record->flags,
        .priority = record->priority,
        .has_started = record->started,
        .error = find(restoring, restoring->errors, record->error),
        .result = record->result.data,
        .result_size = record->result.len,
        .after = record->after,
        .after_count = record->n_after,
        .times = {record->submitted_at, record->started_at, record->ended_at, record->run_time,
                  record->steps},
        .progress_done = record->progress_done,
        .progress_total = record->progress_total,
        .log = (const char *)record->log.data,
        .log_size = record->log.len,
        .log_dropped = record->log_dropped,
    };
}

static void restore_error(struct restoring *restoring, const Phlstate__Error *saved)
{
    g_autofree char *message = text_of(restoring, saved->message, LIMIT_MESSAGE - 1);
    struct error *error =
        error_new_at(saved->is_cancel ? PHL_CANCELED : PHL_ERROR, saved->code, saved->origin,
                     kernel_name(restoring, saved->kernel), "%s", message);
    g_ptr_array_add(restoring->errors, error);
    if (!have_memory(restoring, error->origin == saved->origin))
        return;
    atomic_store(&error->seen, saved->seen);
    if (!saved->child)
        return;
    struct job_summary summary = summary_of(restoring, saved->child);
    if (require(restoring, summary.parent && !(summary.flags & PHL_DETACHED)))
        archive_child(&restoring->account->user, error, summary);
    g_free((char *)summary.label);
}

static void restore_record(struct restoring *restoring, const Phlstate__Record *record)
{
    struct job_summary summary = summary_of(restoring, record);
    if (require(restoring, (record->flags & PHL_DETACHED) && !record->parent))
        have_memory(restoring, archive_detached_job(&restoring->account->user, &summary));
    g_free((char *)summary.label);
    restoring->record_count++;
}

/* Values */

static void set_epoch(struct queue *queue, struct error *error)
{
    error_unref(queue->error);
    queue->error = error_ref(error);
}

static void restore_epoch(struct restoring *restoring, struct queue *queue, uint64_t number)
{
    /* An epoch that had failed keeps its error, or "recover" would seem to give good bytes. */
    struct error *error = find(restoring, restoring->errors, number);
    set_epoch(queue, error ? error : restoring->stale);
}

static struct region region_of(struct restoring *restoring, const Phlstate__Region *saved)
{
    size_t end;
    bool is_valid = saved && saved->rows > 0 && saved->row_size <= saved->stride &&
                    !__builtin_mul_overflow(saved->rows - 1, saved->stride, &end) &&
                    !__builtin_add_overflow(end, saved->offset, &end) &&
                    !__builtin_add_overflow(end, saved->row_size, &end);
    require(restoring, is_valid);
    if (!is_valid)
        return (struct region){.rows = 1};
    return (struct region){saved->offset, saved->row_size, saved->rows, saved->stride};
}

static void restore_partition(struct restoring *restoring, const Phlstate__Partition *saved)
{
    if (!require(restoring, saved->n_parts > 0 && saved->n_parts <= LIMIT_PARTS))
        return;
    struct partition *partition = partition_new(saved->n_parts, NULL);
    if (!have_memory(restoring, partition))
        return;
    g_ptr_array_add(restoring->partitions, partition);
    state_file_fail(&restoring->file,
                    partition_charge(partition, user_budget(&restoring->account->user)));
    partition->removed = saved->removed;
    for (size_t i = 0; i < saved->n_parts; i++) {
        struct part *part = &partition->parts[i];
        part->region = region_of(restoring, saved->parts[i]->region);
        partition->extent = MAX(partition->extent, region_end(part->region));
        partition->covered += part->region.rows * part->region.row_size;
        restore_epoch(restoring, &part->queue, saved->parts[i]->error);
    }
}

/*
 * Makes a value without contents. It is bound to no NUMA node if the machine no longer has its
 * node. NULL without memory.
 */
static struct value *new_value(struct restoring *restoring, const Phlstate__Value *saved)
{
    g_autofree char *type = text_of(restoring, saved->type, PHL_NAME_MAX);
    struct value *value = value_new(restoring->account->user.storage, type, NULL);
    if (!have_memory(restoring, value))
        return NULL;
    if (saved->node_plus_one)
        error_unref(account_bind_value(restoring->account, value, saved->node_plus_one - 1));
    value->partition = partition_ref(find(restoring, restoring->partitions, saved->partition));
    restore_epoch(restoring, &value->own_queue, saved->error);
    return value;
}

/* Reads the value's contents. False if they are damaged. */
static bool fill_value(struct restoring *restoring, struct value *value,
                       const Phlstate__Value *saved)
{
    if (!state_file_has(&restoring->file, saved->size))
        return true;
    bool passes_total = __builtin_sub_overflow(restoring->room, saved->size, &restoring->room);
    if (passes_total || error_into_code(value_resize(value, saved->size, false)) < 0) {
        state_file_fail(&restoring->file,
                        error_new(-ENOSPC,
                                  "the limit \"%s\" leaves no room for the values of the user %u",
                                  passes_total ? "total" : "store", restoring->account->user.uid));
        return true;
    }
    if (saved->size == 0)
        return true;
    header_set(value_red_zones(value), !saved->damaged);
    return state_file_read_contents(&restoring->file, value->data, saved->size);
}

static void restore_value(struct restoring *restoring, const Phlstate__Value *saved)
{
    struct value *value = new_value(restoring, saved);
    if (value && require(restoring, saved->constructed || saved->size == 0) && saved->constructed &&
        !fill_value(restoring, value, saved)) {
        restoring->has_damage = true;
        value_unref(value);
        if (!(value = new_value(restoring, saved)))
            return;
        set_epoch(&value->own_queue, restoring->damaged);
        if (value->partition) /* it would fix the size, and so forbid a repair */
            value->partition->removed = true;
        partition_unref(g_steal_pointer(&value->partition));
    }
    if (value)
        g_ptr_array_add(restoring->values, value);
}

static void restore_view(struct restoring *restoring, const Phlstate__View *saved)
{
    struct value *base = find(restoring, restoring->values, saved->value);
    struct partition *partition = find(restoring, restoring->partitions, saved->partition);
    struct region region = region_of(restoring, saved->region);
    bool is_valid = base && base->kind == VALUE_PLAIN &&
                    (partition ? saved->part < partition->count : saved->is_alias);
    if (!require(restoring, is_valid) || !is_valid)
        return;
    struct value *view = value_view(base, saved->is_alias ? VALUE_ALIAS : VALUE_PART,
                                    partition ? &partition->parts[saved->part].queue : base->queue,
                                    partition, region, NULL);
    if (!have_memory(restoring, view))
        return;
    view->read_only = saved->read_only;
    g_ptr_array_add(restoring->values, view);
}

static void restore_name(struct restoring *restoring, const Phlstate__Name *saved)
{
    struct user *user = &restoring->account->user;
    g_autofree char *name = text_of(restoring, saved->name, PHL_NAME_MAX);
    struct value *value = find(restoring, restoring->values, saved->value);
    if (!require(restoring, value && *name) || !value)
        return;
    user_lock(user);
    state_file_fail(&restoring->file, names_restore(user, name, value, saved->version));
    user_unlock(user);
    restoring->name_count++;
    if (value->base->own_queue.error == restoring->damaged)
        log_warning("the saved contents of \"%s\", a value of the user %u, are damaged", name,
                    user->uid);
}

/* Plugins */

/* Returns a descriptor with its bytes, or -1 if they are damaged or the file has an error. */
static int read_plugin(struct restoring *restoring, size_t size)
{
    if (!require(restoring, size > 0) || !state_file_has(&restoring->file, size))
        return -1;
    int fd = memfd_create("phalanstery-plugin", MFD_CLOEXEC);
    char *bytes = fd < 0 || fallocate(fd, 0, 0, (off_t)size) < 0
                      ? MAP_FAILED
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        state_file_fail(&restoring->file, error_from_errno(errno, "there is no room for a plugin"));
    bool is_good = bytes != MAP_FAILED && state_file_read_contents(&restoring->file, bytes, size);
    if (bytes != MAP_FAILED)
        munmap(bytes, size);
    if (!is_good && fd >= 0)
        close(fd);
    return is_good ? fd : -1;
}

static void restore_plugin(struct restoring *restoring, const Phlstate__Plugin *saved)
{
    g_autofree char *name = text_of(restoring, saved->name, PHL_NAME_MAX);
    g_autofree char *path = text_of(restoring, saved->path, PATH_MAX - 1);
    require(restoring, *name && !strchr(name, '/'));
    int file = read_plugin(restoring, saved->size);
    if (restoring->file.error)
        return;
    if (file < 0) {
        restoring->has_damage = true;
        log_warning("the saved plugin %s is damaged; it came from %s", name, path);
    } else {
        struct saved_plugin *plugin = g_new(struct saved_plugin, 1);
        *plugin = (struct saved_plugin){g_steal_pointer(&name), g_steal_pointer(&path), file,
                                        saved->trusted, saved->logs_output};
        g_ptr_array_add(restoring->plugins, plugin);
    }
}

/* The file */

static void restore_entry_of_user(struct restoring *restoring, const Phlstate__Entry *entry)
{
    switch (entry->body_case) {
    case PHLSTATE__ENTRY__BODY_ERROR:
        restore_error(restoring, entry->error);
        break;
    case PHLSTATE__ENTRY__BODY_PARTITION:
        restore_partition(restoring, entry->partition);
        break;
    case PHLSTATE__ENTRY__BODY_VALUE:
        restore_value(restoring, entry->value);
        break;
    case PHLSTATE__ENTRY__BODY_VIEW:
        restore_view(restoring, entry->view);
        break;
    case PHLSTATE__ENTRY__BODY_NAME:
        restore_name(restoring, entry->name);
        break;
    case PHLSTATE__ENTRY__BODY_RECORD:
        restore_record(restoring, entry->record);
        break;
    default:
        require(restoring, false);
    }
}

/* Returns whether more entries follow. */
static bool restore_entry(struct restoring *restoring, const Phlstate__Entry *entry)
{
    bool is_start = entry->body_case == PHLSTATE__ENTRY__BODY_START;
    bool is_end = entry->body_case == PHLSTATE__ENTRY__BODY_END;
    if (!require(restoring, is_start == !restoring->saved_at))
        return false;
    if (is_start)
        restore_start(restoring, entry->start);
    else if (entry->body_case == PHLSTATE__ENTRY__BODY_USER)
        restore_user(restoring, entry->user);
    else if (entry->body_case == PHLSTATE__ENTRY__BODY_PLUGIN)
        restore_plugin(restoring, entry->plugin);
    else if (is_end)
        require(restoring, restoring->file.offset == restoring->file.size);
    else if (require(restoring, restoring->account))
        restore_entry_of_user(restoring, entry);
    return !is_end;
}

/*
 * What was saved did fit the limits, but perhaps only in the order in which it was made, and no
 * user may keep the daemon from starting. So the limit "memory" is lifted meanwhile, and "total"
 * counts only contents.
 */
static void restore_entries(struct restoring *restoring)
{
    uint64_t memory = limit_of(USER_MEMORY);
    uint64_t total = limit_of(DAEMON_TOTAL);
    limit_set(USER_MEMORY, limit_rules[USER_MEMORY].most);
    limit_set(DAEMON_TOTAL, limit_rules[DAEMON_TOTAL].most);
    restoring->room = total;
    Phlstate__Entry *entry;
    for (bool has_more = true; has_more && (entry = state_file_read_entry(&restoring->file));) {
        has_more = restore_entry(restoring, entry);
        phlstate__entry__free_unpacked(entry, NULL);
    }
    limit_set(USER_MEMORY, memory);
    limit_set(DAEMON_TOTAL, total);
}

static struct error *report(const struct restoring *restoring)
{
    const struct state_folder *folder = restoring->folder;
    g_autofree char *kept = NULL;
    struct error *error = restoring->has_damage ? state_folder_keep_damaged(folder, &kept) : NULL;
    if (kept)
        log_error("parts of the saved state are damaged, and the file is kept as %s", kept);
    if (restoring->stale)
        log_error("the last daemon ended without saving its state. What was saved at %s is back, "
                  "with its %" PRIu64 " named value%s marked as failed",
                  restoring->saved_at, restoring->name_count,
                  restoring->name_count == 1 ? "" : "s");
    else
        log_info("restored %" PRIu64 " named value%s and %" PRIu64 " record%s from %s",
                 restoring->name_count, restoring->name_count == 1 ? "" : "s",
                 restoring->record_count, restoring->record_count == 1 ? "" : "s", folder->file);
    return error;
}

static void partition_unref_element(void *partition)
{
    partition_unref(partition);
}

static void value_unref_element(void *value)
{
    value_unref(value);
}

struct error *state_restore(struct server *server, const struct state_folder *folder,
                            GPtrArray *plugins, void (*progressed)(void))
{
    int fd;
    struct error *error = state_folder_read(folder, &fd);
    if (error)
        return error;
    g_autoptr(GPtrArray) errors = g_ptr_array_new_with_free_func(error_unref_element);
    g_autoptr(GPtrArray) partitions = g_ptr_array_new_with_free_func(partition_unref_element);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(value_unref_element);
    struct restoring restoring = {
        .server = server,
        .folder = folder,
        .plugins = plugins,
        .damaged = error_new(-EIO, "its contents were damaged on the disk"),
        .errors = errors,
        .partitions = partitions,
        .values = values,
    };
    state_file_begin_reading(&restoring.file, fd, progressed);
    restore_entries(&restoring);
    error = state_file_close(&restoring.file);
    if (!error)
        error = report(&restoring);
    error_unref(restoring.stale);
    error_unref(restoring.damaged);
    g_free(restoring.saved_at);
    return error;
}
