/* Starting the process that starts a plugin's hosts: see proto/launch.h. */
#pragma once

/* Returns its socket, or fails. `operands` end in NULL. The caller keeps `file`, which may be -1.
 */
int launcher_start(const char *mode, const char *const *operands, int file);
