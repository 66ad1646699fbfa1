/*
 * A monitor is a fork of the launcher, and the parent of one host. It kills the host when the
 * daemon asks or has gone, reaps it, and reports how it ended. As a subreaper it inherits the
 * processes that kernels have started, and kills them unless the host exited in good order.
 */
#pragma once

#include "daemon/host/launcher/launch_spec.h"

struct monitor_fds {
    int monitor; /* the monitor's socket to the daemon */
    int socket;  /* the host's socket to the daemon */
};

/* Forks a monitor, or tells the daemon why it cannot. The caller keeps the descriptors. */
void monitor_start(const struct launch_spec *spec, struct monitor_fds fds);

/* Tells the daemon that there will be no host. */
void monitor_refuse(int socket, const struct error *error);
