/* What /proc says of a client. */
#pragma once

#include <stdint.h>

/* NULL if it cannot be seen from here. The caller frees it. */
char *process_name(uint32_t pid);

/* "process 4242 (name)", or less if less is known. The caller frees it. */
char *process_title(uint32_t pid);

/* 0 if that cannot be told. */
unsigned process_threads(uint32_t pid);
