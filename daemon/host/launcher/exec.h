/* Starting a host's process. */
#pragma once

#include "daemon/host/launcher/recipe.h"

#include <sys/types.h>

/* It dies with the caller, which keeps the descriptors. Returns -1 and sets errno if it fails. */
pid_t exec_host(const struct recipe *recipe, int socket, const int pipe[2], int crash);
