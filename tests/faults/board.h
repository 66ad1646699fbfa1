/* What the processes of the fault test share, apart from the daemon. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    VICTIMS = 3
};

/* The names of values. */
#define NAME_COMMONS "commons" /* all victims write it */
#define NAME_NEWS "news"       /* the healthy client publishes it, and victims read it */
#define NAME_HELD "held"       /* a victim has this write buffer when it falls */

enum fault {
    FAULT_NONE,
    /* From outside, wherever the victim happens to be. */
    FAULT_ANYWHERE,
    FAULT_STARTING,
    /* The victim goes to such a point when it is told to, and sends itself the signal there. */
    FAULT_HOLDING,
    FAULT_IN_RECORD,
    FAULT_IN_FRAME,
    FAULT_AFTER_FORK,
    FAULT_RING_NOISE,
    FAULT_TABLE_NOISE,
    FAULT_OWN_HOST,     /* it has just killed the host of its plugin */
    FAULT_OWN_LAUNCHER, /* it has just stopped or killed that host's monitor or launcher */
    /* The host of the plugin that all clients share. */
    FAULT_SHARED_HOST,
    /* Kernels that spin or sleep in all threads of a host, which may be stopped as well. */
    FAULT_HUNG,
    /* A host of the referee's, with a job in one chosen state: see ambush.h. */
    FAULT_AMBUSH,
    FAULTS,
};

/* What becomes of the victim, or of the shared host. */
enum fate {
    FATE_KILLED,
    FATE_STOPPED_AND_KILLED,
    FATE_STOPPED_AND_CONTINUED,
    FATES,
};

struct seat {
    _Atomic int signal; /* SIGKILL or SIGSTOP */
    _Atomic int order;  /* a fault, which the victim takes */
    _Atomic pid_t forked;
    _Atomic pid_t stopped; /* a monitor or launcher, which the referee continues */
};

struct board {
    struct seat seats[VICTIMS];
    pid_t referee;                 /* the test's first process */
    _Atomic uint64_t shared_kills; /* counts both the beginning and the end of each */
    _Atomic uint64_t hosts_killed;
    _Atomic uint64_t healthy_results, victims_results;
    _Atomic uint64_t lost_with_host;
};
