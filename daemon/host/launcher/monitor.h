/*
 * A monitor is the parent of one host. It kills that when the daemon asks or has gone, reaps it,
 * and reports how it ended. As a subreaper it inherits whatever the host's kernels have started.
 */
#pragma once

#include "daemon/host/launcher/recipe.h"

struct monitor_fds {
    int monitor; /* its own socket */
    int socket;  /* the host's */
};

/* Forks one. The caller keeps the descriptors. */
void monitor_start(const struct recipe *recipe, struct monitor_fds fds);

/* Tells the daemon that there will be no host. */
void monitor_refuse(int socket, const struct error *error);
