/* Loads an image into this process with dlopen(). */
#pragma once

#include "daemon/base/error.h"

struct library {
    void *handle; /* from dlopen() */
    char *first_name;
};

/*
 * The caller keeps the descriptor `image`, and keeps it open. dladdr() and debuggers will see
 * `original` if that can be read. The code of an error is -ENOEXEC, unless it is transient.
 */
MUST_USE struct error *library_open(struct library *library, int image, const char *original);

/* Unloads the library, but not those that it needs: they may have threads and destructors. */
void library_close(struct library *library);
