/* Each hook reads a FIFO to its end, if one lies beside the plugin's file under the hook's name. */
#include <phalanstery/plugin.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static char own_path[PATH_MAX];

static void stall(const char *hook)
{
    char path[PATH_MAX + 8];
    (void)snprintf(path, sizeof path, "%s.%s", own_path, hook);
    int fifo = open(path, O_RDONLY | O_CLOEXEC);
    if (fifo < 0)
        return;
    while (read(fifo, path, 1) > 0)
        continue;
    close(fifo);
}

static int init(void)
{
    Dl_info info;
    if (dladdr(own_path, &info))
        (void)snprintf(own_path, sizeof own_path, "%s", info.dli_fname);
    stall("init");
    return 0;
}

static void fini(void)
{
    stall("fini");
}

static phl_step nop(phl_job *job)
{
    (void)job;
    return PHL_DONE;
}

/* It makes the manifest one that the event loop does not read itself. */
#define TIMES_8(text) text text text text text text text text
static const char long_summary[] = TIMES_8(TIMES_8(TIMES_8(TIMES_8("words "))));

PHL_PLUGIN_WITH_HOOKS("stalling", init, fini, PHL_KERNEL(nop, PHL_SUMMARY(long_summary)));
