/* The round trip of one client while others flood the daemon. */
#ifndef BENCH_FLOOD_H
#define BENCH_FLOOD_H

#include <phalanstery/client.h>

struct flood {
    const phl_connect_spec *connect;
    uint32_t plugin_flags;
    unsigned flooders;
    uint64_t round_trips;
    uint64_t grain; /* of the flood's jobs; 0 for as much as takes ten microseconds */
};

/* Prints one line. */
void flood_measure(const struct flood *flood);

#endif
