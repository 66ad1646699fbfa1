/* The daemon's malloc(), which is jemalloc's too. */
#pragma once

#include <stdbool.h>

/*
 * Gives back the pages that it no longer uses: all, or a share so that all go within ten seconds.
 * If they may be many, a thread does that.
 */
void heap_release(bool all);
