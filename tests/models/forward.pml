/*
 * The life of a forwarded job: daemon/remote/forward/forward.c, frontier.c, window.c and collect.c,
 * and daemon/host/jobs/graph.c. Three jobs go to a host, in their turn or early. Any of them may
 * fail, one may be canceled, and the host may once return a record or die, at any step.
 *
 * No job runs twice, and each gets an outcome that agrees with what it did. None starts unless its
 * predecessors have ended well, or for a ticket have left without running. A death fails only jobs
 * that had started, and one that was canceled before its start never runs.
 */
#include "variant.pml"

#define BROKEN_START_IS_NOT_ATOMIC 1
#define BROKEN_CANCEL_IS_NOT_ATOMIC 2
#define BROKEN_CANCELED_JOB_IS_ATTACHED 3
#define BROKEN_INTERRUPTED_JOB_IS_DONE 4
#define BROKEN_RETURNED_JOB_IS_DONE 5
#define BROKEN_LATE_SUCCESSOR_IS_NOT_DOOMED 6
#define BROKEN_FRONTIER_IS_NOT_FORGOTTEN 7
#define BROKEN_STARTED_JOB_IS_REVOKED 8
#define BROKEN_RETURNED_JOB_IS_DROPPED 9
#define BROKEN_REUSE_BEFORE_COMPLETION 10
#define BROKEN_REUSE_WHILE_PINNED 11
#define BROKEN_NODE_IS_READ_AFTER_COMPLETION 12
#define BROKEN_DEATH_FAILS_QUEUED_JOBS 13
#define BROKEN_DEATH_HANDS_BACK_STARTED_JOBS 14

#ifndef CANCELS
#define CANCELS 1
#endif
#ifndef UPSETS
#define UPSETS 1 /* deaths and returns for a pause, together */
#endif
#define JOBS 3
#define RECORDS 3 /* a job waits for one, where the code would make another */
#define NONE 7

#define BIT(i) (1 << (i))
#define HAS(set, i) (((set) >> (i)) & 1)

mtype = { PENDING, DONE, FAILED, CANCELED, DIED, SKIPPED };             /* of an outcome */
mtype = { QUEUED, STARTED, REVOKED, RETURNED, ENDED, INTERRUPTED };     /* of a record */
mtype = { OPEN, WELL, BROKEN };                                         /* of a node */
mtype = { ADMITTING, WAITING, STARTING, RUNNING, CLOSING, COMPLETING }; /* of its thread */

/* The program: which jobs write the one value, in their order, and what each is after. */
byte writers, after[JOBS];

/* Jobs in the daemon. Those that are in no slot and none of the sets are parked. */
mtype outcome[JOBS] = PENDING;
mtype verdict[JOBS]; /* of one that is ending, which OUTCOME_DECIDED keeps from cancels */
byte slot_of[JOBS] = NONE;
byte ending, retired, told_started;
bool epoch_is_bad;
byte frontier = NONE, frontier_slot = NONE; /* its writer, and the slot while that is present */

/* Slots */
byte job_in[RECORDS] = NONE;
byte later[RECORDS]; /* the early slots with a higher sequence */
byte out, pinned;

/* The shared memory. Threads have completions of their own, so those come in any order. */
mtype status[RECORDS];
byte record_job[RECORDS], predecessors[RECORDS];
byte has_failed, completed;
chan queue = [2 * RECORDS] of { byte };

/* The host. Each record has a thread. */
mtype phase[RECORDS], node[RECORDS];
byte waits[RECORDS], successors[RECORDS];
byte doomed, is_done;
byte releases[RECORDS], dooms[RECORDS]; /* that predecessors have yet to make of it */
byte admitting = NONE, unseen;          /* and the predecessors that it has yet to look at */
bool is_dead;

/* What really happened */
byte ran, ended_well, never_runs;
byte upsets;

hidden byte k;

