#include "client/cli/job/arguments.h"

#include "client/cli/output/report.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

/* Two's complement makes this right for signed numbers too. */
static void put_integer(void *place, uint64_t size, uint64_t number)
{
    union {
        uint8_t one;
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } narrow = {.eight = number};
    if (size == 1)
        narrow.one = (uint8_t)number;
    else if (size == 2)
        narrow.two = (uint16_t)number;
    else if (size == 4)
        narrow.four = (uint32_t)number;
    memcpy(place, &narrow, MIN(size, sizeof narrow));
}

static int set_integer(const phl_field_info *field, const char *text, void *place)
{
    bool is_signed = field->type == PHL_INT;
    uint64_t most = UINT64_MAX >> (64 - 8 * field->size + is_signed);
    uint64_t deepest = is_signed ? most + 1 : 0;

    bool negative = *text == '-';
    const char *digits = text + (negative || *text == '+');
    bool hex = g_ascii_strncasecmp(digits, "0x", 2) == 0;
    uint64_t magnitude;
    if (!g_ascii_string_to_unsigned(hex ? digits + 2 : digits, hex ? 16 : 10, 0,
                                    negative ? deepest : most, &magnitude, NULL))
        return report(CODE_USAGE,
                      "%s takes a whole number from %s%" PRIu64 " to %" PRIu64 ", and not '%s'",
                      field->name, is_signed ? "-" : "", deepest, most, text);
    put_integer(place, field->size, negative ? -magnitude : magnitude);
    return CODE_SUCCESS;
}

static int set_float(const phl_field_info *field, const char *text, void *place)
{
    char *end;
    bool is_single = field->size == sizeof(float);
    errno = 0;
    double wide = is_single ? strtof(text, &end) : strtod(text, &end); /* LC_NUMERIC is "C" */
    if (end == text || *end || g_ascii_isspace(*text))
        return report(CODE_USAGE, "%s takes a number, and not '%s'", field->name, text);
    if (errno == ERANGE && (isinf(wide) || wide == 0))
        return report(CODE_USAGE, "%s is a float of %" PRIu64 " bytes, for which %s is too %s",
                      field->name, field->size, text, wide == 0 ? "small" : "large");
    float single = (float)wide;
    memcpy(place, is_single ? (void *)&single : &wide, is_single ? sizeof single : sizeof wide);
    return CODE_SUCCESS;
}

static int set_bool(const phl_field_info *field, const char *text, unsigned char *place)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(words[i], text) == 0) {
            *place = i % 2;
            return CODE_SUCCESS;
        }
    }
    return report(CODE_USAGE, "%s takes true or false, and not '%s'", field->name, text);
}

static int set_text(const phl_field_info *field, const char *text, void *place)
{
    if (g_strlcpy(place, text, field->size) < field->size)
        return CODE_SUCCESS;
    return report(CODE_USAGE, "%s takes up to %" PRIu64 " bytes, and got %zu", field->name,
                  field->size - 1, strlen(text));
}

static int set_single(const phl_field_info *field, const char *text, void *place)
{
    switch (field->type) {
    case PHL_INT:
    case PHL_UINT:
        return set_integer(field, text, place);
    case PHL_FLOAT:
        return set_float(field, text, place);
    case PHL_BOOL:
        return set_bool(field, text, place);
    case PHL_TEXT:
        return set_text(field, text, place);
    default:
        return report(CODE_REFUSED, "%s has a type that is newer than this program", field->name);
    }
}

/* The elements are separated by commas, which spaces may follow. */
static int set_array(const phl_field_info *field, const char *text, uint8_t *place)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    size_t count = g_strv_length(words);
    if (count > field->element_count)
        return report(CODE_USAGE, "%s takes up to %" PRIu64 " element%s, and got %zu", field->name,
                      field->element_count, field->element_count == 1 ? "" : "s", count);
    int code = CODE_SUCCESS;
    for (size_t i = 0; !code && i < count; i++) {
        g_autofree char *name = g_strdup_printf("%s[%zu]", field->name, i);
        phl_field_info element = {
            .name = name, .size = field->element_size, .type = field->element_type};
        code = set_single(&element, g_strchug(words[i]), place + i * element.size);
    }
    return code;
}

static int refuse_field(const phl_kernel_info *kernel, const char *name)
{
    if (!kernel->fields || !kernel->field_count)
        return report(CODE_USAGE, "%s declares no fields, and got '%s'; --args passes raw bytes",
                      kernel->name, name);
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < kernel->field_count; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", kernel->fields[i]->name);
    return report(CODE_USAGE, "%s has no field '%s'; it has %s", kernel->name, name, known->str);
}

static int take_word(const phl_kernel_info *kernel, const char *word, bool *given, uint8_t *bytes)
{
    const char *equals = strchr(word, '=');
    if (!equals)
        return report(CODE_USAGE, "'%s' is not of the form FIELD=VALUE", word);
    g_autofree char *name = g_strndup(word, (size_t)(equals - word));
    for (size_t i = 0; i < kernel->field_count; i++) {
        const phl_field_info *field = kernel->fields[i];
        if (strcmp(field->name, name) != 0)
            continue;
        if (given[i])
            return report(CODE_USAGE, "the field %s is given twice", name);
        given[i] = true;
        if (field->type == PHL_ARRAY)
            return set_array(field, equals + 1, bytes + field->offset);
        return set_single(field, equals + 1, bytes + field->offset);
    }
    return refuse_field(kernel, name);
}

int arguments_from_fields(const phl_kernel_info *kernel, char **words, GByteArray *bytes)
{
    if (!kernel->fields)
        return *words ? refuse_field(kernel, *words) : CODE_SUCCESS;
    if (kernel->args_size)
        memset(g_byte_array_set_size(bytes, (guint)kernel->args_size)->data, 0, kernel->args_size);
    bool *given = g_new0(bool, kernel->field_count);
    int code = CODE_SUCCESS;
    for (; !code && *words; words++)
        code = take_word(kernel, *words, given, bytes->data);
    g_free(given);
    return code;
}

int arguments_from_hex(const char *digits, GByteArray *bytes)
{
    for (; *digits; digits += 2) {
        if (!g_ascii_isxdigit(digits[0]) || !g_ascii_isxdigit(digits[1]))
            return report(CODE_USAGE, "--args takes two hex digits for each byte, and not '%.2s'",
                          digits);
        uint8_t byte =
            (uint8_t)(g_ascii_xdigit_value(digits[0]) * 16 + g_ascii_xdigit_value(digits[1]));
        g_byte_array_append(bytes, &byte, 1);
    }
    return CODE_SUCCESS;
}
