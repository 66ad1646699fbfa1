/* kernels: what can be submitted, and with which fields and values. */
#include "client/cli/command/command.h"
#include "client/cli/info/names.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"
#include "client/cli/plugin/session-plugins.h"

#include <phalanstery/inspect.h>

#include <glib.h>
#include <string.h>

static json_t *field_json(const phl_field_info *field)
{
    bool is_array = field->type == PHL_ARRAY;
    /* clang-format off */
    return json_pack("{so ss so so ss? so}",
                     "name", output_text(field->name),
                     "type", name_of_field_type(field->type),
                     "offset", output_number(field->offset),
                     "size", output_number(field->size),
                     "element_type", is_array ? name_of_field_type(field->element_type) : NULL,
                     "element_count", is_array ? output_number(field->element_count) : json_null());
    /* clang-format on */
}

static json_t *fields_json(const phl_kernel_info *kernel)
{
    json_t *fields = kernel->fields ? json_array() : json_null();
    for (size_t i = 0; kernel->fields && i < kernel->field_count; i++)
        json_array_append_new(fields, field_json(kernel->fields[i]));
    return fields;
}

static json_t *operands_json(const phl_kernel_info *kernel)
{
    json_t *operands = kernel->operands ? json_array() : json_null();
    for (size_t i = 0; kernel->operands && i < kernel->operand_count; i++) {
        const phl_operand_info *operand = kernel->operands[i];
        /* clang-format off */
        json_array_append_new(operands, json_pack("{so ss so sb}",
                                                  "name", output_text(operand->name),
                                                  "right", name_of_right(operand->right),
                                                  "type", output_text(operand->type),
                                                  "repeated", operand->repeated != 0));
        /* clang-format on */
    }
    return operands;
}

static json_t *kernel_json(const phl_kernel_info *kernel)
{
    /* clang-format off */
    return json_pack("{so so sb so so so}",
                     "name", output_text(kernel->name),
                     "summary", output_text(kernel->summary),
                     "blocking", kernel->blocking != 0,
                     "fields", fields_json(kernel),
                     "args_size", kernel->fields ? output_number(kernel->args_size) : json_null(),
                     "operands", operands_json(kernel));
    /* clang-format on */
}

static void append_type(GString *text, uint32_t type, uint64_t size)
{
    g_string_append(text, name_of_field_type(type));
    if (type == PHL_TEXT)
        g_string_append_printf(text, "[%" PRIu64 "]", size - 1);
    else if (type != PHL_BOOL)
        g_string_append_printf(text, "%" PRIu64, size * 8);
}

static char *describe_fields(const phl_kernel_info *kernel)
{
    GString *text = g_string_new(kernel->field_count ? "" : "-");
    for (size_t i = 0; i < kernel->field_count; i++) {
        const phl_field_info *field = kernel->fields[i];
        g_string_append_printf(text, "%s%s=", i ? " " : "", field->name);
        if (field->type == PHL_ARRAY) {
            append_type(text, field->element_type, field->element_size);
            g_string_append_printf(text, "[%" PRIu64 "]", field->element_count);
        } else {
            append_type(text, field->type, field->size);
        }
    }
    return g_string_free(text, FALSE);
}

static char *describe_operands(const phl_kernel_info *kernel)
{
    GString *text = g_string_new(!kernel->operands ? "any" : kernel->operand_count ? "" : "-");
    for (size_t i = 0; kernel->operands && i < kernel->operand_count; i++) {
        const phl_operand_info *operand = kernel->operands[i];
        g_string_append_printf(text, "%s%s %s%s", i ? ", " : "", name_of_right(operand->right),
                               operand->name, operand->repeated ? "..." : "");
        if (*operand->type)
            g_string_append_printf(text, " (%s)", operand->type);
    }
    return g_string_free(text, FALSE);
}

static char *describe_summary(const phl_kernel_info *kernel)
{
    if (!kernel->blocking)
        return g_strdup(output_cell(kernel->summary));
    return g_strchomp(g_strconcat("(blocking) ", kernel->summary, NULL));
}

struct described {
    json_t *json;
    char *cells[4]; /* the name comes first */
};

static void clear_described(void *element)
{
    struct described *kernel = element;
    json_decref(kernel->json);
    for (size_t i = 0; i < G_N_ELEMENTS(kernel->cells); i++)
        g_free(kernel->cells[i]);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*((const struct described *)left)->cells,
                  *((const struct described *)right)->cells);
}

struct search {
    const char *pattern; /* or NULL */
    GArray *found;       /* of struct described */
};

static int describe_if_wanted(const phl_kernel_info *kernel, void *context)
{
    struct search *search = context;
    g_autofree char *plugin = g_strndup(kernel->name, strcspn(kernel->name, "."));
    if (!text_matches(search->pattern, kernel->name) && !text_matches(search->pattern, plugin))
        return 0;
    struct described described = {kernel_json(kernel),
                                  {g_strdup(kernel->name), describe_fields(kernel),
                                   describe_operands(kernel), describe_summary(kernel)}};
    g_array_append_val(search->found, described);
    return 0;
}

static int print_kernels(const GArray *found)
{
    if (common.json) {
        for (size_t i = 0; i < found->len; i++)
            output_array_add(i, json_incref(g_array_index(found, struct described, i).json));
        output_array_finish(found->len);
        return CODE_SUCCESS;
    }
    struct libscols_table *table =
        output_table_new((const char *[]){"KERNEL", "FIELDS", "VALUES", "SUMMARY", NULL});
    for (size_t i = 0; i < found->len; i++)
        output_table_add(table, (const char **)g_array_index(found, struct described, i).cells);
    return output_table_finish(table);
}

static int list_kernels(phl_connection *connection, char **operands)
{
    int code = session_plugins_load(connection, false);
    if (code)
        return code;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct described));
    g_array_set_clear_func(found, clear_described);
    int error =
        phl_kernels_list(connection, describe_if_wanted, &(struct search){*operands, found});
    if (error)
        return report_call(error);
    if (*operands && !found->len)
        return report(CODE_NOT_FOUND, "no kernel or plugin matches '%s'", *operands);
    g_array_sort(found, compare_names);
    return print_kernels(found);
}

static int check_kernels(char **operands)
{
    (void)operands;
    return session_plugins_check();
}

const struct command kernels_command = {
    .name = "kernels",
    .summary = "List the kernels, with their fields and values",
    .details = "KERNEL picks some by their name or their plugin's, with * and ? as wildcards.\n"
               "text[N] is text of up to N bytes, and int32[N] an array, given as 1,2,3.\n"
               "NAME... stands for any number of values.\n"
               "A blocking kernel runs on threads of its own.\n\n"
               "Examples:\n"
               "  phalanstery kernels\n"
               "  phalanstery kernels --plugin ./kernels.so demo\n",
    .flags = (const struct flag[]){SESSION_PLUGIN_FLAGS, {0}},
    .operands = "[KERNEL]",
    .check = check_kernels,
    .run_connected = list_kernels,
};
