/* Formats a job's result as --as says. The functions return an exit code. */
#pragma once

#include <phalanstery/inspect.h>

#define DECODE_FORMATS "hex|int|uint|float|text"
#define DECODE_FORMAT_FLAG                                                                         \
    {                                                                                              \
        "as", DECODE_FORMATS, "how to print the result; hex by default", &decode_format            \
    }

extern const char *decode_format;

/* Parses the argument of --as. Call it before decode_result(). */
int decode_check_format(void);

/* Stores the result as text, which the caller frees. Fails if its size does not suit the format. */
int decode_result(const phl_job_info *info, char **text);
