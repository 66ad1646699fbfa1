/*
 * A client of the stage that speaks the wire protocol itself, and checks all that it hears. With
 * $PHL_FUZZ_TRACE set, it prints the conversation.
 */
#pragma once

#include "proto/frame.h"
#include "proto/phalanstery.pb-c.h"
#include "proto/ring.h"
#include "tests/fuzz/input.h"

enum role {
    ROLE_KERNEL,
    ROLE_VALUE,
    ROLE_OUTCOME,
    ROLE_BUFFER,
    ROLE_FILE,
    ROLES,
};

enum {
    REMEMBERED = 8
};

struct recent {
    uint64_t items[REMEMBERED];
    size_t count;
};

struct peer {
    int socket;
    struct frame_reader reader;
    struct session_memory *shared; /* NULL without rings */
    uint64_t tail;
    uint64_t serial, answered;
    int code;   /* of the last reply */
    bool ended; /* the daemon has ended the session */
    uint64_t last_handle;
    struct recent handles[ROLES];
};

/* Says hello and finds the plugin's kernels: typed is the handle 1, play 2 and plain 63. */
void peer_init(struct peer *peer, bool rings);

/* Its two halves, for a peer that loads a plugin in between. False if a kernel is missing. */
void peer_greet(struct peer *peer, bool rings);
bool peer_find_kernels(struct peer *peer);

/* Loads the plugin's file, to be kept. Returns the code of the reply. */
int peer_load_plugin(struct peer *peer, uint32_t flags);

/* Hangs up. */
void peer_deinit(struct peer *peer);

/* Adds two values, an alias, a partition and an external outcome. */
void peer_furnish(struct peer *peer);

/* Lets the daemon serve the bytes, and reads its events. `fd` goes along unless it is -1. */
void peer_send(struct peer *peer, const void *bytes, size_t size, int fd);
void peer_request(struct peer *peer, const Phlwire__Request *request, int fd);

/* Numbers the request and requires an answer, or the end of the session. Returns its code. */
int peer_call(struct peer *peer, Phlwire__Request *request, int fd);

#define PEER_CALL(peer, BODY, member, message)                                                     \
    peer_call(peer,                                                                                \
              &(Phlwire__Request){PROTOBUF_C_MESSAGE_INIT(&phlwire__request__descriptor),          \
                                  .body_case = PHLWIRE__REQUEST__BODY_##BODY,                      \
                                  .member = (message)},                                            \
              -1)

/* Writes at the ring's tail and moves it. False if the bytes would wrap or do not fit. */
bool peer_append(struct peer *peer, const void *bytes, size_t size);

/* Mostly what a correct client would name there, and sometimes anything. */
uint64_t peer_new_handle(struct peer *peer, enum role role, struct input *input);
uint64_t peer_old_handle(struct peer *peer, enum role role, struct input *input);

/* An id that some peer has been told in this input. */
uint64_t peer_known_id(struct input *input);
void peer_forget_ids(void);

/* A descriptor of the plugin's file, which the caller closes. */
int peer_open_plugin(void);
