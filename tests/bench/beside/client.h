/* `bench beside`: a victim and its neighbour as clients of one daemon. */
#ifndef BENCH_BESIDE_CLIENT_H
#define BENCH_BESIDE_CLIENT_H

/* Runs the case that the words after the first one describe, on a daemon of its own. */
void beside_run(int argc, char **argv);

#endif
