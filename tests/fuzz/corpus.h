/*
 * The inputs in tests/fuzz/corpus/TARGET.txt. Each is a paragraph of words, and '#' begins a
 * comment. A word is a byte in hex, the name of a request for its number, or 'text without blanks.
 * The words between { and } get their length in front, as one byte.
 */
#pragma once

#include <glib.h>

/* An array of GByteArray. Exits with a message if the file is wrong. */
GPtrArray *corpus_read(const char *target);
