/*
 * A flow is what the schedulers share time among: the tasks of one session, or one user's detached
 * jobs. The flow of a user's detached jobs also identifies that user.
 *
 * Flows are small numbers that are used again, so a scheduler can keep a table of them, and a task
 * that outlasts its flow does no harm. Any thread may call these.
 */
#pragma once

#include <stdint.h>

enum {
    FLOWS = 4096
};

/* Returns a flow for a new user. When the numbers run out, users share flows. */
uint16_t flow_new_user(void);

/*
 * Returns a flow for a session of that user. When the numbers run low, it shares the user's flow.
 */
uint16_t flow_new(uint16_t user);
void flow_free(uint16_t flow);

/* The flow that identifies this flow's user. */
uint16_t flow_user(uint16_t flow);

/* A count that changes each time that the flow's number is given out anew. */
uint32_t flow_generation(uint16_t flow);
