#include "client/lib/job/file_flush.h"

#include "client/lib/job/submit.h"
#include "proto/transfer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/*
 * Whether it is a common file system whose close() reports nothing. An unknown one gets flushes,
 * which at worst costs a needless job.
 */
static bool is_local(const struct statfs *system)
{
    static const uint32_t types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if ((uint32_t)system->f_type == types[i])
            return true;
    return false;
}

bool file_flush_is_needed(int fd)
{
    struct stat status;
    struct statfs system;
    return (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY && fstat(fd, &status) == 0 &&
           S_ISREG(status.st_mode) && (fstatfs(fd, &system) < 0 || !is_local(&system));
}

void file_flush_note_write(phl_connection *connection, uint64_t file)
{
    struct flush_entry *entry = flush_list_find(&connection->flushes, file);
    if (entry)
        entry->is_written = true;
}

static int submit_flush(phl_connection *connection, uint64_t file)
{
    struct transfer_args args = {.flags = TRANSFER_FLUSH};
    phl_job_spec spec = {
        .size = sizeof spec, .kernel.bits = file, .args = &args, .args_size = sizeof args};
    return submit_to_file_unthrottled(connection, &spec);
}

int file_flush_remove(phl_connection *connection, uint64_t file)
{
    struct flush_entry *entry = flush_list_find(&connection->flushes, file);
    bool is_written = entry && entry->is_written;
    if (entry)
        *entry = (struct flush_entry){0};
    return is_written ? submit_flush(connection, file) : 0;
}

/* A thread that frees a file meanwhile finds it still marked, and flushes it. */
int file_flush_all(phl_connection *connection)
{
    struct flush_list *list = &connection->flushes;
    for (size_t i = 0; i < list->count; i++) {
        if (!list->entries[i].is_written)
            continue;
        int error = submit_flush(connection, list->entries[i].file);
        if (error == 0)
            list->entries[i].is_written = false;
        else if (error != -ESTALE)
            return error;
    }
    return 0;
}
