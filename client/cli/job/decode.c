#include "client/cli/job/decode.h"

#include "client/cli/command/parse.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <float.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>

/* In the order of DECODE_FORMATS. */
enum {
    AS_HEX,
    AS_INT,
    AS_UINT,
    AS_FLOAT,
    AS_TEXT,
};

const char *decode_format;
static int format;

int decode_check_format(void)
{
    return decode_format ? parse_choice("--as", decode_format, DECODE_FORMATS, &format) : 0;
}

union number {
    uint8_t one;
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    float single;
    double wide;
};

static void append_integer(GString *text, const union number *number, size_t size)
{
    uint64_t bits = size == 1   ? number->one
                    : size == 2 ? number->two
                    : size == 4 ? number->four
                                : number->eight;
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (format == AS_INT && bits & sign)
        g_string_append_printf(text, "-%" PRIu64, 2 * sign - bits);
    else
        g_string_append_printf(text, "%" PRIu64, bits);
}

/* With the digits that are always exact, or as many more as it takes to read back the same. */
static void append_float(GString *text, const union number *number, size_t size)
{
    bool is_single = size == sizeof(float);
    double value = is_single ? number->single : number->wide;
    char digits[32];
    for (int precision = is_single ? FLT_DIG : DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        g_snprintf(digits, sizeof digits, "%.*g", precision, value);
        if ((is_single ? strtof(digits, NULL) : strtod(digits, NULL)) == value)
            break;
    }
    g_string_append(text, digits);
}

/* NULL if the size is wrong. More than 8 bytes are several numbers. */
static char *as_numbers(const char *bytes, size_t size)
{
    size_t each = MIN(size, 8);
    bool fits = each == 4 || each == 8 || (format != AS_FLOAT && (each == 1 || each == 2));
    if (!fits || size % each)
        return NULL;
    GString *text = g_string_new(NULL);
    for (size_t offset = 0; offset < size; offset += each) {
        union number number = {.eight = 0};
        memcpy(&number, bytes + offset, each);
        g_string_append(text, offset ? " " : "");
        (format == AS_FLOAT ? append_float : append_integer)(text, &number, each);
    }
    return g_string_free(text, FALSE);
}

int decode_result(const phl_job_info *info, char **text)
{
    g_autofree char *hex = text_hex(info->result, info->result_size);
    if (format == AS_HEX || (format == AS_TEXT && !info->result_size))
        *text = g_steal_pointer(&hex);
    else if (format == AS_TEXT)
        *text = g_strndup(info->result, info->result_size);
    else
        *text = as_numbers(info->result, info->result_size);
    if (*text)
        return CODE_SUCCESS;
    return report(CODE_REFUSED, "the job is done, but its result of %zu bytes is no %s%s%s",
                  info->result_size, decode_format, info->result_size ? ": " : "", hex);
}
