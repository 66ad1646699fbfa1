#include "tests/fuzz/corpus.h"

#include "proto/phalanstery.pb-c.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct paragraph {
    GByteArray *bytes;
    GSList *lengths; /* where the length of each open brace goes */
};

static bool add_byte(struct paragraph *paragraph, unsigned byte)
{
    g_byte_array_append(paragraph->bytes, &(uint8_t){byte}, 1);
    return byte <= UINT8_MAX;
}

static bool close_brace(struct paragraph *paragraph)
{
    if (!paragraph->lengths)
        return false;
    unsigned at = GPOINTER_TO_UINT(paragraph->lengths->data);
    unsigned length = paragraph->bytes->len - at - 1;
    paragraph->lengths = g_slist_delete_link(paragraph->lengths, paragraph->lengths);
    paragraph->bytes->data[at] = length;
    return length <= INT8_MAX;
}

static bool add_word(struct paragraph *paragraph, const char *word)
{
    if (word[0] == '\0')
        return true;
    if (word[0] == '\'')
        return g_byte_array_append(paragraph->bytes, (const void *)(word + 1), strlen(word + 1));
    if (g_str_equal(word, "}"))
        return close_brace(paragraph);
    if (g_str_equal(word, "{")) {
        paragraph->lengths =
            g_slist_prepend(paragraph->lengths, GUINT_TO_POINTER(paragraph->bytes->len));
        return add_byte(paragraph, 0);
    }
    const ProtobufCFieldDescriptor *request =
        protobuf_c_message_descriptor_get_field_by_name(&phlwire__request__descriptor, word);
    if (request)
        return add_byte(paragraph, request->id);
    guint64 byte;
    return strlen(word) == 2 && g_ascii_string_to_unsigned(word, 16, 0, UINT8_MAX, &byte, NULL) &&
           add_byte(paragraph, byte);
}

static void refuse(const char *path, const char *what, const char *word)
{
    fprintf(stderr, "%s: %s%s\n", path, what, word);
    exit(EXIT_FAILURE);
}

static GByteArray *read_paragraph(const char *path, const char *text)
{
    struct paragraph paragraph = {.bytes = g_byte_array_new()};
    g_auto(GStrv) words = g_regex_split_simple("#.*|\\s", text, 0, 0);
    for (char **word = words; *word; word++)
        if (!add_word(&paragraph, *word))
            refuse(path, "cannot read the word ", *word);
    if (paragraph.lengths)
        refuse(path, "a brace stays open in:\n", text);
    return paragraph.bytes;
}

GPtrArray *corpus_read(const char *target)
{
    const char *root = getenv("PHL_TEST_SRCDIR");
    g_autofree char *path =
        g_strdup_printf("%s/tests/fuzz/corpus/%s.txt", root ? root : "..", target);
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        refuse(path, error->message, "");
    GPtrArray *inputs = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", 0);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        GByteArray *input = read_paragraph(path, *paragraph);
        if (input->len > 0)
            g_ptr_array_add(inputs, input);
        else
            g_byte_array_unref(input);
    }
    if (inputs->len == 0)
        refuse(path, "there is no input in it", "");
    return inputs;
}
