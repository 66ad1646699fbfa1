/*
 * Parses operands and the arguments of options. Each function returns an exit code, and reports a
 * word that it refuses. `what` names the word in that message, as in "--timeout".
 */
#pragma once

#include <phalanstery/job.h>

/* Parses an id: up to 16 hex digits in either case, with or without 0x. */
int parse_id(const char *word, phl_id *id);

/*
 * Parses seconds such as 2.5, or a number with one of the units ms, s, m, h and d. Zero is
 * accepted.
 */
int parse_seconds(const char *what, const char *word, int64_t *nanoseconds);

/* Parses a decimal number from `least` to `most`. */
int parse_count(const char *what, const char *word, uint64_t least, uint64_t most, uint64_t *count);

/* Parses the argument of --node into the form that specs have. If the word is NULL, that is 0. */
int parse_node(const char *word, uint32_t *node_plus_one);

/*
 * Finds the index of the word in `choices`, which are written "low|normal|high". Ignores letter
 * case.
 */
int parse_choice(const char *what, const char *word, const char *choices, int *index);

/* Checks that the word can be the name of a value. */
int parse_name(const char *word);

/* Checks that a label or the like, unless it is NULL, is short enough. */
int parse_text(const char *what, const char *word);

/* These check every operand as an id or as a name, and can be a command's `check`. */
int parse_check_ids(char **words);
int parse_check_names(char **words);

/* Returns the id in a word that has passed parse_check_ids(). */
phl_id parse_checked_id(const char *word);
