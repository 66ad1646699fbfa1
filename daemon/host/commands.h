/*
 * Reading the daemon's commands: on the main thread, and on any that finds one in the inbox first.
 */
#pragma once

/* Runs the event loop until the daemon tells the host to leave. */
void commands_serve(void);
