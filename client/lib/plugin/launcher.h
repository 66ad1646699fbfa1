/* Starts the launcher, the process that starts a plugin's hosts. See proto/launch.h. */
#pragma once

/*
 * Returns a socket to the new launcher, which the caller closes, or a negative errno. `operands`
 * ends in NULL. The caller keeps `file`, which may be -1.
 */
int launcher_start(const char *mode, const char *const *operands, int file);
