/* Loading an image into this process. */
#pragma once

#include "daemon/base/error.h"

struct library {
    void *handle; /* of dlopen() */
    char *first_name;
};

/*
 * The descriptor stays the caller's, and open. dladdr() and debuggers will see `original` if that
 * can be read. The code of an error is -ENOEXEC, unless it is transient.
 */
MUST_USE struct error *library_open(struct library *library, int image, const char *original);

/* Unloads it, and leaves the libraries that it needs: they may have threads and destructors. */
void library_close(struct library *library);
