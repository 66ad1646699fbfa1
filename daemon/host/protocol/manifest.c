#include "daemon/host/protocol/manifest.h"

#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/plugin/image.h"
#include "proto/frame.h"
#include "proto/host.pb-c.h"

#include <phalanstery/inspect.h>

/* Writing */

/* An array has a type of its own, which a client that knows no arrays cannot take for a number. */
static void describe_field(Phlwire__FieldInfo *info, const phl_field *field)
{
    info->name = wire_text(field->name);
    info->offset = field->offset;
    info->size = field->size;
    info->type = field_is_array(field) ? PHL_ARRAY : field->type;
    if (field_is_array(field)) {
        info->element_type = field_element_type(field);
        info->element_size = (uint32_t)field_element_size(field);
    }
}

static void describe_fields(struct message_arena *arena, Phlwire__KernelInfo *info,
                            const phl_kernel_def *def)
{
    info->has_fields = true;
    info->args_size = def->args_size;
    info->fields =
        message_arena_messages(arena, def->field_count, &phlwire__field_info__descriptor);
    for (size_t i = 0; info->fields && i < def->field_count; i++)
        describe_field(info->fields[info->n_fields++], &def->fields[i]);
}

static void describe_operands(struct message_arena *arena, Phlwire__KernelInfo *info,
                              const phl_kernel_def *def)
{
    info->has_operands = true;
    info->operands =
        message_arena_messages(arena, def->operand_count, &phlwire__operand_info__descriptor);
    for (size_t i = 0; info->operands && i < def->operand_count; i++) {
        Phlwire__OperandInfo *operand = info->operands[info->n_operands++];
        operand->name = wire_text(def->operands[i].name);
        operand->type = wire_text(def->operands[i].type);
        operand->right = operand_right(&def->operands[i]);
        operand->repeats = (def->operands[i].right & PHL_REPEATED) != 0;
    }
}

void manifest_describe_kernel(struct message_arena *arena, Phlwire__KernelInfo *info,
                              const phl_kernel_def *def)
{
    info->blocking = (def->flags & PHL_BLOCKING) != 0;
    info->name = wire_text(def->name);
    info->summary = wire_text(def->summary);
    if (def->fields)
        describe_fields(arena, info, def);
    if (def->operands)
        describe_operands(arena, info, def);
}

/* Returns false without memory. */
static bool describe_plugin(struct message_arena *arena, Phlwire__Manifest *manifest,
                            const phl_plugin_def *def)
{
    size_t count = def->kernel_count;
    size_t operand_count = 0;
    for (size_t i = 0; i < count; i++)
        operand_count += def->kernels[i].operands ? def->kernels[i].operand_count : 0;

    manifest->name = wire_text(def->name);
    manifest->n_kernels = manifest->n_flags = manifest->n_state_sizes = count;
    manifest->kernels = message_arena_messages(arena, count, &phlwire__kernel_info__descriptor);
    manifest->flags = message_arena_alloc(arena, count * sizeof *manifest->flags);
    manifest->state_sizes = message_arena_alloc(arena, count * sizeof *manifest->state_sizes);
    manifest->typed = message_arena_alloc(arena, operand_count * sizeof *manifest->typed);
    for (size_t i = 0; !arena->is_out_of_memory && i < count; i++) {
        const phl_kernel_def *kernel = &def->kernels[i];
        manifest_describe_kernel(arena, manifest->kernels[i], kernel);
        manifest->kernels[i]->args_size = kernel->args_size;
        manifest->flags[i] = kernel->flags;
        manifest->state_sizes[i] = kernel->state_size;
        for (size_t j = 0; kernel->operands && j < kernel->operand_count; j++)
            manifest->typed[manifest->n_typed++] = kernel->operands[j].type != NULL;
    }
    return !arena->is_out_of_memory;
}

struct error *manifest_write(const phl_plugin_def *def, ProtobufCBinaryData *packed)
{
    struct message_arena arena = {0};
    Phlwire__Manifest manifest = PHLWIRE__MANIFEST__INIT;
    struct error *error = NULL;
    if (!describe_plugin(&arena, &manifest, def))
        error = image_does_not_fit();
    else if ((packed->len = phlwire__manifest__get_packed_size(&manifest)) > MANIFEST_MAX)
        error = error_new(-E2BIG, "declares more than the limit of %d bytes", MANIFEST_MAX);
    else
        phlwire__manifest__pack(&manifest, packed->data = g_malloc(packed->len));
    message_arena_clear(&arena);
    return error;
}

