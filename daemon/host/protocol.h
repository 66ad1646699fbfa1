/*
 * What the daemon and a host say to each other. A host is the daemon's own executable, so the two
 * always agree on this. A plugin may have damaged whatever the host can write, and the daemon
 * copies each such thing out before it checks it.
 *
 * Each worker has a lane, which one thread of the host serves on the worker's core. The two take
 * turns. The worker writes orders, one for each step, and passes the turn. The thread claims and
 * runs them one by one, and appends what their kernels do to the lane's calls. It passes the turn
 * back when a call needs an answer, and when no order is left.
 *
 * The socket is for what happens outside a step. Only the host begins an exchange there.
 */
#pragma once

#include "daemon/core/limits.h"

#include <phalanstery/job.h>

#include <stdalign.h>
#include <stdatomic.h>

#define HOST_PROGRAM "phalanstery-host" /* its argv[0] */

/* The descriptors that it starts with. */
enum {
    HOST_FD_SOCKET = 3,
    HOST_FD_MEMORY,
    HOST_FD_IMAGE,
    HOST_FD_STORE,
    HOST_FD_INTERRUPTIONS, /* one number: see outcomes_count_interruptions() */
    HOST_FD_END,
};

enum {
    LANE_BYTES = 4 << 20, /* of orders, and of calls */
    LANE_FIRST_CPU = 2,   /* and the one before it is any */
};

#define VIEW_NO_DATA UINT64_MAX

/* Far from what a stray write tends to leave, which must not pass for steps that never began. */
#define NONE_CLAIMED UINT32_C(0x3c96e100)

/* Where a buffer's data is. */
struct view {
    uint64_t offset; /* into the store */
    uint64_t size, rows, stride;
    uint32_t number;  /* the buffer's index plus one, or 0 when this is out of date */
    uint32_t watched; /* the daemon must hear if the kernel asks for the data */
};

/* A guest is what the host keeps of a job between steps. Its address is the daemon's receipt. */
struct order {
    uint32_t size;
    uint32_t kernel;
    phl_id job;
    uint64_t guest; /* 0 for the first step, whose arguments follow the views */
    uint64_t interruptions;
    uint32_t args_size;
    uint32_t buffer_count;
    uint32_t view_count;
    uint8_t canceled; /* as of that count of interruptions */
    uint8_t cleans_up;
    struct view views[];
};

/* Most are named after a function of the kernel API, and take its numbers in its order. */
enum call_kind {
    CALL_STEPPED = 1, /* the guest or 0; the step, above 32 bits of its length in nanoseconds */
    CALL_TOUCH,
    CALL_RESULT,
    CALL_FAIL,
    CALL_AWAIT,
    CALL_AWAIT_BUFFER,
    CALL_JOIN,
    CALL_PROGRESS,

    CALL_PAUSE, /* this one and those below are answered */
    CALL_CANCELED,
    CALL_LOG,
    CALL_VIEW,
    CALL_RESIZE,
    CALL_RELEASE,
    CALL_TAKE,
    CALL_CREATE,
    CALL_SPAWN,
    CALL_DEPENDENCY,
    CALL_PEEK,
    CALL_PEEK_RESULT,
    CALL_PEEK_MESSAGE,
    CALL_CANCEL,
    CALL_DROP,
    CALL_PROMISE_NEW,
    CALL_TIMER_NEW,
    CALL_WORKER_COUNT,
};

struct lane_call {
    uint32_t kind;
    uint32_t size; /* of the bytes that follow, without their padding */
    uint64_t first, second;
};

static inline size_t lane_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* The bytes of a spawn begin with this. Accesses, outcomes, arguments and two texts follow. */
struct spawn {
    uint64_t kernel;
    uint64_t access_count, after_count, args_size;
    uint64_t label_size, executor_size; /* with their terminators, or 0 for none */
    int64_t timeout;
    int32_t priority;
    uint32_t flags;
    uint32_t node_plus_one, reserved;
};

struct answer {
    int64_t result;
    uint64_t handle;
    phl_id promise;
    struct view view; /* of the buffer that the call was about */
    char bytes[LIMIT_MESSAGE];
};

struct lane {
    alignas(4096) _Atomic uint32_t turn; /* see turn.h */
    _Atomic uint32_t wanted;             /* where its thread should run, or 0 for no thread */
    uint32_t order_count;
    _Atomic uint32_t claimed; /* from NONE_CLAIMED; the worker raises it to take back the rest */
    _Atomic uint32_t calls_end;
    uint32_t kernel;
    phl_id job; /* whose kernel the thread is in, or 0 */
    alignas(64) struct answer answer;
    alignas(64) unsigned char orders[LANE_BYTES];
    alignas(64) unsigned char calls[LANE_BYTES];
};

struct host_memory {
    _Atomic uint32_t summons; /* a futex that rises when a lane is wanted, or `leave` is set */
    _Atomic uint32_t leave;
    _Atomic uint32_t culprit; /* the first lane whose kernel crashed or called exit(), plus one */
    uint32_t lane_count;
    struct lane lanes[];
};

/* One message on the socket. Those about promises are answered with an int32_t. */
struct note {
    enum {
        NOTE_READY = 1, /* the first lane's calls hold a manifest of `size` bytes */
        NOTE_UNFIT,     /* the plugin did not load, as `code` and `bytes` say */
        NOTE_PROMISE_CANCELED,
        NOTE_PROMISE_DONE,
        NOTE_PROMISE_FAIL,
    } kind;
    int32_t code;
    phl_id promise;
    uint64_t size;
    char bytes[LIMIT_MESSAGE];
};
