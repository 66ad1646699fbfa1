/* A job's result as text, in the format that --as names. Both functions return an exit code. */
#pragma once

#include <phalanstery/inspect.h>

#define DECODE_FORMATS "hex|int|uint|float|text"
#define DECODE_FORMAT_FLAG                                                                         \
    {                                                                                              \
        "as", DECODE_FORMATS, "how to print the result; hex by default", &decode_format            \
    }

extern const char *decode_format;

int decode_check_format(void);

/* The caller frees *text. */
int decode_result(const phl_job_info *info, char **text);
