/* A private copy of a shared object, so that overwriting the file cannot crash the daemon. */
#pragma once

#include "daemon/core/fault.h"

/*
 * Copies the file and opens the copy. The caller closes *library and then *image. The text of a
 * refusal lasts until the thread's next call to the dynamic loader.
 */
struct refusal image_open(int file, int *image, void **library);
