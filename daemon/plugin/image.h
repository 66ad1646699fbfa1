/* A private copy of a shared object, so that overwriting the file cannot crash what runs it. */
#pragma once

#include "daemon/plugin/descriptor.h"

/* Returns the descriptor of a copy that nobody can change, or a negative errno. */
int image_copy(int file, struct complaint *why);

/* Loads a copy. Returns 0, -ENOEXEC or the error of a passing shortage. */
int image_open(int image, void **library, struct complaint *why);

/* Unloads it, before the copy's descriptor is closed. */
void image_close(void *library);
