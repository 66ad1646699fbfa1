/* Trimming the daemon's own heap. Its malloc() is jemalloc's, like the stores' arenas. */
#pragma once

#include <stdbool.h>

/*
 * Gives back the pages that malloc() no longer uses: all, or else a share so that all go within ten
 * seconds. For a large heap a thread does that.
 */
void heap_release(bool all);
