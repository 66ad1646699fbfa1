#include "daemon/sched/cpu_quota.h"

#include "daemon/sched/thread.h"

#include <libmount.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool path_join(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* The file's leading numbers. "max", like a missing file, gives 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char path[PATH_MAX];
    char line[64] = "";
    FILE *file = path_join(path, folder, name) ? fopen(path, "re") : NULL;
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        (void)fclose(file);
    }
    char *rest;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static unsigned quota_in(const char *folder, bool unified)
{
    long long quota[2];
    long long period[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (unified)
        period[0] = quota[1];
    else
        read_numbers(folder, "cpu.cfs_period_us", period);
    if (quota[0] <= 0 || period[0] <= 0)
        return 0;
    long long cpus = (quota[0] - 1) / period[0] + 1;
    return cpus < CPUS_MAX ? (unsigned)cpus : CPUS_MAX;
}

static unsigned tighter(unsigned one, unsigned other)
{
    return one && (!other || one < other) ? one : other;
}

/* The tightest quota from the group up to the root of this mount, if the mount shows the group. */
static unsigned quota_under(struct libmnt_fs *mount, const char *group, bool unified)
{
    const char *root = mnt_fs_get_root(mount);
    const char *target = mnt_fs_get_target(mount);
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    char folder[PATH_MAX];
    if (strncmp(group, root, hidden) != 0 || (group[hidden] != '/' && group[hidden] != '\0') ||
        snprintf(folder, sizeof folder, "%s%s", target, group + hidden) >= PATH_MAX)
        return 0;
    unsigned quota = 0;
    for (;;) {
        quota = tighter(quota, quota_in(folder, unified));
        char *slash = strrchr(folder + strlen(target), '/');
        if (!slash)
            return quota;
        *slash = '\0';
    }
}

/* A line of the `cgroup` file is "ID:CONTROLLERS:GROUP", with no controllers in version 2. */
static unsigned quota_of_line(struct libmnt_table *mounts, char *line)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    bool unified = group && !*controllers;
    if (!group || (!unified && !mnt_match_options(controllers, "cpu")))
        return 0;

    unsigned quota = 0;
    struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
    struct libmnt_fs *mount;
    while (iterator && mnt_table_next_fs(mounts, iterator, &mount) == 0)
        if (mnt_fs_match_fstype(mount, unified ? "cgroup2" : "cgroup") &&
            (unified || mnt_fs_match_options(mount, "cpu")))
            quota = tighter(quota, quota_under(mount, group, unified));
    mnt_free_iter(iterator);
    return quota;
}

unsigned cpu_quota(const char *proc)
{
    char path[PATH_MAX];
    struct libmnt_table *mounts =
        path_join(path, proc, "mountinfo") ? mnt_new_table_from_file(path) : NULL;
    FILE *groups = mounts && path_join(path, proc, "cgroup") ? fopen(path, "re") : NULL;
    unsigned quota = 0;
    if (groups) {
        while (fgets(path, sizeof path, groups))
            quota = tighter(quota, quota_of_line(mounts, path));
        (void)fclose(groups);
    }
    mnt_unref_table(mounts);
    return quota;
}
