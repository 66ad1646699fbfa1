#include "client/cli/info/value-json.h"

#include "client/cli/info/job-json.h"
#include "client/cli/output/output.h"

#include <errno.h>

const char *value_state(const phl_value_info *info)
{
    if (info->flags & PHL_VALUE_BUSY)
        return "busy";
    if (info->error)
        return info->error->code == -ECANCELED ? "canceled" : "error";
    return info->flags & PHL_VALUE_CONSTRUCTED ? "good" : "unconstructed";
}

bool value_has_size(const phl_value_info *info)
{
    return info->flags & PHL_VALUE_CONSTRUCTED && !(info->flags & PHL_VALUE_BUSY);
}

json_t *value_json(const phl_value_info *info)
{
    /* clang-format off */
    return json_pack("{so ss so so so so so so}",
                     "name", output_text(info->name),
                     "state", value_state(info),
                     "size", value_has_size(info) ? output_number(info->size) : json_null(),
                     "type", output_text(info->type),
                     "version", output_number(info->version),
                     "parts", output_number(info->part_count),
                     "node", output_index(info->node),
                     "error", job_json_error(info->error));
    /* clang-format on */
}
