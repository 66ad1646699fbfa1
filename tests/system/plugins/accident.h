/* The plugin "accident", whose kernels crash or will not stop. accident.c describes them. */
#pragma once

#define ACCIDENT_KERNELS(X)                                                                        \
    X(pid)                                                                                         \
    X(crash)                                                                                       \
    X(park)                                                                                        \
    X(hog)                                                                                         \
    X(whirl)                                                                                       \
    X(dawdle)                                                                                      \
    X(nap)                                                                                         \
    X(burn)                                                                                        \
    X(toil)                                                                                        \
    X(fidget)                                                                                      \
    X(breed)

enum accident {
    NO_ACCIDENT,
    SEGFAULT,
    ABORT,
    EXIT,
    THREAD_EXIT,
    OVERFLOW,
    SCRIBBLE, /* over what the host shares with the daemon */
    ERASE,    /* the same, with zeros */
    ERASE_AND_ABORT,
};

/*
 * Names a file whose first byte says what the plugin does as it loads: c, e, f or h. With C or H it
 * crashes or hangs as it unloads.
 */
#define LOAD_SCRIPT "PHL_TEST_LOAD_SCRIPT"
