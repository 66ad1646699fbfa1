/* What the core asks of the process around it, as a host provides it. */
#pragma once

#include <stdbool.h>

/*
 * Makes the user, the owners and the event loop of `self`. False without memory or descriptors.
 */
bool services_init(void);
