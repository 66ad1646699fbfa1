/* What sizes.c and later.c share. */
#pragma once

#include <stdint.h>

/* A struct as a later version may have it. */
#define LATER(type)                                                                                \
    struct {                                                                                       \
        type known;                                                                                \
        uint64_t later;                                                                            \
    }

/* The plugin's file has these in its later members, for the test to find and to clear. */
#define MARK(number) (UINT64_C(0x6c61746572ab0000) + (number))
enum {
    IN_PLUGIN_DEF,
    IN_KERNEL_DEF,
    IN_FIELD,
    IN_OPERAND,
    MARKS
};

/* The arguments of its kernels. */
struct oddities {
    uint64_t later;
    int64_t timeout;
    uint32_t reserved;
    uint32_t reserved_in_access;
};
