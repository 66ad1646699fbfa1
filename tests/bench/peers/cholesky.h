/* A peer that factors the tiled matrix. */
#ifndef BENCH_PEER_CHOLESKY_H
#define BENCH_PEER_CHOLESKY_H

#include "tests/bench/tiled/tiled.h"

/* Each program defines this. It returns the seconds from its first task until the last has ended.
 */
double peer_factor(const struct tiled *matrix);

#endif
