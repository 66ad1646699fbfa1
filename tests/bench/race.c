/*
 * The clients set up, meet at a barrier and start. The time runs from the first start of any of
 * them until the last has its result, and is shared among all their jobs.
 */
#include "tests/bench/race.h"

#include "examples/common/support.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct lap {
    double start;
    double end;
    uint64_t checksum;
    uint64_t digest;
};

/* Lies in memory that all the processes share. Each client writes its own lap. */
struct track {
    pthread_barrier_t barrier;
    struct lap laps[MAX_CLIENTS];
};

static struct track *track_new(unsigned clients)
{
    struct track *track =
        mmap(NULL, sizeof *track, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (track == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map shared memory: %s", strerror(errno));
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&track->barrier, &shared, clients);
    pthread_barrierattr_destroy(&shared);
    return track;
}

static void run_client(const struct race *race, pthread_barrier_t *barrier, struct lap *lap)
{
    race->prepare(race->context);
    pthread_barrier_wait(barrier);
    lap->start = seconds();
    lap->checksum = race->run(race->context);
    lap->end = seconds();
    pthread_barrier_wait(barrier); /* going on would take time from the others */
    if (race->digest)
        lap->digest = race->digest(race->context);
    race->leave(race->context);
}

static void report(const struct race *race, const struct lap *laps)
{
    struct lap all = laps[0];
    for (unsigned i = 1; i < race->clients; i++) {
        if (laps[i].checksum != all.checksum)
            die(EXIT_FAILURE, "two clients disagree: checksums %016" PRIx64 " and %016" PRIx64,
                all.checksum, laps[i].checksum);
        if (laps[i].digest != all.digest)
            die(EXIT_FAILURE, "two clients disagree: digests %016" PRIx64 " and %016" PRIx64,
                all.digest, laps[i].digest);
        if (laps[i].start < all.start)
            all.start = laps[i].start;
        if (laps[i].end > all.end)
            all.end = laps[i].end;
    }
    if (race->digest)
        print("digest %016" PRIx64 "\n", all.digest);
    double jobs = (double)race->jobs * race->clients;
    print("%.1f ns/job checksum %016" PRIx64 "\n", (all.end - all.start) * 1e9 / jobs,
          all.checksum);
}

void race_run(const struct race *race)
{
    struct track *track = track_new(race->clients);
    pid_t clients[MAX_CLIENTS];
    for (unsigned i = 0; i < race->clients; i++) {
        clients[i] = fork_child();
        if (clients[i] == 0) {
            run_client(race, &track->barrier, &track->laps[i]);
            exit(EXIT_SUCCESS);
        }
    }
    join_children(clients, race->clients);
    report(race, track->laps);
}
