/*
 * How a host comes by its cores: daemon/runtime/sched/pool/pool.c and idle.c in the host, and
 * daemon/remote/resources/loan.c. An inline here is the C function of that name. What the daemon
 * does under the host's mutex is one step.
 *
 * The first task makes the others ready, and none ever ends, so each needs a core of its own. Loans
 * for which there is no task come and go meanwhile. When nothing can move any more, all have started.
 */
#include "variant.pml"

#define BROKEN_ARRIVAL_DOES_NOT_REARM 1
#define BROKEN_LAST_CORE_DOES_NOT_REARM 2
#define BROKEN_NOTHING_IS_PENDING 3
#define BROKEN_NO_LAST_LOOK 4
#define BROKEN_SEARCH_NOT_PASSED_ON 5

#define WORKERS 3

/* The daemon */
byte queued, lent, pending;
chan requests = [2 * WORKERS] of { byte };

/* The host's pool */
byte tasks = 1, searching, started;
bool wakeable = true;

#define ROOM (WORKERS - lent - queued)

inline queue_loans(wanted)
{
    do
    :: queued < wanted && ROOM > 0 -> queued++
    :: else -> break
    od
}

/* Any worker or the event loop may do this, at any time after a request. */
inline collect()
{
    do
    :: requests ? count ->
        queue_loans(count);
        pending = (queued == 0 && variant != BROKEN_NOTHING_IS_PENDING -> count : pending)
    :: empty(requests) -> break
    od;
    count = 0
}

inline queue_pending()
{
    if
    :: ROOM > 0 -> queue_loans(pending); pending = 0
    :: else
    fi
}

inline pool_wake_one()
{
    do
    :: atomic { yes = wakeable; wakeable = false }
       if
       :: !yes -> break
       :: else
       fi;
       count = tasks;
       if
       :: count > 0 -> atomic { requests ! count; count = 0 } break
       :: else -> wakeable = true
       fi;
       if
       :: tasks == 0 -> break
       :: else
       fi
    od;
    yes = false
}

inline pool_offer_work()
{
    if
    :: wakeable ->
        if
        :: searching == 0 -> pool_wake_one()
        :: else
        fi
    :: else
    fi
}

inline stop_searching()
{
    atomic { searching--; yes = searching == 0 && variant != BROKEN_SEARCH_NOT_PASSED_ON }
    if
    :: yes && wakeable -> pool_wake_one()
    :: else -> yes = false
    fi
}

inline return_core()
{
    wakeable = true;
    if
    :: tasks > 0 && variant != BROKEN_NO_LAST_LOOK -> pool_offer_work()
    :: else
    fi
}

/* A worker, and the host's thread that it lends its core to. */
proctype core()
{
    byte count, children;
    bool yes, rearms;
    do
    :: atomic {
           queued > 0 -> queued--; lent++;
           rearms = variant != BROKEN_ARRIVAL_DOES_NOT_REARM &&
                    (variant != BROKEN_LAST_CORE_DOES_NOT_REARM || ROOM > 0)
       }
       atomic { wakeable = wakeable || rearms; rearms = false }
       searching++;
       if
       :: atomic { tasks > 0 -> tasks--; children = (started == 0 -> WORKERS - 1 : 0); started++ }
          break
       :: tasks == 0
       fi;
       searching--;
       return_core();
       lent--;
       atomic { collect(); queue_pending() }
    od;

    stop_searching();
    do
    :: children > 0 -> atomic { children--; tasks++ } pool_offer_work()
    :: else -> break
    od
}

proctype collector()
{
    byte count;
    do
    :: atomic { nempty(requests) -> collect() }
    od
}

init
{
    byte i;
    atomic {
        read_variant();
        select(queued : 1 .. WORKERS);
        run collector();
        for (i : 1 .. WORKERS) { run core() }
    }
    timeout;
    assert(started == WORKERS)
}
