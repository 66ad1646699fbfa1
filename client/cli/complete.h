/* The hidden command behind bash's completion. */
#pragma once

/*
 * Prints the completions. `text` is the line up to the cursor, and `typed` is the end of it that
 * bash will replace. The first line of output is "words", "stems" (after which no space is wanted),
 * "files" or "programs". Each further line is a candidate.
 */
void complete(const char *text, const char *typed);
