/*
 * daemon/runtime/sched/pool/deque.h: a worker that pushes, pops and takes in any order, and two
 * thieves. Every job must come out exactly once, and a pop may fail only if the worker's jobs have
 * all been claimed.
 *
 * The worker's stores wait in a store buffer, first in first out, until it makes a sequentially
 * consistent store or a compare-and-swap. Thieves make no plain stores.
 */
#include "variant.pml"

#define BROKEN_POP_STORE_IS_BUFFERED 1
#define BROKEN_POP_TAKES_LAST_JOB_UNASKED 2
#define BROKEN_BOTTOM_OVERTAKES_SLOT 3
#define BROKEN_THIEF_READS_SLOT_LATE 4
#define BROKEN_PUSH_IGNORES_THIEVES 5

#define SIZE 2
#ifndef JOBS
#define JOBS 4
#endif
#define THIEVES 2
#define BOTTOM SIZE /* the address of `bottom`; those below it are the slots */

byte top;
byte memory[SIZE + 1];
byte workers_view[SIZE + 1]; /* a thread sees its own stores at once */
chan buffer = [3] of { byte, byte };
byte pushed;
byte taken[JOBS + 1];

inline store(address, value)
{
    atomic { buffer!address, value; workers_view[address] = value }
}

inline hand_out(job)
{
    d_step { assert(job > 0 && taken[job] == 0); taken[job] = 1; job = 0 }
}

#define SEEN(is_worker, address) (is_worker -> workers_view[address] : memory[address])

inline take(is_worker)
{
    t = top;
    do
    :: atomic {
           if
           :: t < SEEN(is_worker, BOTTOM)
           :: else -> t = 0; break
           fi
       }
       job = SEEN(is_worker, t % SIZE);
       atomic {
           !is_worker || len(buffer) == 0;
           if
           :: top == t -> top++; break
           :: else -> t = top; job = 0
           fi
       }
    od;
    if
    :: job > 0 && variant == BROKEN_THIEF_READS_SLOT_LATE ->
        job = SEEN(is_worker, t % SIZE);
        hand_out(job)
    :: job > 0 && variant != BROKEN_THIEF_READS_SLOT_LATE -> hand_out(job)
    :: else
    fi;
    t = 0
}

inline push()
{
    b = workers_view[BOTTOM];
    if
    :: b - top >= SIZE + (variant == BROKEN_PUSH_IGNORES_THIEVES)
    :: else ->
        pushed++;
        if
        :: variant == BROKEN_BOTTOM_OVERTAKES_SLOT -> store(BOTTOM, b + 1); store(b % SIZE, pushed)
        :: else -> store(b % SIZE, pushed); store(BOTTOM, b + 1)
        fi
    fi
}

inline pop()
{
    if
    :: workers_view[BOTTOM] - top <= 0
    :: else ->
        b = workers_view[BOTTOM] - 1;
        store(BOTTOM, b);
        len(buffer) == 0 || variant == BROKEN_POP_STORE_IS_BUFFERED;
        t = top;
        job = workers_view[b % SIZE];
        if
        :: t < b -> hand_out(job)
        :: else ->
            if
            :: t > b
            :: t == b && variant == BROKEN_POP_TAKES_LAST_JOB_UNASKED -> top = t + 1; hand_out(job)
            :: t == b && variant != BROKEN_POP_TAKES_LAST_JOB_UNASKED ->
                atomic {
                    len(buffer) == 0;
                    if
                    :: top == t -> top++; hand_out(job)
                    :: else
                    fi
                }
            fi;
            store(BOTTOM, b + 1);
            assert(top == b + 1)
        fi
    fi
}

proctype worker()
{
    byte b, t, job;
    do
    :: if
       :: pushed < JOBS -> push()
       :: pop()
       :: take(true)
       fi;
       d_step { b = 0; t = 0; job = 0 }
    :: pushed == JOBS && workers_view[BOTTOM] - top <= 0 -> break
    od
}

proctype thief()
{
    byte t, job;
end:
    do
    :: atomic { top < memory[BOTTOM] -> skip } take(false)
    od
}

proctype write_back()
{
    byte address, value;
end:
    do
    :: d_step { buffer?address, value; memory[address] = value; address = 0; value = 0 }
    od
}

init
{
    byte i;
    atomic {
        read_variant();
        run write_back();
        run worker();
        for (i : 1 .. THIEVES) { run thief() }
    }
    timeout;
    for (i : 1 .. JOBS) { assert(taken[i] == 1) }
}
