/* A command line that is being typed in bash, and the quoting of what is to follow it. */
#pragma once

#include <stdbool.h>

struct shell_line {
    char **words;    /* without their quotes; the last is the one being typed, and may be empty */
    char open_quote; /* in which the line ends, or 0 */
};

/* False if it cannot be understood. Otherwise the caller frees `words`. */
bool shell_line_parse(const char *text, struct shell_line *line);

/* Prints a line that replaces `typed`, which is the end of the raw text, and adds `rest` to it. */
void shell_line_print_completion(const struct shell_line *line, const char *typed,
                                 const char *rest);
