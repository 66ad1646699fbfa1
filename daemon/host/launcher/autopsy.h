/* Saying how a host ended, from its status and from the file in which it may have noted a crash. */
#pragma once

#include "daemon/host/launcher/recipe.h"

/* As in a MonitorReport. */
struct autopsy {
    char how[128];
    char detail[LIMIT_MESSAGE / 2];
    char backtrace[16 << 10];
};

/* False if it left in good order. A wrapper may hide the status. */
bool autopsy_is_accident(int status, int crash);

void autopsy_perform(struct autopsy *found, const struct recipe *recipe, int status, int crash);
