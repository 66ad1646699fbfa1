/* The process that a fenced plugin runs in. */
#pragma once

/* Loads the plugin and serves the daemon, through the descriptors that protocol.h lists. */
_Noreturn void host_main(void);
