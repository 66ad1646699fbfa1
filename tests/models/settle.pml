/*
 * From a worker that ends a job to the client's thread that waits for it:
 * daemon/server/session/channel.c and handles.c, and the library's wait.c, event.c and sleepers.c.
 * Two threads of one connection each wait for an outcome of their own, and both must return. The
 * socket may refuse a send at any time, and a sleep may time out once.
 */
#include "variant.pml"

#define BROKEN_NO_LOOK_AFTER_ARMING 1
#define BROKEN_ARMED_IS_BUFFERED 2
#define BROKEN_HANDLE_IS_BUFFERED 3
#define BROKEN_EVENT_IS_NOT_FLUSHED 4
#define BROKEN_WRITABLE_IS_FORGOTTEN 5
#define BROKEN_READER_DOES_NOT_KICK 6
#define BROKEN_READER_DOES_NOT_HAND_OVER 7
#define BROKEN_SLEEPER_IS_NOT_SIGNALED 8

#define THREADS 2
#define NOBODY THREADS

/* The outcome table */
bool handle[THREADS], armed[THREADS];

/* The channel. What its mutex guards changes in one step. A queue has a bit for each outcome. */
byte output, socket;
bool blocked;

/* The connection */
bool lock, polling, kicked;
byte reader = NOBODY;
bool queued[THREADS], on_condition[THREADS];

byte returned;

#define TAKE(lock) d_step { !lock -> lock = true }

inline flush()
{
    if
    :: !blocked && output > 0 ->
        if
        :: socket = socket | output; output = 0
        :: output == 3 -> socket = socket | 1; output = 2
        :: output == 3 -> socket = socket | 2; output = 1
        :: skip
        fi;
        blocked = output > 0 && variant != BROKEN_WRITABLE_IS_FORGOTTEN
    :: else
    fi
}

proctype event_loop()
{
    do
    :: atomic { blocked -> blocked = false; flush() }
    od
}

/* channel_settled(), and the flush that its report defers. */
proctype worker(byte me)
{
    bool wanted;
    STORE_THEN_LOAD(variant == BROKEN_HANDLE_IS_BUFFERED, handle[me] = true, wanted = armed[me]);
    if
    :: wanted ->
        output = output | 1 << me;
        if
        :: variant != BROKEN_EVENT_IS_NOT_FLUSHED -> atomic { flush() }
        :: else
        fi
    :: else
    fi
}

inline on_settled(thread)
{
    if
    :: socket & 1 << thread && queued[thread] ->
        queued[thread] = false;
        if
        :: thread == reader && polling -> kicked = variant != BROKEN_READER_DOES_NOT_KICK
        :: else ->
            on_condition[thread] = on_condition[thread] && variant == BROKEN_SLEEPER_IS_NOT_SIGNALED
        fi
    :: else
    fi
}

inline receive()
{
    d_step { on_settled(0); on_settled(1); socket = 0 }
}

inline sleep_on_socket()
{
    d_step { polling = true; lock = false }
    if
    :: d_step { socket > 0 || kicked -> readable = socket > 0 }
    :: d_step { may_expire -> may_expire = false; expired = true; readable = false }
    fi;
    TAKE(lock);
    d_step { polling = false; kicked = false }
    if
    :: readable -> receive()
    :: else
    fi
}

inline sleep_on_condition()
{
    d_step { on_condition[me] = true; lock = false }
    if
    :: !on_condition[me]
    :: d_step { may_expire -> may_expire = false; expired = true; on_condition[me] = false }
    fi;
    TAKE(lock)
}

inline events_sleep()
{
    d_step { queued[me] = true; expired = false; reader = (reader == NOBODY -> me : reader) }
    do
    :: !queued[me] || expired -> break
    :: else ->
        if
        :: reader == me -> sleep_on_socket()
        :: else -> sleep_on_condition()
        fi
    od;
    atomic {
        queued[me] = false;
        if
        :: reader == me && queued[1 - me] && variant != BROKEN_READER_DOES_NOT_HAND_OVER ->
            reader = 1 - me;
            on_condition[reader] = false
        :: reader == me && !(queued[1 - me] && variant != BROKEN_READER_DOES_NOT_HAND_OVER) ->
            reader = NOBODY
        :: else
        fi
    }
}

proctype waiter(byte me)
{
    bool done, readable, expired, may_expire;
    if
    :: may_expire = true
    :: skip
    fi;
    done = handle[me]; /* the last look of its spin */
    TAKE(lock);
    if
    :: done
    :: else ->
        STORE_THEN_LOAD(variant == BROKEN_ARMED_IS_BUFFERED, armed[me] = true,
                        done = handle[me] && variant != BROKEN_NO_LOOK_AFTER_ARMING)
    fi;
    do
    :: done -> break
    :: else -> events_sleep(); done = handle[me]
    od;
    lock = false;

    /* Any later call may read the socket, and with it the other thread's event. */
    if
    :: TAKE(lock); receive(); lock = false
    :: skip
    fi;
    returned++
}

init
{
    byte i;
    atomic {
        read_variant();
        run event_loop();
        for (i : 0 .. THREADS - 1) { run worker(i); run waiter(i) }
    }
    timeout;
    assert(returned == THREADS)
}
