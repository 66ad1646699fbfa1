/* Noting a crash or a call of exit(): the thread for the daemon, and the stack for the monitor. */
#pragma once

/* Before any code of the plugin runs. */
void accident_watch(void);

/* `address` is in the plugin's file. */
void accident_set_plugin(const void *address);

/* The host is about to exit in good order. */
void accident_stop_watching(void);
