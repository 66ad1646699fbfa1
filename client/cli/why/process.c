#include "client/cli/why/process.h"

#include <glib.h>

char *process_title(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/comm", pid);
    g_autofree char *name = NULL;
    if (pid == 0)
        return g_strdup("a process in another namespace");
    if (!g_file_get_contents(path, &name, NULL, NULL))
        return g_strdup_printf("process %u", pid);
    return g_strdup_printf("process %u (%s)", pid, g_strchomp(name));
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
