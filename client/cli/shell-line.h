/* Splits a command line that is being typed in bash, and quotes the completions for it. */
#pragma once

#include <stdbool.h>

struct shell_line {
    char **words;    /* without their quotes; the last is the one being typed, and may be empty */
    char open_quote; /* in which the line ends, or 0 */
};

/*
 * Splits the text into words. Returns false if it cannot. Otherwise the caller frees `words` with
 * g_strfreev().
 */
bool shell_line_parse(const char *text, struct shell_line *line);

/* Prints a line that replaces `typed`, which is the end of the raw text, and adds `rest` to it. */
void shell_line_print_completion(const struct shell_line *line, const char *typed,
                                 const char *rest);