#define AHEAD(j) (HAS(writers, j) * (writers & (BIT(j) - 1)))
#define IS_GRANTED(j) ((AHEAD(j) & ~retired) == 0)
#define JOBS_THAT(test, state) \
    ((outcome[0] test state) | (outcome[1] test state) << 1 | (outcome[2] test state) << 2)
#define IS_CLEAR(j) (IS_GRANTED(j) && (after[j] & JOBS_THAT(==, PENDING)) == 0)
#define IS_SOUND(j) ((after[j] & JOBS_THAT(!=, DONE)) == 0 && !(HAS(writers, j) && epoch_is_bad))
#define IS_PARKED(j) (slot_of[j] == NONE && !HAS(ending | retired, j))
#define IS_UNSTARTED(s) (s == QUEUED || s == REVOKED || s == RETURNED)
#define IS_FREE(r)                                                                       \
    (job_in[r] == NONE && (!HAS(out, r) || variant == BROKEN_REUSE_BEFORE_COMPLETION) && \
     (!HAS(pinned, r) || variant == BROKEN_REUSE_WHILE_PINNED))
#define FREE_SLOT (IS_FREE(0) -> 0 : (IS_FREE(1) -> 1 : (IS_FREE(2) -> 2 : NONE)))

/* The host */

inline release_successors(r)
{
    for (k : 0 .. RECORDS - 1) {
        releases[k] = releases[k] + HAS(successors[r], k);
        dooms[k] = dooms[k] + (HAS(successors[r], k) && !HAS(is_done, r))
    }
}

inline start(r)
{
    status[r] = STARTED;
    phase[r] = RUNNING;
    k = record_job[r];
    assert(!HAS(ran | never_runs, k));
    assert((after[k] & ~ended_well) == 0);
    assert((AHEAD(k) & ~ended_well & ~(retired & ~ran)) == 0);
    ran = ran | BIT(k)
}

inline give_back(r)
{
    status[r] = (status[r] == QUEUED -> RETURNED : status[r]);
    is_done = is_done | (variant == BROKEN_RETURNED_JOB_IS_DONE) << r;
    phase[r] = CLOSING
}

inline end(r, fails)
{
    has_failed = has_failed | fails << r;
    if
    :: status[r] == STARTED ->
        status[r] = ENDED;
        ended_well = ended_well | !fails << record_job[r];
        is_done = is_done | !fails << r
    :: else -> is_done = is_done | (variant == BROKEN_INTERRUPTED_JOB_IS_DONE) << r
    fi;
    phase[r] = CLOSING
}

/* run(), ended() and complete() */
proctype thread(byte r) provided (!is_dead)
{
    do
    :: d_step {
            releases[r] > 0 ->
            doomed = doomed | (dooms[r] > 0) << r;
            dooms[r] = dooms[r] - (dooms[r] > 0);
            releases[r]--;
            waits[r]--
        }
    :: d_step {
            phase[r] == WAITING && waits[r] == 0 ->
            if
            :: HAS(doomed, r) || status[r] != QUEUED -> give_back(r)
            :: else ->
                if
                :: variant == BROKEN_START_IS_NOT_ATOMIC -> phase[r] = STARTING
                :: else -> start(r)
                fi
            fi
        }
    :: d_step { phase[r] == WAITING && waits[r] == 0 && upsets < UPSETS -> upsets++; give_back(r) }
    :: d_step { phase[r] == STARTING -> start(r) }
    :: d_step { phase[r] == RUNNING -> end(r, 0) }
    :: d_step { phase[r] == RUNNING -> end(r, 1) }
    :: d_step {
            phase[r] == CLOSING ->
            node[r] = (HAS(is_done, r) -> WELL : BROKEN);
            completed = completed | BIT(r);
            if
            :: variant == BROKEN_NODE_IS_READ_AFTER_COMPLETION -> phase[r] = COMPLETING
            :: else ->
                release_successors(r);
                successors[r] = 0;
                is_done = is_done & ~BIT(r);
                doomed = doomed & ~BIT(r);
                phase[r] = 0
            fi
        }
    :: d_step { phase[r] == COMPLETING -> release_successors(r); phase[r] = 0 }
    od
}

