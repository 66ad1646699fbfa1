#include "daemon/workers/cgroup.h"

#include "daemon/runtime/thread/thread.h"

#include <libmount.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns the limit that the cgroup in `folder` sets, or 0. `unified` means version 2. */
typedef uint64_t cgroup_reader(const char *folder, bool unified);

struct search {
    struct libmnt_table *mounts;
    const char *controller;
    cgroup_reader *read_limit;
};

static bool path_join(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* The two numbers after `key` on the first line that begins with it. "max" or no line gives 0. */
static void cgroup_read(const char *folder, const char *name, const char *key, long long numbers[2])
{
    char path[PATH_MAX];
    char line[128];
    numbers[0] = numbers[1] = 0;
    FILE *file = path_join(path, folder, name) ? fopen(path, "re") : NULL;
    if (!file)
        return;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) == 0) {
            char *rest;
            numbers[0] = strtoll(line + strlen(key), &rest, 10);
            numbers[1] = strtoll(rest, NULL, 10);
            break;
        }
    }
    (void)fclose(file);
}

/* The lesser of two limits, where 0 means no limit. */
static uint64_t cgroup_tighter(uint64_t one, uint64_t other)
{
    return one && (!other || one < other) ? one : other;
}

/* The tightest limit from the group up to the root of this mount, if the mount shows the group. */
static uint64_t limit_under(const struct search *search, struct libmnt_fs *mount, const char *group,
                            bool unified)
{
    const char *root = mnt_fs_get_root(mount);
    const char *target = mnt_fs_get_target(mount);
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    char folder[PATH_MAX];
    if (strncmp(group, root, hidden) != 0 || (group[hidden] != '/' && group[hidden] != '\0') ||
        snprintf(folder, sizeof folder, "%s%s", target, group + hidden) >= PATH_MAX)
        return 0;
    uint64_t limit = 0;
    for (;;) {
        limit = cgroup_tighter(limit, search->read_limit(folder, unified));
        char *slash = strrchr(folder + strlen(target), '/');
        if (!slash)
            return limit;
        *slash = '\0';
    }
}

/* A line of the `cgroup` file is "ID:CONTROLLERS:GROUP", with no controllers in version 2. */
static uint64_t limit_of_line(const struct search *search, char *line)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    bool unified = group && !*controllers;
    if (!group || (!unified && !mnt_match_options(controllers, search->controller)))
        return 0;

    uint64_t limit = 0;
    struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
    struct libmnt_fs *mount;
    while (iterator && mnt_table_next_fs(search->mounts, iterator, &mount) == 0)
        if (mnt_fs_match_fstype(mount, unified ? "cgroup2" : "cgroup") &&
            (unified || mnt_fs_match_options(mount, search->controller)))
            limit = cgroup_tighter(limit, limit_under(search, mount, group, unified));
    mnt_free_iter(iterator);
    return limit;
}

/* The tightest limit of a controller, from the process's cgroup up to the mount's root, or 0. */
static uint64_t cgroup_tightest(const char *proc, const char *controller, cgroup_reader *read_limit)
{
    char path[PATH_MAX];
    struct search search = {
        path_join(path, proc, "mountinfo") ? mnt_new_table_from_file(path) : NULL,
        controller,
        read_limit,
    };
    FILE *groups = search.mounts && path_join(path, proc, "cgroup") ? fopen(path, "re") : NULL;
    uint64_t limit = 0;
    if (groups) {
        while (fgets(path, sizeof path, groups))
            limit = cgroup_tighter(limit, limit_of_line(&search, path));
        (void)fclose(groups);
    }
    mnt_unref_table(search.mounts);
    return limit;
}

static uint64_t cpu_quota_in(const char *folder, bool unified)
{
    long long quota[2];
    long long period[2];
    cgroup_read(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", "", quota);
    if (unified)
        period[0] = quota[1];
    else
        cgroup_read(folder, "cpu.cfs_period_us", "", period);
    if (quota[0] <= 0 || period[0] <= 0)
        return 0;
    long long cpus = (quota[0] - 1) / period[0] + 1;
    return cpus < CPUS_MAX ? (uint64_t)cpus : CPUS_MAX;
}

unsigned cpu_quota(const char *proc)
{
    return (unsigned)cgroup_tightest(proc, "cpu", cpu_quota_in);
}

static uint64_t bytes_in(const char *folder, const char *name, const char *key)
{
    long long numbers[2];
    cgroup_read(folder, name, key, numbers);
    return numbers[0] > 0 ? (uint64_t)numbers[0] : 0;
}

/*
 * Above memory.high a process is throttled until pages are reclaimed, which those of a store cannot
 * be without swap. Version 1 also tells the limit of ancestors that a container does not see.
 */
static uint64_t memory_quota_in(const char *folder, bool unified)
{
    if (unified)
        return cgroup_tighter(bytes_in(folder, "memory.max", ""),
                              bytes_in(folder, "memory.high", ""));
    return cgroup_tighter(bytes_in(folder, "memory.limit_in_bytes", ""),
                          bytes_in(folder, "memory.stat", "hierarchical_memory_limit "));
}

uint64_t memory_quota(const char *proc)
{
    return cgroup_tightest(proc, "memory", memory_quota_in);
}
