/* A private daemon with the fixture loaded, and a connection to it over each transport. */
#pragma once

#include "tests/oracle/script.h"
#include "tests/system/daemon.h"

#include <phalanstery/client.h>

enum transport {
    TRANSPORT_RINGS,
    TRANSPORT_SOCKET,
    TRANSPORT_COUNT,
};

struct link {
    phl_connection *connection;
    phl_kernel kernels[KERNEL_COUNT];
};

struct rig {
    struct test_daemon daemon;
    struct link links[TRANSPORT_COUNT];
    struct board *board;
    int board_fd;
};

/* Both print the cause if they fail. A rig that failed to start needs no stopping. */
bool rig_start(struct rig *rig, const char *daemon_option, bool fenced);
bool rig_stop(struct rig *rig);

/* Kills the daemon if rig_disarm() does not follow in time, which ends any call that hangs. */
void rig_arm(const struct rig *rig);

/* Returns false if the time had run out. */
bool rig_disarm(void);
