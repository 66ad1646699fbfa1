/* The limits that docs/model.md states. */
#pragma once

enum {
    LIMIT_ARGS = 64 << 10,
    LIMIT_ACCESSES = 4096,
    LIMIT_AFTER = 1 << 16,
    LIMIT_STATE = 1 << 20,
    LIMIT_MEMBERS = 1 << 21,
    LIMIT_PARTS = 1 << 16,
    LIMIT_RECORDS = 1 << 16,
    LIMIT_HISTORY = 256,
    LIMIT_LOG = 64 << 10,
    LIMIT_MESSAGE = 1024, /* with its terminator */
};
