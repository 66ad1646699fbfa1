/*
 * A flow is what the schedulers share time among: the tasks of one session, or one user's detached
 * jobs. The latter flow also stands for that user. Flows are small numbers that are used again, so
 * a scheduler keeps a table of them, and a task that outlasts its flow does no harm.
 */
#pragma once

#include <stdint.h>

enum {
    FLOWS = 4096
};

/* When the numbers run out, a session shares its user's flow, and at last a user another's. */
uint16_t flow_new_user(void);
uint16_t flow_new(uint16_t user);
void flow_free(uint16_t flow);

uint16_t flow_user(uint16_t flow);

/* It changes each time that the number is given out. */
uint32_t flow_generation(uint16_t flow);
