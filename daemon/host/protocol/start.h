/* What a host starts with, and what it leaves for its monitor after a crash. */
#pragma once

#include <stdint.h>

#define HOST_PROGRAM "phalanstery-host"

/* The host removes these two variables from its environment. */
#define HOST_VARIABLE "PHALANSTERY_HOST" /* the path of the plugin's original file, or empty */
#define PRELOAD_VARIABLE "PHALANSTERY_HOST_PRELOADS" /* set if the monitor extended LD_PRELOAD */

enum {
    HOST_FD_SOCKET = 3,
    HOST_FD_PRINTED, /* the read end, which does not block, of the pipe for logged output */
    HOST_FD_OUTPUT,
    HOST_FD_CRASH,
    HOST_FD_IMAGE, /* the plugin's copy; not open in a program that is its own host */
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
    uint64_t plugin;               /* any address in the plugin's file */
    char violation[CRASH_WORDS];   /* what the kernel did wrong, or empty */
    uint64_t frames[CRASH_FRAMES]; /* an address in each frame's current instruction, then zeros */
};
