/* The hidden command behind bash's completion. */
#pragma once

/*
 * Takes the line up to the cursor, and the end of it that bash will replace. Prints "words",
 * "stems" (after which no space is wanted), "files" or "programs", and then a line for each word.
 */
void complete(const char *text, const char *typed);
