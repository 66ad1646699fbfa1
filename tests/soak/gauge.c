#include "tests/soak/gauge.h"

/* A host starts a thread when a worker first comes to it, and each thread brings mappings. */
const struct gauge_rule gauge_rules[GAUGES] = {
    [GAUGE_MEMORY] = {"daemon", "KiB", 2048, true},
    [GAUGE_DESCRIPTORS] = {"daemon", "fds", 0, false},
    [GAUGE_MAPPINGS] = {"daemon", "maps", 16, true},
    [GAUGE_THREADS] = {"daemon", "threads", 2, false},
    [GAUGE_HOSTS_MEMORY] = {"hosts", "KiB", 1024, true},
    [GAUGE_HOSTS_DESCRIPTORS] = {"hosts", "fds", 0, false},
    [GAUGE_HOSTS_MAPPINGS] = {"hosts", "maps", 16, true},
    [GAUGE_HOSTS_THREADS] = {"hosts", "threads", 0, true},
    [GAUGE_CLIENT_MEMORY] = {"client", "KiB", 1024, true},
    [GAUGE_STORE_PAGES] = {"store", "pages KiB", 64 << 10, true}, /* it purges that much at once */
    [GAUGE_STORE_BYTES] = {"store", "used KiB", 0, false},
    [GAUGE_CHARGED] = {"charged", "KiB", 64, true},
};

bool gauge_has_grown(enum gauge gauge, const struct sample *samples, size_t count)
{
    size_t quarter = count / 4;
    uint64_t peak = 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < quarter; i++) {
        uint64_t early = samples[quarter + i].values[gauge];
        peak = early > peak ? early : peak;
        sum += samples[count - 1 - i].values[gauge];
    }
    return sum > quarter * (peak + gauge_rules[gauge].slack);
}
