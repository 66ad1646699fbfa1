/* Describes how a host ended, from its exit status and from the file of its crash record. */
#pragma once

#include "daemon/host/launcher/launch_spec.h"

/* The texts of a MonitorReport: see proto/host.proto. */
struct exit_report {
    char how[128];
    char detail[LIMIT_MESSAGE / 2];
    char backtrace[16 << 10];
};

/*
 * Whether the host did not exit in good order. `crash` is the file of its crash record, which tells
 * even where a wrapper hides the status.
 */
bool exit_is_abnormal(int status, int crash);

/* After a crash this runs phalanstery-backtrace, and waits for it. */
void exit_report_init(struct exit_report *report, const struct launch_spec *spec, int status,
                      int crash);
