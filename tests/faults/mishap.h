/* The points at which a victim stops or kills itself. */
#pragma once

#include "tests/faults/client.h"

/* Returns if the victim is continued. It must not be after half a frame or noise. */
void mishap_meet(struct client *client, struct seat *seat, enum fault fault);
