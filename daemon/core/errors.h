#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

/* The system has run out of something, so the same call may work later. */
static const int passing_errors[] = {EMFILE, ENFILE, ENOMEM};

#define PASSING_ERROR_COUNT (sizeof passing_errors / sizeof *passing_errors)

static inline bool error_is_passing(int code)
{
    for (size_t i = 0; i < PASSING_ERROR_COUNT; i++)
        if (code == passing_errors[i])
            return true;
    return false;
}