/* admit(). Each look at a predecessor takes the lock of that node alone. */
proctype admitter() provided (!is_dead)
{
    do
    :: d_step {
            admitting == NONE && nempty(queue) ->
            queue ? admitting;
            unseen = predecessors[admitting];
            node[admitting] = OPEN;
            successors[admitting] = 0;
            waits[admitting] = 0;
            doomed = doomed & ~BIT(admitting);
            is_done = is_done & ~BIT(admitting);
            phase[admitting] = (unseen -> ADMITTING : WAITING);
            admitting = (unseen -> admitting : NONE)
        }
    :: d_step {
            admitting != NONE ->
            k = (HAS(unseen, 0) -> 0 : (HAS(unseen, 1) -> 1 : 2));
            unseen = unseen & ~BIT(k);
            if
            :: node[k] == OPEN -> successors[k] = successors[k] | BIT(admitting); waits[admitting]++
            :: node[k] == BROKEN && variant != BROKEN_LATE_SUCCESSOR_IS_NOT_DOOMED ->
                doomed = doomed | BIT(admitting)
            :: else
            fi;
            phase[admitting] = (unseen -> ADMITTING : WAITING);
            admitting = (unseen -> admitting : NONE)
        }
    od
}

/* The daemon, under the host's mutex */

inline detach(r, bars_successors)
{
    if
    :: bars_successors && HAS(writers, job_in[r]) && variant != BROKEN_FRONTIER_IS_NOT_FORGOTTEN ->
        frontier = NONE;
        frontier_slot = NONE
    :: else -> frontier_slot = (frontier_slot == r -> NONE : frontier_slot)
    fi;
    slot_of[job_in[r]] = NONE;
    job_in[r] = NONE;
    later[r] = 0;
    for (k : 0 .. RECORDS - 1) { later[k] = later[k] & ~BIT(r) }
}

inline take_ended(r, how)
{
    verdict[job_in[r]] = (outcome[job_in[r]] == PENDING -> how : outcome[job_in[r]]);
    ending = ending | BIT(job_in[r]);
    detach(r, verdict[job_in[r]] != DONE)
}

#define RESULT(r) (HAS(has_failed, r) -> FAILED : DONE)

/* frontier_covers(), and the records that it lists. */
#define COVERS_TICKET(j)                    \
    (!(HAS(writers, j) && epoch_is_bad) && \
     (IS_GRANTED(j) || (frontier != NONE && AHEAD(j) >> frontier == 1)))
#define COVERS_AFTER(j, i) \
    (!HAS(after[j], i) || outcome[i] == DONE || (outcome[i] == PENDING && slot_of[i] != NONE))
#define COVERS(j) (COVERS_TICKET(j) && COVERS_AFTER(j, 0) && COVERS_AFTER(j, 1))
#define RECORD_IF(condition, r) ((condition) && r != NONE -> BIT(r) : 0)
#define PREDECESSORS(j)                                                                    \
    (RECORD_IF(!IS_GRANTED(j), frontier_slot) | RECORD_IF(HAS(after[j], 0), slot_of[0]) | \
     RECORD_IF(HAS(after[j], 1), slot_of[1]))

/* send_job() */
inline send(j, is_early)
{
    r = FREE_SLOT;
    if
    :: outcome[j] == PENDING || variant == BROKEN_CANCELED_JOB_IS_ATTACHED ->
        status[r] = QUEUED;
        record_job[r] = j;
        predecessors[r] = found;
        has_failed = has_failed & ~BIT(r);
        for (k : 0 .. RECORDS - 1) { later[k] = later[k] | (is_early && job_in[k] != NONE) << r }
        job_in[r] = j;
        slot_of[j] = r;
        out = out | BIT(r);
        queue ! r;
        frontier = (HAS(writers, j) -> j : frontier);
        frontier_slot = (HAS(writers, j) -> r : frontier_slot)
    :: else
    fi;
    r = 0;
    found = 0
}

