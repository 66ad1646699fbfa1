#include "daemon/runtime/plugin/descriptor.h"

#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/loop/loop.h"
#include "daemon/runtime/plugin/image.h"
#include "proto/sized.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

static const char name_characters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                      "0123456789_-";

static bool is_plugin_name(const char *name)
{
    size_t length = name ? strlen(name) : 0;
    return length > 0 && length == strspn(name, name_characters) && strcmp(name, "builtin") != 0 &&
           strcmp(name, "std") != 0;
}

static bool is_valid_field(const phl_field *field, size_t args_size)
{
    if (!field->name || field->size == 0 || field->size > args_size ||
        field->offset > args_size - field->size)
        return false;
    size_t size = field_element_size(field);
    if (field->size % size != 0)
        return false;
    switch (field_element_type(field)) {
    case PHL_INT:
    case PHL_UINT:
        return size <= sizeof(uint64_t) && (size & (size - 1)) == 0;
    case PHL_FLOAT:
        return size == sizeof(float) || size == sizeof(double);
    case PHL_BOOL:
        return size == 1;
    default:
        return field->type == PHL_TEXT; /* and so no array of texts */
    }
}

static struct error *check_operands(const phl_kernel_def *def)
{
    const phl_operand *repeated = NULL;
    for (size_t i = 0; def->operands && i < def->operand_count; i++) {
        const phl_operand *operand = &def->operands[i];
        uint32_t right = operand_right(operand);
        if (!operand->name || right < PHL_READ || right > PHL_OVERWRITE)
            return error_new(-EINVAL, "gives operand %zu of %s no name or no right", i, def->name);
        if (!(operand->right & PHL_REPEATED))
            continue;
        if (repeated)
            return error_new(-EINVAL,
                             "repeats the operands %s and %s of %s, and only one may repeat",
                             repeated->name, operand->name, def->name);
        repeated = operand;
    }
    return NULL;
}

static struct error *check_kernel(const char *plugin, const phl_kernel_def *def)
{
    if (!def->name || !*def->name)
        return error_new(-EINVAL, "has a kernel without a name");
    if (strlen(plugin) + 1 + strlen(def->name) > PHL_NAME_MAX)
        return error_new(-ENAMETOOLONG, "has a kernel whose full name is over %d bytes",
                         PHL_NAME_MAX);
    if (def->flags & ~(uint64_t)(PHL_BLOCKING | PHL_CHILD_ONLY))
        return error_new(-EINVAL, "gives %s flags that this daemon does not know", def->name);
    if (def->state_size > LIMIT_STATE)
        return error_new(-E2BIG, "gives %s a state of %zu bytes, and the limit is %d", def->name,
                         def->state_size, LIMIT_STATE);
    if ((def->state_alignment & (def->state_alignment - 1)) || def->state_alignment > LIMIT_STATE)
        return error_new(-EINVAL,
                         "aligns the state of %s to %zu bytes, which is no power of two up to %d",
                         def->name, def->state_alignment, LIMIT_STATE);
    for (size_t i = 0; def->fields && i < def->field_count; i++)
        if (!is_valid_field(&def->fields[i], def->args_size))
            return error_new(-EINVAL, "gives field %zu of %s a type that does not fit it", i,
                             def->name);
    return check_operands(def);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct error *descriptor_check(const phl_plugin_def *def)
{
    if (!is_plugin_name(def->name))
        return error_new(
            -EINVAL,
            "needs a name of letters, digits, '_' and '-' other than \"builtin\" and \"std\"");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < def->kernel_count; i++) {
        struct error *error = check_kernel(def->name, &def->kernels[i]);
        if (error)
            return error;
        g_ptr_array_add(names, (char *)def->kernels[i].name);
    }
    g_ptr_array_sort(names, compare_names);
    for (guint i = 1; i < names->len; i++)
        if (compare_names(&names->pdata[i - 1], &names->pdata[i]) == 0)
            return error_new(-EINVAL, "has two kernels named %s", (char *)names->pdata[i]);
    return NULL;
}

void *descriptor_keep(struct descriptor *descriptor, void *block)
{
    if (!descriptor->blocks)
        descriptor->blocks = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(descriptor->blocks, block);
    return block;
}

void descriptor_deinit(struct descriptor *descriptor)
{
    g_clear_pointer(&descriptor->blocks, g_ptr_array_unref);
}

/* Copies a plugin's array, whose items are `size` bytes apart, into this version's layout. */
static void *copy_array(struct descriptor *descriptor, const struct sized_type *type,
                        const void *items, size_t size, size_t count, struct error **error)
{
    char *copy = descriptor_keep(descriptor, g_try_malloc0_n(MAX(count, 1), type->size));
    if (!copy)
        return error_set(error, image_does_not_fit());
    for (size_t i = 0; i < count; i++) {
        int code = sized_copy(type, copy + i * type->size, (const char *)items + i * size, size);
        if (code)
            return error_set(error,
                             error_new(-EPROTO, "has a %s that %s", type->name, sized_why(code)));
    }
    return copy;
}

static struct error *copy_kernels(struct descriptor *descriptor)
{
    phl_plugin_def *def = &descriptor->def;
    struct error *error = NULL;
    phl_kernel_def *kernels = copy_array(descriptor, SIZED_TYPE(phl_kernel_def), def->kernels,
                                         def->kernel_size, def->kernel_count, &error);
    def->kernels = kernels;
    for (size_t i = 0; !error && i < def->kernel_count; i++) {
        phl_kernel_def *kernel = &kernels[i];
        if (!kernel->step)
            return error_new(-EINVAL, "has a kernel without a function");
        kernel->state_size = loop_state_size(kernel->state_size);
        if (def->flags & PHL_SINGLE_THREADED)
            kernel->flags &= ~(uint64_t)PHL_BLOCKING; /* there is no other thread to block on */
        if (kernel->fields)
            kernel->fields = copy_array(descriptor, SIZED_TYPE(phl_field), kernel->fields,
                                        def->field_size, kernel->field_count, &error);
        if (!error && kernel->operands)
            kernel->operands = copy_array(descriptor, SIZED_TYPE(phl_operand), kernel->operands,
                                          def->operand_size, kernel->operand_count, &error);
    }
    return error;
}

struct error *descriptor_take(const phl_plugin_def *def, struct descriptor *copy)
{
    if (def->abi != PHL_PLUGIN_ABI)
        return error_new(-EPROTO, "was built for plugin ABI version %u, and this daemon has %d",
                         def->abi, PHL_PLUGIN_ABI);
    int code = sized_copy(SIZED_TYPE(phl_plugin_def), &copy->def, def, def->size);
    if (code)
        return error_new(-EPROTO, "has a phl_plugin_def that %s", sized_why(code));
    if (copy->def.api_size > sizeof(struct phl_api))
        return error_new(-EPROTO, "was built for a later revision of the plugin ABI");
    if (copy->def.flags & ~(uint64_t)PHL_SINGLE_THREADED)
        return error_new(-EINVAL, "has flags that this daemon does not know");
    struct error *error = copy_kernels(copy);
    return error ? error : descriptor_check(&copy->def);
}

struct error *descriptor_find(void *library, struct descriptor *found)
{
    const phl_plugin_def *def = dlsym(library, "phl_plugin");
    if (!def)
        return error_new(-ENOEXEC, "is not a plugin: it has no PHL_PLUGIN descriptor");
    return descriptor_take(def, found);
}

struct error *descriptor_run_init(const phl_plugin_def *def)
{
    int code = def->init ? def->init() : 0;
    return code ? error_from_errno(code, "failed in its init hook") : NULL;
}
