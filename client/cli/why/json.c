#include "client/cli/why/json.h"

#include "client/cli/info/job-json.h"
#include "client/cli/info/names.h"
#include "client/cli/output/output.h"

static const char *const via_names[] = {
    [VIA_DEPENDENCY] = "dependency", [VIA_MEMBER] = "member", [VIA_VALUE] = "value",
    [VIA_CHILD] = "child",           [VIA_PARENT] = "parent", [VIA_PUBLISH] = "publish",
    [VIA_PROCESS] = "process",       [VIA_FINISH] = "finish", [VIA_UNKNOWN] = "unknown",
};

static json_t *links_json(const GArray *links, const daemon_state *daemon)
{
    json_t *array = json_array();
    for (size_t i = 0, unseen = 0; i < links->len; unseen = i + 1, i = link_after(links, i)) {
        struct link link = link_at(links, i);
        const struct queue_name *name = link.queue ? lookup_get(daemon->names, link.queue) : NULL;
        /* clang-format off */
        json_array_append_new(array, json_pack("{ss? so so so so}",
            "via", via_names[link.via],
            "value", name ? output_text(name->value) : json_null(),
            "part", name && name->part >= 0 ? json_integer(name->part) : json_null(),
            "skipped", output_number(i - unseen),
            "outcome", link.info ? job_json(link.info) : json_null()));
        /* clang-format on */
    }
    return array;
}

void explanation_print_json(const explanation *found, const daemon_state *daemon)
{
    const phl_job_info *subject = link_at(found->chain, 0).info;
    bool deadlock = found->cycle->len > 0;
    json_t *roots = json_array();
    for (guint i = 0; i < found->roots->len && i < ROOTS_SHOWN; i++)
        json_array_append_new(roots, job_json(found->roots->pdata[i]));
    /* clang-format off */
    output_document(json_pack("{so ss so so so so so}",
        "id", output_id(subject->id),
        "verdict", deadlock                      ? "deadlock"
                   : subject->phase == PHL_ENDED ? name_of_state(subject->state)
                                                 : name_of_phase(subject->phase),
        "certain", deadlock ? json_boolean(explanation_is_certain(found, daemon)) : json_null(),
        "chain", links_json(found->chain, daemon),
        "cycle", links_json(found->cycle, daemon),
        "roots", roots,
        "root_count", output_number(found->roots->len)));
    /* clang-format on */
}
