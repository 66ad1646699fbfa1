/* Formats text for people to read. The caller frees each string that is returned with g_free(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Escapes any bytes into one line that is safe to show on a terminal. Control characters, those
 * that reorder text, invalid UTF-8 and whatever the locale cannot print become \xNN. A second pass
 * changes nothing.
 */
char *text_safe(const char *bytes);

/* Prints one line on standard output, formatted as by printf() and escaped by text_safe(). */
__attribute__((format(printf, 1, 2))) void text_print_line(const char *format, ...);

/*
 * Prints bytes escaped by text_safe(), except for tabs and newlines. It ends the last line if that
 * has no newline.
 */
void text_print_lines(const char *bytes, size_t size);

/* Returns how many columns the bytes take once they are escaped. */
size_t text_width(const char *bytes);

/* Escapes the bytes, and cuts the result to `columns`. */
char *text_fit(const char *bytes, size_t columns);

/* Whether the pattern is NULL, is the text, or matches it as a shell's pattern would. */
bool text_matches(const char *pattern, const char *text);

char *text_count(uint64_t count);

/* "250 ns", "1.25 ms", "12.5 s", "3 min 20 s", "2 h 5 min", "3 d 4 h" */
char *text_duration(uint64_t nanoseconds);

/* "12 B", "1.5 MiB" */
char *text_size(uint64_t bytes);

/* Local time, as "2026-03-01 12:34:56.789". The argument counts from 1970. */
char *text_time(uint64_t nanoseconds);

/* The user's name, or else the number. */
char *text_user(uint32_t uid);

/* Two digits for each byte. */
char *text_hex(const void *bytes, uint64_t size);
