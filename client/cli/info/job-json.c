#include "client/cli/info/job-json.h"

#include "client/cli/info/names.h"
#include "client/cli/output/output.h"
#include "client/cli/output/text.h"

#include <glib.h>

json_t *job_json_error(const phl_error *error)
{
    if (!error)
        return json_null();
    return json_pack("{si so so so}", "code", error->code, "message", output_text(error->message),
                     "origin", output_id(error->origin), "kernel", output_text(error->kernel));
}

static json_t *result_json(const phl_job_info *info)
{
    if (info->state != PHL_DONE)
        return json_null();
    g_autofree char *digits = text_hex(info->result, info->result_size);
    return json_string(digits);
}

static json_t *progress_json(const phl_job_info *info)
{
    if (!info->progress_done && !info->progress_total)
        return json_null();
    return json_pack("{so so}", "done", output_number(info->progress_done), "total",
                     output_number(info->progress_total));
}

static json_t *number_if(bool known, uint64_t number)
{
    return known ? output_number(number) : json_null();
}

json_t *job_json(const phl_job_info *info)
{
    json_t *job = json_object();
    json_object_set_new(job, "id", output_id(info->id));
    json_object_set_new(job, "kind", json_string(name_of_kind(info->kind)));
    json_object_set_new(job, "parent", output_id(info->parent));
    json_object_set_new(job, "state", json_string(name_of_state(info->state)));
    json_object_set_new(job, "phase", json_string(name_of_phase(info->phase)));
    json_object_set_new(job, "kernel", output_text(info->kernel));
    json_object_set_new(job, "label", output_text(info->label));
    json_object_set_new(job, "priority", json_string(name_of_priority(info->priority)));
    json_object_set_new(job, "detached", json_boolean(info->flags & PHL_DETACHED));
    json_object_set_new(job, "uid", output_number(info->uid));
    json_object_set_new(job, "pid", output_number(info->pid));
    json_object_set_new(job, "progress", progress_json(info));
    json_object_set_new(job, "waits_for",
                        *info->waits_for ? output_text(info->waits_for) : json_null());
    json_object_set_new(job, "long_step_ns", number_if(info->long_step, info->long_step));
    json_object_set_new(job, "submitted_at", output_time(info->submitted_at));
    json_object_set_new(job, "started_at", output_time(info->started_at));
    json_object_set_new(job, "ended_at", output_time(info->ended_at));
    json_object_set_new(job, "run_time_ns", number_if(info->submitted_at, info->run_time));
    json_object_set_new(job, "steps", number_if(info->submitted_at, info->steps));
    json_object_set_new(job, "result", result_json(info));
    json_object_set_new(job, "error", job_json_error(info->error));
    return job;
}

static json_t *blocker_json(const phl_blocker *blocker)
{
    bool by_queue = blocker->by == PHL_BY_QUEUE;
    /* clang-format off */
    return json_pack("{ss so so so so}",
                     "by", name_of_blocker(blocker->by),
                     "id", output_id(blocker->by == PHL_BY_OUTCOME ? blocker->subject : 0),
                     "queue", number_if(by_queue, blocker->subject),
                     "access", number_if(by_queue, blocker->access),
                     "children", number_if(blocker->by == PHL_BY_CHILDREN, blocker->subject));
    /* clang-format on */
}

static json_t *ticket_json(const phl_ticket *ticket)
{
    /* clang-format off */
    return json_pack("{so so so sb ss}",
                     "access", output_number(ticket->access),
                     "queue", output_number(ticket->queue),
                     "epoch", output_number(ticket->epoch),
                     "writes", ticket->writes != 0,
                     "stand", name_of_stand(ticket->stand));
    /* clang-format on */
}

json_t *job_json_with_links(const phl_job_info *info)
{
    json_t *after = json_array();
    json_t *blockers = json_array();
    json_t *tickets = json_array();
    for (size_t i = 0; i < info->after_count; i++)
        json_array_append_new(after, output_id(info->after[i]));
    for (size_t i = 0; i < info->blocker_count; i++)
        json_array_append_new(blockers, blocker_json(info->blockers[i]));
    for (size_t i = 0; i < info->ticket_count; i++)
        json_array_append_new(tickets, ticket_json(info->tickets[i]));
    json_t *object = job_json(info);
    json_object_update_new(object,
                           json_pack("{so so so sb}", "after", after, "blockers", blockers,
                                     "tickets", tickets, "links_cut", info->links_cut != 0));
    return object;
}
