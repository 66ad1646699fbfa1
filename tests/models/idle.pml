/*
 * From a client's submit to a worker's step: client/lib/transport/ring.h,
 * daemon/server/admit/ring_poller.c and the doorbell, and daemon/runtime/sched/pool/.
 * An inline here is the C function of that name, and a statement is one access to shared memory.
 * When nothing can move any more, every job has run.
 *
 * The client never hurries the daemon and the tick fires at most once, at any time, so that neither
 * can hide a lost wake-up. With a long step, the first job to start does not return until the
 * others have run, so a sleeper must be woken for them. The tick then repeats, as it must.
 *
 * The model is `default` on one NUMA node with all its workers present: there is no list for a
 * node, and no recall.
 */
#include "variant.pml"

#define BROKEN_NO_LAST_LOOK_FOR_JOBS 1
#define BROKEN_NO_LAST_LOOK_AT_RING 2
#define BROKEN_TAIL_IS_BUFFERED 3
#define BROKEN_POLLED_IS_BUFFERED 4
#define BROKEN_FILLED_IS_BUFFERED 5
#define BROKEN_DOORBELL_WAKES_NOBODY 6
#define BROKEN_SLEEPS_WHILE_POLLED 7
#define SOUND_LONG_STEP 8
#define BROKEN_LONG_STEP_AND_SEARCH_NOT_PASSED_ON 9
#define BROKEN_LONG_STEP_AND_SLEEPER_COUNTED_FIRST 10

#ifndef WORKERS
#define WORKERS 2
#endif
#ifndef RECORDS
#define RECORDS 2
#endif
#define LONG_STEP (variant >= SOUND_LONG_STEP)
#define COUNTS_FIRST (variant == BROKEN_LONG_STEP_AND_SLEEPER_COUNTED_FIRST)

#define AWAKE 0
#define WAKEABLE 1
#define WATCHING 2

/* The session */
byte tail, head;
bool polled_flag;
chan doorbells = [RECORDS] of { byte };
bool user_lock;

/* The rings */
bool rings_lock, is_polled, tick_pending;

/* The pool. Jobs are alike, so a queue is a count. */
short searching;
byte wakeable, napping, asleep;
byte sleep[WORKERS];
bool in_futex[WORKERS];
byte shared, deque[WORKERS];

byte started, finished;

#define TAKE(lock) atomic { !lock -> lock = true }

inline claim(worker, from)
{
    atomic {
        if
        :: sleep[worker] == from -> sleep[worker] = AWAKE; yes = true
        :: else
        fi
    }
}

inline pool_mark_awake(worker, from)
{
    if
    :: sleep[worker] != from
    :: else ->
        if
        :: atomic { COUNTS_FIRST -> searching++ } claim(worker, from)
        :: atomic { !COUNTS_FIRST -> claim(worker, from) }
        fi;
        searching = searching + yes - COUNTS_FIRST;
        wakeable = wakeable - (yes && from == WAKEABLE)
    fi
}

/* It begins at the worker of its own core. Workers are alike, so the event loop's is the first. */
inline pool_wake_one()
{
    do
    :: i < WORKERS ->
        pool_mark_awake((me + i) % WORKERS, WAKEABLE);
        if
        :: atomic { yes -> in_futex[(me + i) % WORKERS] = false; yes = false; i = 0; break }
        :: atomic { else -> i++ }
        fi
    :: atomic { else -> i = 0; break }
    od
}

/* `put` makes the job visible. */
#define OFFER_WORK(buffered, put)                                     \
    STORE_THEN_LOAD(buffered, put, yes = wakeable > 0);               \
    if                                                                \
    :: atomic { yes && searching <= 0 -> yes = false } pool_wake_one() \
    :: atomic { else -> yes = false }                                 \
    fi

/* Under the user's lock, which it drops. The jobs become ready afterwards. */
inline admit_batch(limit)
{
    atomic { admitted = (limit > head -> limit - head : 0); head = head + admitted }
    user_lock = false
}

inline stop_polling()
{
    STORE_THEN_LOAD(variant == BROKEN_POLLED_IS_BUFFERED, polled_flag = false,
                    yes = tail != head && variant != BROKEN_NO_LAST_LOOK_AT_RING);
    if
    :: atomic { yes -> polled_flag = true }
    :: atomic { else -> is_polled = false }
    fi
}

proctype client()
{
    bool found;
    do
    :: tail < RECORDS ->
        STORE_THEN_LOAD(variant == BROKEN_TAIL_IS_BUFFERED, tail++, found = polled_flag);
        if
        :: atomic { found -> found = false }
        :: else ->
            atomic { found = polled_flag; polled_flag = true }
            if
            :: atomic { found -> found = false }
            :: atomic { else -> doorbells!tail }
            fi
        fi
    :: else -> break
    od
}

proctype event_loop()
{
    byte me, i, position, admitted, head_at_tick;
    bool yes, rang, ticked;
end:
    do
    :: if
       :: atomic { doorbells?position -> rang = true }
       :: atomic {
              tick_pending && !rings_lock && (LONG_STEP || !ticked) ->
              tick_pending = false; rings_lock = true; ticked = !LONG_STEP
          }
          if
          :: is_polled && (head == head_at_tick || !LONG_STEP) -> stop_polling()
          :: else
          fi;
          atomic { head_at_tick = (LONG_STEP -> head : 0); rings_lock = false }
          atomic { position = (yes -> tail : 0); yes = false }
       fi;
       if
       :: position > 0 -> TAKE(user_lock); admit_batch(position); position = 0
       :: else
       fi;
       do
       :: atomic { admitted > 0 -> admitted-- }
          OFFER_WORK(variant == BROKEN_FILLED_IS_BUFFERED, shared++)
       :: else -> break
       od;
       if
       :: rang ->
           TAKE(rings_lock);
           polled_flag = true;
           is_polled = true;
           atomic { rings_lock = false; tick_pending = true; rang = false }
           if
           :: variant != BROKEN_DOORBELL_WAKES_NOBODY -> OFFER_WORK(false, skip)
           :: else
           fi
       :: atomic { else -> tick_pending = is_polled }
       fi
    od
}

