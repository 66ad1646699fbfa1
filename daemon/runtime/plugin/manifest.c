#include "daemon/runtime/plugin/manifest.h"

/* GVariant types. Text is an array of bytes, since it need not be UTF-8. */
#define FIELD "(ayttu)"
#define OPERAND "(ayubay)"
#define KERNEL "(ayaytttba" FIELD "ba" OPERAND ")"
#define PLUGIN "(aya" KERNEL ")"

static GVariant *pack_kernel(const phl_kernel_def *def)
{
    GVariantBuilder fields = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" FIELD));
    GVariantBuilder operands = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" OPERAND));
    for (size_t i = 0; def->fields && i < def->field_count; i++) {
        const phl_field *field = &def->fields[i];
        g_variant_builder_add(&fields, "(^ayttu)", field->name, (guint64)field->offset,
                              (guint64)field->size, field->type);
    }
    for (size_t i = 0; def->operands && i < def->operand_count; i++) {
        const phl_operand *operand = &def->operands[i];
        g_variant_builder_add(&operands, "(^ayub^ay)", operand->name, operand->right,
                              operand->type != NULL, operand->type ? operand->type : "");
    }
    return g_variant_new("(^ay^aytttba" FIELD "ba" OPERAND ")", def->name,
                         def->summary ? def->summary : "", (guint64)def->state_size,
                         (guint64)def->args_size, (guint64)def->flags, def->fields != NULL, &fields,
                         def->operands != NULL, &operands);
}

size_t manifest_write(const phl_plugin_def *def, void *bytes, size_t capacity)
{
    GVariantBuilder kernels = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" KERNEL));
    for (size_t i = 0; i < def->kernel_count; i++)
        g_variant_builder_add_value(&kernels, pack_kernel(&def->kernels[i]));
    g_autoptr(GVariant) plugin =
        g_variant_ref_sink(g_variant_new("(^aya" KERNEL ")", def->name, &kernels));
    if (g_variant_get_size(plugin) <= capacity)
        g_variant_store(plugin, bytes);
    return g_variant_get_size(plugin);
}

static phl_field *unpack_fields(struct descriptor *descriptor, GVariant *list, size_t *count)
{
    *count = g_variant_n_children(list);
    phl_field *fields = descriptor_keep(descriptor, g_new0(phl_field, *count + 1));
    for (size_t i = 0; i < *count; i++) {
        char *name;
        guint64 offset;
        guint64 size;
        guint32 type;
        g_variant_get_child(list, i, "(^ayttu)", &name, &offset, &size, &type);
        fields[i] = (phl_field){descriptor_keep(descriptor, name), offset, size, type};
    }
    return fields;
}

static phl_operand *unpack_operands(struct descriptor *descriptor, GVariant *list, size_t *count)
{
    *count = g_variant_n_children(list);
    phl_operand *operands = descriptor_keep(descriptor, g_new0(phl_operand, *count + 1));
    for (size_t i = 0; i < *count; i++) {
        char *name;
        char *type;
        guint32 right;
        gboolean typed;
        g_variant_get_child(list, i, "(^ayub^ay)", &name, &right, &typed, &type);
        descriptor_keep(descriptor, type);
        operands[i] = (phl_operand){descriptor_keep(descriptor, name), right, typed ? type : NULL};
    }
    return operands;
}

static void unpack_kernel(struct descriptor *descriptor, GVariant *kernel, phl_kernel_def *def)
{
    char *name;
    char *summary;
    guint64 state_size;
    guint64 args_size;
    guint64 flags;
    gboolean has_fields;
    gboolean has_operands;
    g_autoptr(GVariant) fields = NULL;
    g_autoptr(GVariant) operands = NULL;
    g_variant_get(kernel, "(^ay^aytttb@a" FIELD "b@a" OPERAND ")", &name, &summary, &state_size,
                  &args_size, &flags, &has_fields, &fields, &has_operands, &operands);
    def->name = descriptor_keep(descriptor, name);
    def->summary = descriptor_keep(descriptor, summary);
    def->state_size = state_size;
    def->args_size = args_size;
    def->flags = flags;
    if (has_fields)
        def->fields = unpack_fields(descriptor, fields, &def->field_count);
    if (has_operands)
        def->operands = unpack_operands(descriptor, operands, &def->operand_count);
}

bool manifest_read(struct descriptor *descriptor, const void *bytes, size_t size)
{
    g_autoptr(GBytes) copy = g_bytes_new(bytes, size);
    g_autoptr(GVariant) plugin =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(PLUGIN), copy, FALSE));
    /* In any other form, a few bytes can stand for any number of kernels. */
    if (!g_variant_is_normal_form(plugin))
        return false;
    g_autoptr(GVariant) list = NULL;
    char *name;
    g_variant_get(plugin, "(^ay@a" KERNEL ")", &name, &list);
    size_t count = g_variant_n_children(list);
    phl_kernel_def *kernels = descriptor_keep(descriptor, g_new0(phl_kernel_def, count + 1));
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GVariant) kernel = g_variant_get_child_value(list, i);
        unpack_kernel(descriptor, kernel, &kernels[i]);
    }
    descriptor->def = (phl_plugin_def){
        .name = descriptor_keep(descriptor, name), .kernels = kernels, .kernel_count = count};
    return true;
}
