#include "client/cli/shell-line.h"

#include "client/cli/output/text.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

/* Stands for the cursor, so that there is a last word even if nothing of it has been typed. */
#define CURSOR "\x01"

bool shell_line_parse(const char *text, struct shell_line *line)
{
    static const char *const closers[] = {"", "'", "\""};
    for (size_t i = 0; i < G_N_ELEMENTS(closers); i++) {
        g_autofree char *closed = g_strconcat(text, CURSOR, closers[i], NULL);
        int count;
        if (!g_shell_parse_argv(closed, &count, &line->words, NULL))
            continue;
        char *last = line->words[count - 1];
        if (count < 2 || !g_str_has_suffix(last, CURSOR)) {
            g_strfreev(line->words);
            return false;
        }
        last[strlen(last) - 1] = '\0';
        line->open_quote = *closers[i];
        return true;
    }
    return false;
}

static bool needs_backslash(char character)
{
    return !g_ascii_isalnum(character) && !strchr("%+,-./=_", character);
}

/* Returns how many bytes it has quoted. What a quote cannot hold goes between two quotes. */
static size_t append_quoted(GString *text, const char *rest, char open_quote)
{
    const char quote[] = {open_quote, '\0'};
    size_t length = strnlen(rest, (size_t)(g_utf8_next_char(rest) - rest));
    g_autofree char *character = g_strndup(rest, length);
    g_autofree char *safe = text_safe(character);
    if (strcmp(character, safe) != 0) {
        g_string_append_printf(text, "%s$'\\x%02x'%s", quote, (unsigned char)*rest, quote);
        return 1;
    }
    bool is_special = open_quote == '\''  ? *rest == '\''
                      : open_quote == '"' ? strchr("\"$`\\!", *rest) != NULL
                                          : length == 1 && needs_backslash(*rest);
    if (is_special)
        g_string_append_printf(text, "%s\\%c%s", quote, *rest, quote);
    else
        g_string_append(text, character);
    return length;
}

void shell_line_print_completion(const struct shell_line *line, const char *typed, const char *rest)
{
    g_autoptr(GString) text = g_string_new(typed);
    size_t backslashes = 0;
    while (backslashes < text->len && text->str[text->len - 1 - backslashes] == '\\')
        backslashes++;
    if (!line->open_quote) /* an odd one is left over from the common start of two escapes */
        g_string_truncate(text, text->len - backslashes % 2);
    while (*rest)
        rest += append_quoted(text, rest, line->open_quote);
    /* Readline closes the quote, unless the text ends in that character. */
    if (line->open_quote && text->len && text->str[text->len - 1] == line->open_quote)
        g_string_append_c(text, line->open_quote);
    puts(text->str);
}