inline take_from(queue)
{
    atomic {
        if
        :: !job && queue > 0 -> queue--; job = true
        :: else
        fi
    }
}

inline pool_take_local()
{
    take_from(deque[me]);
    take_from(shared)
}

/*
 * The first job of a batch is the worker's `next`. A push has no fence. That can cost a wake-up but
 * no job, so beside a long step the push is taken to arrive in time.
 */
inline pool_admit()
{
    if
    :: atomic { !job && !declined && is_polled && !rings_lock -> rings_lock = true }
       atomic {
           yes = is_polled && tail != head && !user_lock;
           user_lock = user_lock || yes
       }
       rings_lock = false;
       if
       :: atomic { yes -> yes = false }
          admit_batch(tail);
          do
          :: atomic { admitted > 1 -> admitted-- } OFFER_WORK(!LONG_STEP, deque[me]++)
          :: atomic { else -> job = admitted; admitted = 0; break }
          od
       :: else
       fi
    :: else
    fi
}

inline steal()
{
    do
    :: atomic {
           !job && i < WORKERS - 1 -> i++;
           if
           :: take_from(deque[(me + i) % WORKERS])
           :: deque[(me + i) % WORKERS] > 0 -> declined = true
           fi
       }
    :: atomic { else -> i = 0; break }
    od
}

/* Sets `yes` if there is one. */
inline pool_has_task(in_deques)
{
    yes = shared > 0;
    do
    :: atomic { in_deques && !yes && i < WORKERS -> yes = deque[i] > 0; i++ }
    :: atomic { else -> i = 0; break }
    od
}

inline futex_wait(timed)
{
    in_futex[me] = sleep[me] == state;
    atomic { !in_futex[me] || timed -> in_futex[me] = false }
}

/* Whether the others move is left to chance, and so is the length of a search. */
inline sleep_or_nap()
{
    atomic { state = (declined -> WATCHING : WAKEABLE); asleep++ }
    wakeable = wakeable + (state == WAKEABLE);
    sleep[me] = state;
    searching--;
    if
    :: variant != BROKEN_NO_LAST_LOOK_FOR_JOBS -> pool_has_task(!declined)
    :: else
    fi;
    if
    :: atomic { yes -> yes = false; goto wake }
    :: !yes && declined -> goto nap
    :: else
    fi;
    if
    :: asleep == WORKERS
    :: else ->
        if
        :: !napped -> goto nap
        :: napped && is_polled ->
            if
            :: napping == 0 -> goto nap
            :: else
            fi
        :: napped
        fi
    fi;
    if
    :: asleep < WORKERS -> yes = napping > 0
    :: else
    fi;
    if
    :: atomic { yes || variant == BROKEN_SLEEPS_WHILE_POLLED -> yes = false }
    :: else ->
        TAKE(rings_lock);
        if
        :: is_polled -> stop_polling()
        :: else
        fi;
        rings_lock = false
    fi;
    if
    :: atomic { yes -> yes = false }
    :: else -> futex_wait(false)
    fi;
    goto wake;
nap:
    atomic { napping++; napped = true }
    futex_wait(true);
    napping--;
wake:
    asleep--;
    pool_mark_awake(me, state);
    atomic { napped = napped && yes; yes = false; state = 0; declined = false }
}

inline stop_searching()
{
    atomic { searching--; yes = searching <= 0 }
    if
    :: yes && wakeable > 0 && variant != BROKEN_LONG_STEP_AND_SEARCH_NOT_PASSED_ON ->
        pool_has_task(true);
        if
        :: !yes && is_polled -> yes = napping == 0
        :: else
        fi;
        if
        :: atomic { yes -> yes = false } pool_wake_one()
        :: else
        fi
    :: atomic { else -> yes = false }
    fi
}

proctype worker(byte me)
{
    byte i, admitted, state;
    bool job, yes, declined, napped, searches;
    do
    :: pool_take_local();
       if /* `last_batch_blocked` is left to chance */
       :: pool_admit()
       :: atomic { !job && !searches }
       :: !job && searches -> steal(); pool_admit()
       fi;
       if
       :: searches -> steal()
       :: else
       fi;
       if
       :: job ->
           if
           :: atomic { searches -> searches = false; declined = false; napped = false }
              stop_searching()
           :: else
           fi;
           atomic { started++; yes = LONG_STEP && started == 1; job = false }
           atomic { !yes || finished == RECORDS - 1 -> finished++; yes = false }
       :: atomic { !job && !searches -> searching++; searches = true }
       :: !job && searches && !declined /* it spins */
       :: !job && searches -> sleep_or_nap()
       fi
    od
}

init
{
    byte i;
    atomic {
        read_variant();
        run client();
        run event_loop();
        for (i : 0 .. WORKERS - 1) { run worker(i) }
    }
    timeout;
    assert(finished == RECORDS && searching == 0 && wakeable == WORKERS && !is_polled)
}
