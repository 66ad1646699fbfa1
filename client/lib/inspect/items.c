#include "client/lib/inspect/items.h"

#include "proto/frame.h"

#include <phalanstery/inspect.h>

static void fill_status(struct parcel *parcel, void *item, const void *source)
{
    const struct status_source *status = source;
    const Phlwire__Status *wire = status->wire;
    *(phl_status *)item = (phl_status){
        .version = parcel_text(parcel, wire->version),
        .socket = parcel_text(parcel, wire_text(status->socket)),
        .scheduler = parcel_text(parcel, wire->scheduler),
        .pid = wire->pid,
        .uptime = wire->uptime,
        .workers = wire->workers,
        .sessions = wire->sessions,
        .plugins = wire->plugins,
        .jobs_unfinished = wire->jobs_unfinished,
        .jobs_finished = wire->jobs_finished,
        .late_errors = wire->late_errors,
        .values = wire->values,
        .store_bytes = wire->store_bytes,
        .store_capacity = wire->store_capacity,
        .hosts = wire->hosts,
        .host_deaths = wire->host_deaths,
        .long_steps = wire->long_steps,
        .jobs_failed = wire->jobs_failed,
        .jobs_canceled = wire->jobs_canceled,
        .paused = wire->paused != 0,
        .tracing = wire->tracing != 0,
    };
}

const struct item_type status_item = {sizeof(phl_status), fill_status};

static void fill_user(struct parcel *parcel, void *item, const void *source)
{
    (void)parcel;
    const Phlwire__UserInfo *wire = source;
    *(phl_user_info *)item = (phl_user_info){
        .uid = wire->uid,
        .sessions = wire->sessions,
        .values = wire->values,
        .store_bytes = wire->store_bytes,
        .store_resident = wire->store_resident,
        .store_capacity = wire->store_capacity,
        .memory_bytes = wire->memory_bytes,
    };
}

const struct item_type user_item = {sizeof(phl_user_info), fill_user};

static void fill_limit(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__LimitInfo *wire = source;
    *(phl_limit_info *)item = (phl_limit_info){
        .name = parcel_text(parcel, wire->name),
        .per = parcel_text(parcel, wire->per),
        .unit = parcel_text(parcel, wire->unit),
        .value = wire->value,
        .used = wire->used,
    };
}

const struct item_type limit_item = {sizeof(phl_limit_info), fill_limit};

static void fill_worker(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__WorkerInfo *wire = source;
    *(phl_worker_info *)item = (phl_worker_info){
        .index = wire->index,
        .busy = wire->busy != 0,
        .job = wire->job,
        .kernel = parcel_text(parcel, wire->kernel),
        .steps = wire->steps,
        .executor = parcel_text(parcel, wire->executor),
        .cpu = wire->cpu,
        .node = wire->node,
    };
}

const struct item_type worker_item = {sizeof(phl_worker_info), fill_worker};

static void fill_executor(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__ExecutorInfo *wire = source;
    *(phl_executor_info *)item = (phl_executor_info){
        .name = parcel_text(parcel, wire->name),
        .scheduler = parcel_text(parcel, wire->scheduler),
        .workers = PARCEL_NUMBERS(parcel, wire, workers),
        .worker_count = wire->n_workers,
        .jobs_unfinished = wire->jobs_unfinished,
        .leaving = wire->leaving != 0,
    };
}

const struct item_type executor_item = {sizeof(phl_executor_info), fill_executor};

static void fill_session(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__SessionInfo *wire = source;
    *(phl_session_info *)item = (phl_session_info){
        .number = wire->number,
        .uid = wire->uid,
        .pid = wire->pid,
        .age = wire->age,
        .jobs_unfinished = wire->jobs_unfinished,
        .jobs_finished = wire->jobs_finished,
        .awaited = PARCEL_NUMBERS(parcel, wire, awaited),
        .awaited_count = wire->n_awaited,
        .flags = wire->flags,
    };
}

const struct item_type session_item = {sizeof(phl_session_info), fill_session};

static void fill_plugin(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__PluginInfo *wire = source;
    *(phl_plugin_info *)item = (phl_plugin_info){
        .name = parcel_text(parcel, wire->name),
        .path = parcel_text(parcel, wire->path),
        .loaded_at = wire->loaded_at,
        .kernel_count = wire->kernel_count,
        .session = wire->session,
        .flags = wire->flags,
    };
}

const struct item_type plugin_item = {sizeof(phl_plugin_info), fill_plugin};

static void fill_field(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__FieldInfo *wire = source;
    *(phl_field_info *)item = (phl_field_info){
        .name = parcel_text(parcel, wire->name),
        .offset = wire->offset,
        .size = wire->size,
        .type = wire->type,
    };
}

static const struct item_type field_item = {sizeof(phl_field_info), fill_field};

static void fill_operand(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__OperandInfo *wire = source;
    *(phl_operand_info *)item = (phl_operand_info){
        .name = parcel_text(parcel, wire->name),
        .type = parcel_text(parcel, wire->type),
        .right = wire->right,
    };
}

