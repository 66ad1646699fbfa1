/* A command line that is being typed in bash, and the quoting of what is to follow it. */
#pragma once

#include <stdbool.h>

struct line {
    char **words;    /* without their quotes; the last is the one being typed, and may be empty */
    char open_quote; /* in which the line ends, or 0 */
};

/* False if it cannot be understood. Otherwise the caller frees `words`. */
bool line_parse(const char *text, struct line *line);

/* Prints a line that replaces `typed`, which is the end of the raw text, and adds `rest` to it. */
void line_print_completion(const struct line *line, const char *typed, const char *rest);
