/*
 * The daemon inside the fuzzer's process, on its one thread. Nothing happens unless one of these
 * functions makes it, so the input decides how requests, admission and steps interleave.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts the daemon the first time. */
void stage_begin(void);

/* After every client has hung up: drops what outlives sessions, and requires that all is gone. */
void stage_end(void);

/* Lowers one of the limits until the next session begins, so that little room is left. */
void stage_squeeze(unsigned which, uint8_t room);

void stage_revoke_credit(void);

/* Whether a value that credit had paid for found no room for the guard that the stage adds to it.
 */
bool stage_lacked_room_for_a_guard(void);

/* The client's end of a new session. */
int stage_connect(void);

struct event_base *stage_loop(void);

uint64_t stage_unfinished_jobs(void);

/* Those that are kept, whatever their names. */
void stage_unload_plugins(void);

/* Where the daemon has nothing to do but wait for a host, `wait` is called in place of sleeping. */
void stage_wait_with(void (*wait)(void));

/* Runs the event loop until it has nothing to do. */
void stage_serve(void);

/* What a worker does: admit one batch from the rings, stop polling them, and run a ready job. */
bool stage_poll(void);
void stage_rest(void);
bool stage_step(bool newest);

/* Admits and runs until nothing is left that can go on. */
void stage_settle(void);