/* Reading */

/* A text ends at its first zero byte. */
static const char *copy_text(struct descriptor *descriptor, ProtobufCBinaryData text)
{
    return text.len > 0 ? descriptor_keep(descriptor, g_strndup((char *)text.data, text.len)) : "";
}

/* An array that phl_field cannot express gets the type 0, which descriptor_check() refuses. */
static uint32_t read_field_type(const Phlwire__FieldInfo *field)
{
    if (field->type != PHL_ARRAY)
        return field->type;
    bool fits = field->element_type < FIELD_TYPE_RANGE && field->element_size > 0 &&
                field->element_size <= UINT32_MAX / FIELD_TYPE_RANGE;
    return fits ? PHL_ARRAY_OF_(field->element_type, field->element_size) : 0;
}

static const phl_field *read_fields(struct descriptor *descriptor, const Phlwire__KernelInfo *info)
{
    phl_field *fields = descriptor_keep(descriptor, g_new0(phl_field, info->n_fields + 1));
    for (size_t i = 0; i < info->n_fields; i++) {
        const Phlwire__FieldInfo *field = info->fields[i];
        fields[i] = (phl_field){copy_text(descriptor, field->name), field->offset, field->size,
                                read_field_type(field)};
    }
    return fields;
}

/* `first` is the index of the kernel's first operand among all of the manifest's. */
static const phl_operand *read_operands(struct descriptor *descriptor,
                                        const Phlwire__KernelInfo *info,
                                        const Phlwire__Manifest *manifest, size_t first)
{
    phl_operand *operands = descriptor_keep(descriptor, g_new0(phl_operand, info->n_operands + 1));
    for (size_t i = 0; i < info->n_operands; i++) {
        const Phlwire__OperandInfo *operand = info->operands[i];
        const char *type = manifest->typed[first + i] ? copy_text(descriptor, operand->type) : NULL;
        uint32_t right = operand->right | (operand->repeats ? PHL_REPEATED : 0);
        operands[i] = (phl_operand){copy_text(descriptor, operand->name), right, type};
    }
    return operands;
}

static bool counts_agree(const Phlwire__Manifest *manifest)
{
    size_t operand_count = 0;
    for (size_t i = 0; i < manifest->n_kernels; i++) {
        const Phlwire__KernelInfo *info = manifest->kernels[i];
        if ((info->n_fields > 0 && !info->has_fields) ||
            (info->n_operands > 0 && !info->has_operands))
            return false;
        operand_count += info->n_operands;
    }
    return manifest->n_flags == manifest->n_kernels &&
           manifest->n_state_sizes == manifest->n_kernels && manifest->n_typed == operand_count;
}

static void read_plugin(struct descriptor *descriptor, const Phlwire__Manifest *manifest)
{
    size_t count = manifest->n_kernels;
    phl_kernel_def *kernels = descriptor_keep(descriptor, g_new0(phl_kernel_def, count + 1));
    for (size_t i = 0, first_operand = 0; i < count; first_operand += kernels[i++].operand_count) {
        const Phlwire__KernelInfo *info = manifest->kernels[i];
        kernels[i] = (phl_kernel_def){
            .name = copy_text(descriptor, info->name),
            .summary = copy_text(descriptor, info->summary),
            .state_size = manifest->state_sizes[i],
            .args_size = info->args_size,
            .fields = info->has_fields ? read_fields(descriptor, info) : NULL,
            .field_count = info->n_fields,
            .operand_count = info->n_operands,
            .flags = manifest->flags[i],
        };
        if (info->has_operands)
            kernels[i].operands = read_operands(descriptor, info, manifest, first_operand);
    }
    descriptor->def = (phl_plugin_def){
        .name = copy_text(descriptor, manifest->name), .kernels = kernels, .kernel_count = count};
}

bool manifest_read(struct descriptor *descriptor, const void *bytes, size_t size)
{
    ProtobufCMessage *message;
    if (frame_decode(&phlwire__manifest__descriptor, bytes, size, &message) < 0)
        return false;
    const Phlwire__Manifest *manifest = (const Phlwire__Manifest *)message;
    bool is_valid = counts_agree(manifest);
    if (is_valid)
        read_plugin(descriptor, manifest);
    frame_message_free(message);
    return is_valid;
}
