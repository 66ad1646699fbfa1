/* What is measured, and what it means for that to stay flat. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum gauge {
    GAUGE_MEMORY, /* these four are the daemon's */
    GAUGE_DESCRIPTORS,
    GAUGE_MAPPINGS,
    GAUGE_THREADS,
    GAUGE_HOSTS_MEMORY, /* the same, summed over its hosts */
    GAUGE_HOSTS_DESCRIPTORS,
    GAUGE_HOSTS_MAPPINGS,
    GAUGE_HOSTS_THREADS,
    GAUGE_CLIENT_MEMORY, /* of the process whose connections last */
    GAUGE_STORE_PAGES,
    GAUGE_STORE_BYTES,
    GAUGE_CHARGED,
    GAUGES,
};

extern const struct gauge_rule {
    const char *owner, *title;
    uint64_t slack; /* what it may still gain after the warm-up */
    bool is_slow;   /* caches and allocators take a while to settle it */
} gauge_rules[GAUGES];

/* Sizes are in KiB. */
struct sample {
    uint64_t values[GAUGES];
};

/*
 * The first quarter of at least four samples is the warm-up. A gauge has grown if its mean in the
 * last quarter lies more than its slack above its peak in the second.
 */
bool gauge_has_grown(enum gauge gauge, const struct sample *samples, size_t count);
