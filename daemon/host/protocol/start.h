/* What a host starts with, and what it leaves for its monitor after a crash. */
#pragma once

#include <stdint.h>

#define HOST_PROGRAM "phalanstery-host"

/* The host takes these out of its environment. */
#define HOST_VARIABLE "PHALANSTERY_HOST" /* the path of the plugin's original file, or empty */
#define PRELOAD_VARIABLE                                                                           \
    "PHALANSTERY_HOST_PRELOADS" /* the first of LD_PRELOAD is the monitor's                        \
                                 */

enum {
    HOST_FD_SOCKET = 3,
    HOST_FD_PRINTED, /* the ends of the pipe for output that is logged. The first does not block */
    HOST_FD_OUTPUT,
    HOST_FD_CRASH,
    HOST_FD_IMAGE, /* a program that has its own plugin gets none */
    HOST_FD_END,
};

enum {
    CRASH_FRAMES = 64,
    CRASH_WORDS = 256,
};

/* The start of the file HOST_FD_CRASH. The text of /proc/self/maps follows it. */
struct crash_record {
    int32_t signal; /* 0 for a call of exit() */
    uint32_t has_address;
    uint64_t address;
    uint64_t plugin;               /* an address in it */
    char violation[CRASH_WORDS];   /* what the kernel did wrong, or empty */
    uint64_t frames[CRASH_FRAMES]; /* an address in each current instruction, and then zeros */
};