inline new_host()
{
    do
    :: queue ? [_] -> queue ? _
    :: else -> break
    od;
    for (k : 0 .. RECORDS - 1) { status[k] = 0; record_job[k] = 0; predecessors[k] = 0 }
    frontier = NONE;
    out = 0; pinned = 0; completed = 0; has_failed = 0;
    is_dead = false
}

#define MAY_GO(j) (IS_PARKED(j) && outcome[j] == PENDING && FREE_SLOT != NONE)
#define FOR_EACH(action) \
    :: action(0)         \
    :: action(1)         \
    :: action(2)

/* A cancel may come between the decision and window_attach(). */
#define ROUTE(n)                                                       \
    d_step {                                                           \
        MAY_GO(n) && (IS_CLEAR(n) -> IS_SOUND(n) : COVERS(n)) ->       \
        j = n; is_early = !IS_CLEAR(n); found = PREDECESSORS(n)        \
    }
#define IS_COMPLETED(n) d_step { HAS(completed, n) -> r = n }
#define IS_PINNED(n) d_step { HAS(pinned, n) -> r = n }

/* Whoever holds the mutex. The status of a record may change between any two of its steps. */
proctype daemon()
{
    byte j, r, found, victims;
    bool is_early;
    mtype seen;
    do
    :: if
       FOR_EACH(ROUTE)
       fi;
       d_step { send(j, is_early); j = 0; is_early = false }

    /* window_complete(). From here on only a cancel changes the status, to the same effect. */
    :: atomic {
            if
            FOR_EACH(IS_COMPLETED)
            fi;
            d_step {
                assert(HAS(out, r));
                if
                :: job_in[r] == NONE
                :: job_in[r] != NONE && (status[r] == ENDED || status[r] == INTERRUPTED) ->
                    take_ended(r, RESULT(r))
                :: else ->
                    assert(status[r] == RETURNED || status[r] == REVOKED);
                    if
                    :: variant != BROKEN_RETURNED_JOB_IS_DROPPED -> detach(r, true)
                    :: else
                    fi
                fi;
                completed = completed & ~BIT(r);
                out = out & ~BIT(r);
                r = 0
            }
        }

    /* interrupted(). The command to a job that has started changes nothing here. */
    :: atomic {
            if
            FOR_EACH(IS_PINNED)
            fi;
            seen = (job_in[r] != NONE && !HAS(told_started, job_in[r]) -> REVOKED : 0);
            if
            :: seen -> victims = later[r] /* it has a successor, maybe a fourth job */
            :: skip
            fi
        }
        do
        :: d_step {
                victims ->
                j = (HAS(victims, 2) && !(later[2] & victims) -> 2 :
                     (HAS(victims, 1) && !(later[1] & victims) -> 1 : 0));
                victims = victims & ~BIT(j);
                if
                :: status[j] == QUEUED || variant == BROKEN_STARTED_JOB_IS_REVOKED ->
                    status[j] = REVOKED;
                    detach(j, true)
                :: else
                fi;
                j = 0
            }
        :: atomic {
                !victims ->
                d_step {
                    if
                    :: seen -> detach(r, true)
                    :: else
                    fi;
                    pinned = pinned & ~BIT(r);
                    seen = 0;
                    r = 0
                }
                break
            }
        od

    /* window_close(), and then a new host. A late interrupted() finds its old slot empty. */
    :: is_dead ->
        do
        :: d_step {
                r < RECORDS ->
                if
                :: job_in[r] == NONE
                :: else ->
                    if
                    :: status[r] == ENDED -> take_ended(r, RESULT(r))
                    :: status[r] == QUEUED && variant == BROKEN_DEATH_FAILS_QUEUED_JOBS ->
                        take_ended(r, DIED)
                    :: IS_UNSTARTED(status[r]) -> detach(r, true)
                    :: status[r] == STARTED && variant == BROKEN_DEATH_HANDS_BACK_STARTED_JOBS ->
                        detach(r, true)
                    :: else -> take_ended(r, DIED)
                    fi
                fi;
                r++
            }
        :: atomic { r == RECORDS -> d_step { new_host(); r = 0 }; break }
        od
    od
}

