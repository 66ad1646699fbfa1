/* Reads what /proc says about a client's process. */
#pragma once

#include <stdint.h>

/* Returns the program's name, which the caller frees, or NULL if the process is not visible. */
char *process_name(uint32_t pid);

/* "process 4242 (name)", or less if less is known. The caller frees it. */
char *process_title(uint32_t pid);

/* Returns the number of its threads, or 0 if the process is not visible. */
unsigned process_threads(uint32_t pid);
