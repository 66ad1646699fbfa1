/*
 * Records a crash of the host, or a kernel's call of exit(). The daemon learns from the shared
 * memory which thread it was. The monitor gets the stack from the file HOST_FD_CRASH.
 */
#pragma once

/* Installs the handlers. It is called before any code of the plugin runs. */
void crash_recorder_start(void);

/* Tells which of the mapped files is the plugin, by any address in that file. */
void crash_recorder_set_plugin(const void *address);

/* The host is about to exit in good order, so that exit() is not to be recorded. */
void crash_recorder_stop(void);
