/* Loading an image into this process. */
#pragma once

#include "daemon/runtime/plugin/complaint.h"

struct library {
    void *handle; /* of dlopen() */
    char *first_name;
};

/*
 * The descriptor stays the caller's, and open. dladdr() and debuggers will see `original` if that
 * can be read. Returns 0, -ENOEXEC or the error of a passing shortage.
 */
int library_open(struct library *library, int image, const char *original, struct complaint *why);

/* Unloads it, and leaves the libraries that it needs: they may have threads and destructors. */
void library_close(struct library *library);
