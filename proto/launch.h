/*
 * How the library and the daemon start a launcher:
 *
 *     phalanstery-launcher plugin PATH            with the file open as LAUNCHER_FD_FILE
 *     phalanstery-launcher program PATH ARGUMENT...
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LAUNCHER_PROGRAM "phalanstery-launcher"

enum {
    LAUNCHER_FD_SOCKET = 3,
    LAUNCHER_FD_FILE,
    LAUNCHER_FD_END,
};

/*
 * Finds a program that was built or installed together with the file `own`. The folders `built` and
 * `installed` are relative to that file's, and may be "". If the program is in neither, this
 * returns false, and `path` is where it should be installed.
 */
static inline bool program_find(char path[PATH_MAX], const char *name, const char *own,
                                const char *installed, const char *built)
{
    const char *slash = strrchr(own, '/');
    int length = slash ? (int)(slash - own) : 0;
    const char *const folders[] = {built, installed};
    for (size_t i = 0; i < 2; i++)
        if (snprintf(path, PATH_MAX, "%.*s/%s%s%s", length, own, folders[i], *folders[i] ? "/" : "",
                     name) < PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
    return false;
}
