/* Implements struct services for a host: what the runtime needs from the process around it. */
#pragma once

#include <stdbool.h>

/* Sets up the user and the event loop of `this_host`. False without memory or descriptors. */
bool services_init(void);
