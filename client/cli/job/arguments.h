/* A job's arguments, made from words of the command line. Both functions return an exit code. */
#pragma once

#include <phalanstery/inspect.h>

#include <glib.h>

/* From FIELD=VALUE words, which end in NULL. Whatever they leave out is zero. */
int arguments_from_fields(const phl_kernel_info *kernel, char **words, GByteArray *bytes);

int arguments_from_hex(const char *digits, GByteArray *bytes);
