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

/* So many that the event loop neither reads the manifest nor lists them itself: k0000 to k3777. */
#define ONE(digits)                                                                                \
    {                                                                                              \
        .name = "k" digits, .step = nop                                                            \
    }
#define TIMES_8(d)                                                                                 \
    ONE(d "0"), ONE(d "1"), ONE(d "2"), ONE(d "3"), ONE(d "4"), ONE(d "5"), ONE(d "6"), ONE(d "7")
#define TIMES_64(d)                                                                                \
    TIMES_8(d "0"), TIMES_8(d "1"), TIMES_8(d "2"), TIMES_8(d "3"), TIMES_8(d "4"),                \
        TIMES_8(d "5"), TIMES_8(d "6"), TIMES_8(d "7")
#define TIMES_512(d)                                                                               \
    TIMES_64(d "0"), TIMES_64(d "1"), TIMES_64(d "2"), TIMES_64(d "3"), TIMES_64(d "4"),           \
        TIMES_64(d "5"), TIMES_64(d "6"), TIMES_64(d "7")

PHL_PLUGIN_WITH_HOOKS("stalling", init, fini, PHL_KERNEL(nop), TIMES_512("0"), TIMES_512("1"),
                      TIMES_512("2"), TIMES_512("3"));