static const struct item_type operand_item = {sizeof(phl_operand_info), fill_operand};

static void fill_kernel(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__KernelInfo *wire = source;
    *(phl_kernel_info *)item = (phl_kernel_info){
        .name = parcel_text(parcel, wire->name),
        .summary = parcel_text(parcel, wire->summary),
        .fields = wire->has_fields ? parcel_items(parcel, &field_item, wire->fields, wire->n_fields)
                                   : NULL,
        .field_count = wire->n_fields,
        .args_size = wire->args_size,
        .operands = wire->has_operands
                        ? parcel_items(parcel, &operand_item, wire->operands, wire->n_operands)
                        : NULL,
        .operand_count = wire->n_operands,
        .blocking = wire->blocking != 0,
    };
}

const struct item_type kernel_item = {sizeof(phl_kernel_info), fill_kernel};

static void fill_ticket(struct parcel *parcel, void *item, const void *source)
{
    (void)parcel;
    const Phlwire__Ticket *wire = source;
    *(phl_ticket *)item = (phl_ticket){
        .queue = wire->queue,
        .epoch = wire->epoch,
        .access = wire->access,
        .writes = wire->writes != 0,
        .stand = wire->stand,
        .released = wire->released != 0,
    };
}

static const struct item_type ticket_item = {sizeof(phl_ticket), fill_ticket};

static void fill_blocker(struct parcel *parcel, void *item, const void *source)
{
    (void)parcel;
    const Phlwire__Blocker *wire = source;
    *(phl_blocker *)item = (phl_blocker){
        .by = wire->by,
        .access = wire->access,
        .subject = wire->subject,
    };
}

static const struct item_type blocker_item = {sizeof(phl_blocker), fill_blocker};

static void fill_job(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__JobInfo *wire = source;
    *(phl_job_info *)item = (phl_job_info){
        .id = wire->id,
        .parent = wire->parent,
        .kernel = parcel_text(parcel, wire->kernel),
        .label = parcel_text(parcel, wire->label),
        .waits_for = parcel_text(parcel, wire->waits_for),
        .log = parcel_text(parcel, wire->log),
        .error = parcel_error(parcel, wire->error),
        .result = parcel_text(parcel, wire->result),
        .result_size = wire->result.len,
        .progress_done = wire->progress_done,
        .progress_total = wire->progress_total,
        .uid = wire->uid,
        .pid = wire->pid,
        .state = wire->state,
        .phase = wire->phase,
        .priority = wire->priority,
        .flags = wire->flags,
        .long_step = wire->long_step,
        .kind = wire->kind,
        .started = wire->started != 0,
        .log_offset = wire->log_offset,
        .submitted_at = wire->submitted_at,
        .started_at = wire->started_at,
        .ended_at = wire->ended_at,
        .run_time = wire->run_time,
        .steps = wire->steps,
        .after = PARCEL_NUMBERS(parcel, wire, after),
        .after_count = wire->n_after,
        .tickets = parcel_items(parcel, &ticket_item, wire->tickets, wire->n_tickets),
        .ticket_count = wire->n_tickets,
        .blockers = parcel_items(parcel, &blocker_item, wire->blockers, wire->n_blockers),
        .blocker_count = wire->n_blockers,
        .links_cut = wire->links_cut != 0,
    };
}

const struct item_type job_item = {sizeof(phl_job_info), fill_job};

static void fill_value(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__ValueInfo *wire = source;
    *(phl_value_info *)item = (phl_value_info){
        .name = parcel_text(parcel, wire->name),
        .type = parcel_text(parcel, wire->type),
        .version = wire->version,
        .size = wire->size,
        .error = parcel_error(parcel, wire->error),
        .queue = wire->queue,
        .epoch = wire->epoch,
        .part_queues = PARCEL_NUMBERS(parcel, wire, part_queues),
        .part_count = wire->n_part_queues ? wire->n_part_queues : wire->part_count,
        .flags = wire->flags,
        .node = wire->node,
    };
}

const struct item_type value_item = {sizeof(phl_value_info), fill_value};

static void fill_step(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__Step *wire = source;
    *(phl_trace_step *)item = (phl_trace_step){
        .job = wire->job,
        .parent = wire->parent,
        .kernel = parcel_text(parcel, wire->kernel),
        .label = parcel_text(parcel, wire->label),
        .start = wire->start,
        .duration = wire->duration,
        .worker = wire->worker,
        .uid = wire->uid,
        .pid = wire->pid,
    };
}

static const struct item_type step_item = {sizeof(phl_trace_step), fill_step};

static void fill_trace_page(struct parcel *parcel, void *item, const void *source)
{
    const Phlwire__Trace *wire = source;
    *(phl_trace_page *)item = (phl_trace_page){
        .steps = parcel_items(parcel, &step_item, wire->steps, wire->n_steps),
        .step_count = wire->n_steps,
        .jobs = parcel_items(parcel, &job_item, wire->jobs, wire->n_jobs),
        .job_count = wire->n_jobs,
        .lost = wire->lost,
    };
}

const struct item_type trace_page_item = {sizeof(phl_trace_page), fill_trace_page};
