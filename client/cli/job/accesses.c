#include "client/cli/job/accesses.h"

#include "client/cli/command/parse.h"
#include "client/cli/info/names.h"
#include "client/cli/output/report.h"
#include "proto/operands.h"

#include <errno.h>
#include <string.h>

static struct named_access *at(const GArray *accesses, size_t index)
{
    return &g_array_index(accesses, struct named_access, index);
}

static void clear(void *access)
{
    g_free(((struct named_access *)access)->type);
}

GArray *accesses_new(void)
{
    GArray *accesses = g_array_new(FALSE, FALSE, sizeof(struct named_access));
    g_array_set_clear_func(accesses, clear);
    return accesses;
}

int accesses_add(GArray *accesses, const char *name, uint32_t right)
{
    for (size_t i = 0; i < accesses->len; i++)
        if ((right != PHL_READ || at(accesses, i)->right != PHL_READ) &&
            strcmp(at(accesses, i)->name, name) == 0)
            return report(CODE_USAGE, "a job that writes '%s' cannot name it twice", name);
    g_array_append_vals(accesses, &(struct named_access){.name = name, .right = right}, 1);
    return parse_name(name);
}

static int refuse_operands(const phl_kernel_info *kernel)
{
    g_autoptr(GString) form = g_string_new(kernel->operand_count ? "" : " no values");
    for (size_t i = 0; i < kernel->operand_count; i++) {
        const phl_operand_info *operand = kernel->operands[i];
        g_autofree char *name = g_ascii_strup(operand->name, -1);
        g_string_append_printf(form, operand->repeated ? " [--%s %s]..." : " --%s %s",
                               name_of_right(operand->right), name);
    }
    return report(CODE_USAGE, "%s takes%s%s", kernel->name, form->str,
                  kernel->operand_count > 1 ? ", in that order" : "");
}

static size_t find_repeated_plus_one(const phl_kernel_info *kernel)
{
    for (size_t i = 0; i < kernel->operand_count; i++)
        if (kernel->operands[i]->repeated)
            return i + 1;
    return 0;
}

int accesses_match(GArray *accesses, const phl_kernel_info *kernel)
{
    if (!kernel->operands)
        return CODE_SUCCESS;
    size_t repeated_plus_one = find_repeated_plus_one(kernel);
    if (!operands_fit(kernel->operand_count, repeated_plus_one, accesses->len))
        return refuse_operands(kernel);
    for (size_t i = 0; i < accesses->len; i++) {
        const phl_operand_info *operand = kernel->operands[operand_of_access(
            kernel->operand_count, repeated_plus_one, accesses->len, i)];
        if (at(accesses, i)->right != operand->right)
            return refuse_operands(kernel);
        if (*operand->type)
            at(accesses, i)->type = g_strdup(operand->type);
    }
    return CODE_SUCCESS;
}

static int check_type(const struct named_access *access, phl_connection *connection)
{
    phl_value_info *info;
    int error = phl_value_info_get(connection, access->name, &info);
    if (error)
        return report_call(error);
    int code = CODE_SUCCESS;
    if (strcmp(info->type, access->type) != 0)
        code = report(CODE_USAGE, "the kernel needs '%s' to have the type '%s', and not '%s'",
                      access->name, access->type, info->type);
    phl_value_info_free(info);
    return code;
}

int accesses_open(GArray *accesses, phl_connection *connection)
{
    int code = CODE_SUCCESS;
    for (size_t i = 0; !code && i < accesses->len; i++) {
        struct named_access *access = at(accesses, i);
        int error = phl_value_open(connection, access->name, &access->value, NULL);
        if (error && (error != -ENOENT || access->right == PHL_READ))
            code = report_call(error);
        else if (!error && access->type)
            code = check_type(access, connection);
    }
    return code;
}

bool accesses_write_existing(const GArray *accesses)
{
    for (size_t i = 0; i < accesses->len; i++)
        if (at(accesses, i)->value.bits && at(accesses, i)->right != PHL_READ)
            return true;
    return false;
}

int accesses_create_missing(GArray *accesses, phl_connection *connection, GArray *list)
{
    for (size_t i = 0; i < accesses->len; i++) {
        struct named_access *access = at(accesses, i);
        phl_value_spec spec = {.size = sizeof spec, .name = access->name, .type = access->type};
        int made = access->value.bits ? 0 : phl_value_create(connection, &spec, &access->value);
        if (made < 0)
            return report_call(made);
        access->made = made;
        phl_access use = phl_use(access->value, access->right);
        g_array_append_val(list, use);
    }
    return CODE_SUCCESS;
}

void accesses_undo(const GArray *accesses, phl_connection *connection)
{
    for (size_t i = 0; i < accesses->len; i++)
        if (at(accesses, i)->made)
            (void)phl_value_unlink(connection, at(accesses, i)->name);
}
