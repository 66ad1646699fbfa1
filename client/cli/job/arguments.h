/* Makes a job's arguments from words of the command line. The functions return an exit code. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>

/* Fills `bytes` from FIELD=VALUE words, which end in NULL. A field that is left out is zero. */
int arguments_from_fields(const phl_kernel_info *kernel, char **words, GByteArray *bytes);

/* Appends the bytes that pairs of hex digits stand for. */
int arguments_from_hex(const char *digits, GByteArray *bytes);
