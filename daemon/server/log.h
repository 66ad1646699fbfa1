#pragma once

/* Writes one line to standard error, with control characters and invalid UTF-8 escaped. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The description of a negative errno. Unlike strerror(), safe on any thread. */
const char *error_text(int error);
