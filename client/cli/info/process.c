#include "client/cli/info/process.h"

#include <glib.h>

char *process_name(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/comm", pid);
    char *name;
    return g_file_get_contents(path, &name, NULL, NULL) ? g_strchomp(name) : NULL;
}

char *process_title(uint32_t pid)
{
    if (pid == 0)
        return g_strdup("a process in another namespace");
    g_autofree char *name = process_name(pid);
    return name ? g_strdup_printf("process %u (%s)", pid, name)
                : g_strdup_printf("process %u", pid);
}

unsigned process_threads(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    unsigned count = 0;
    while (tasks && g_dir_read_name(tasks))
        count++;
    return count;
}
