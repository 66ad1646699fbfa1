/* Text for people to read. The caller frees each result with g_free(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Any bytes as one line that a terminal shows as it is. Control characters, those that reorder
 * text, invalid UTF-8 and whatever the locale cannot print become \xNN. A second pass changes
 * nothing.
 */
char *text_safe(const char *bytes);

/* printf() through text_safe(), and then a newline, on standard output. */
__attribute__((format(printf, 1, 2))) void text_print_line(const char *format, ...);

/* The same for any bytes, but that tabs and newlines stay. A last line gets its newline. */
void text_print_lines(const char *bytes, size_t size);

/* The columns that text_safe() of the bytes takes, and as much of it as fits in `columns`. */
size_t text_width(const char *bytes);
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