/* The daemon, without the mutex */

/* job_end(), for one that has ended in the host and has its turn, or for one that never ran. */
proctype retirer(byte j)
{
    d_step {
        (HAS(ending, j) && IS_CLEAR(j)) ||
        (IS_PARKED(j) && (outcome[j] != PENDING || (IS_CLEAR(j) && !IS_SOUND(j)))) ->
        verdict[j] = (HAS(ending, j) -> verdict[j] : SKIPPED);
        outcome[j] = (outcome[j] == PENDING -> verdict[j] : outcome[j]);
        epoch_is_bad = epoch_is_bad || (HAS(writers & ending, j) && outcome[j] != DONE);
        verdict[j] = 0;
        ending = ending & ~BIT(j);
        retired = retired | BIT(j)
    }
}

/* outcome_fail() and window_intercept(), under the lock of the outcome. */
inline cancel(j, seen)
{
    if
    :: slot_of[j] == NONE -> outcome[j] = CANCELED; never_runs = never_runs | BIT(j)
    :: slot_of[j] != NONE && seen == ENDED
    :: else ->
        outcome[j] = CANCELED;
        pinned = pinned | BIT(slot_of[j]);
        status[slot_of[j]] = (IS_UNSTARTED(seen) -> REVOKED : INTERRUPTED);
        never_runs = never_runs | IS_UNSTARTED(seen) << j;
        told_started = told_started | !IS_UNSTARTED(seen) << j
    fi
}

#define MAY_CANCEL(j) (outcome[j] == PENDING && !HAS(ending, j))
#define STATUS_OF(j) (slot_of[j] == NONE -> 0 : status[slot_of[j]])
#define CANCEL(j) d_step { MAY_CANCEL(j) -> cancel(j, STATUS_OF(j)) }

proctype canceler()
{
    if
    FOR_EACH(CANCEL)
    :: variant == BROKEN_CANCEL_IS_NOT_ATOMIC && MAY_CANCEL(0) && STATUS_OF(0) == QUEUED ->
        d_step { MAY_CANCEL(0) && slot_of[0] != NONE -> cancel(0, QUEUED) }
    :: skip
    fi
}

/* Nothing of its own memory is left. */
proctype death()
{
    do
    :: d_step {
            upsets < UPSETS && !is_dead && out ->
            upsets++;
            is_dead = true;
            for (k : 0 .. RECORDS - 1) {
                phase[k] = 0; node[k] = 0; waits[k] = 0; successors[k] = 0; releases[k] = 0;
                dooms[k] = 0
            }
            doomed = 0; is_done = 0; unseen = 0; admitting = NONE
        }
    od
}

init
{
    byte i;
    atomic {
        read_variant();
        if
        :: writers = 7                          /* a chain of tickets */
        :: after[1] = BIT(0); after[2] = BIT(1) /* a chain of dependencies */
        :: writers = 5; after[2] = BIT(1)       /* two predecessors */
        :: writers = 5; after[1] = BIT(0)       /* two successors */
        :: writers = 5                          /* a bystander */
        fi;
        run daemon();
        run admitter();
        run death();
        for (i : 0 .. RECORDS - 1) { run thread(i) }
        for (i : 1 .. CANCELS) { run canceler() }
        for (i : 0 .. JOBS - 1) { run retirer(i) }
    }
    timeout;
    d_step {
        assert(retired == BIT(JOBS) - 1 && !out && !pinned);
        assert(JOBS_THAT(==, DONE) == ended_well);
        assert(ran == (ended_well | JOBS_THAT(==, FAILED) | JOBS_THAT(==, DIED) | told_started));
        assert((ran & never_runs) == 0)
    }
}
