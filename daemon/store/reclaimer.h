/*
 * Giving gigabytes back to Linux takes long, so the thread that frees them only requests it. A
 * reclaimer then does the work in rounds, on a thread that lasts while a round is due.
 *
 * Any thread may call these. One mutex guards all reclaimers, and is not held during a round.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct reclaimer {
    void (*run_round)(struct reclaimer *reclaimer);
    bool (*has_work)(struct reclaimer *reclaimer); /* whether a round could make room */

    _Atomic uint64_t due; /* the number of the first request that no round has taken up, or 0 */
    uint64_t serving;     /* the first request of the round that is under way, or 0 */
    bool has_thread;
    LIST_ENTRY(reclaimer) link;
};

/* Adds or removes a reclaimer that reclaim_until() asks. Removing waits for its rounds to end. */
void reclaimer_add(struct reclaimer *reclaimer);
void reclaimer_remove(struct reclaimer *reclaimer);

/* Has a round begin soon. */
void reclaimer_request(struct reclaimer *reclaimer);

/*
 * Has `only` make room, or all reclaimers for NULL, and waits until `attempt` succeeds or their
 * rounds are over. So it takes as long as freeing what is needed. Returns the last attempt's
 * result.
 */
bool reclaim_until(struct reclaimer *only, bool (*attempt)(void *context), void *context);

/* Tells the threads in reclaim_until() that there is more room, so that they try again. */
void reclaim_note_progress(void);
