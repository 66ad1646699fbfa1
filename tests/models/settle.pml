/*
 * From a worker that ends a job to the client's thread that waits for it: daemon/server/channel.c
 * and handles.c, client/lib/wait.c and event.c. Two threads of one connection each wait for an
 * outcome of their own, and both must return. The socket may refuse a send at any time.
 */
#include "variant.pml"

#define BROKEN_NO_LOOK_AFTER_ARMING 1
#define BROKEN_ARMED_IS_BUFFERED 2
#define BROKEN_HANDLE_IS_BUFFERED 3
#define BROKEN_EVENT_IS_NOT_FLUSHED 4
#define BROKEN_WRITABLE_IS_FORGOTTEN 5
#define BROKEN_READER_DOES_NOT_KICK 6
#define BROKEN_SLEEPER_DOES_NOT_BROADCAST 7

#define THREADS 2

/* The outcome table */
bool handle[THREADS], armed[THREADS];

/* The channel. What its mutex guards changes in one step. Events are alike, so queues are counts. */
byte output, socket;
bool blocked;

/* The connection */
bool lock, sleeping, kicked;
bool on_condition[THREADS];

byte returned;

#define TAKE(lock) d_step { !lock -> lock = true }

inline flush()
{
    if
    :: !blocked && output > 0 ->
        if
        :: socket = socket + output; output = 0
        :: output > 1 -> socket++; output--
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
        output++;
        if
        :: variant != BROKEN_EVENT_IS_NOT_FLUSHED -> atomic { flush() }
        :: else
        fi
    :: else
    fi
}

inline receive()
{
    atomic {
        kicked = kicked || (socket > 0 && sleeping && variant != BROKEN_READER_DOES_NOT_KICK);
        socket = 0
    }
}

inline events_sleep()
{
    if
    :: !sleeping ->
        d_step { sleeping = true; lock = false }
        d_step { socket > 0 || kicked -> readable = socket > 0 }
        TAKE(lock);
        d_step { sleeping = false; kicked = false }
        if
        :: readable -> receive()
        :: else
        fi;
        if
        :: variant != BROKEN_SLEEPER_DOES_NOT_BROADCAST -> on_condition[1 - me] = false
        :: else
        fi
    :: else ->
        d_step { on_condition[me] = true; lock = false }
        !on_condition[me];
        TAKE(lock)
    fi
}

proctype waiter(byte me)
{
    bool done, readable;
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
