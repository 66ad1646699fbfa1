#include "client/lib/inspect/items.h"

#include "proto/frame.h"

#include <phalanstery/inspect.h>

static void fill_status(struct arena *arena, void *item, const void *source)
{
    const struct status_source *status = source;
    const Phlwire__Status *wire = status->wire;
    *(phl_status *)item = (phl_status){
        .version = arena_text(arena, wire->version),
        .socket = arena_text(arena, wire_text(status->socket)),
        .scheduler = arena_text(arena, wire->scheduler),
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

static void fill_user(struct arena *arena, void *item, const void *source)
{
    (void)arena;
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

static void fill_limit(struct arena *arena, void *item, const void *source)
{
    const Phlwire__LimitInfo *wire = source;
    *(phl_limit_info *)item = (phl_limit_info){
        .name = arena_text(arena, wire->name),
        .per = arena_text(arena, wire->per),
        .unit = arena_text(arena, wire->unit),
        .value = wire->value,
        .used = wire->used,
    };
}

const struct item_type limit_item = {sizeof(phl_limit_info), fill_limit};

static void fill_worker(struct arena *arena, void *item, const void *source)
{
    const Phlwire__WorkerInfo *wire = source;
    *(phl_worker_info *)item = (phl_worker_info){
        .index = wire->index,
        .busy = wire->busy != 0,
        .job = wire->job,
        .kernel = arena_text(arena, wire->kernel),
        .steps = wire->steps,
        .executor = arena_text(arena, wire->executor),
        .cpu = wire->cpu,
        .node = wire->node,
    };
}

const struct item_type worker_item = {sizeof(phl_worker_info), fill_worker};

static void fill_executor(struct arena *arena, void *item, const void *source)
{
    const Phlwire__ExecutorInfo *wire = source;
    *(phl_executor_info *)item = (phl_executor_info){
        .name = arena_text(arena, wire->name),
        .scheduler = arena_text(arena, wire->scheduler),
        .workers = ARENA_NUMBERS(arena, wire, workers),
        .worker_count = wire->n_workers,
        .jobs_unfinished = wire->jobs_unfinished,
        .leaving = wire->leaving != 0,
    };
}

const struct item_type executor_item = {sizeof(phl_executor_info), fill_executor};

static void fill_session(struct arena *arena, void *item, const void *source)
{
    const Phlwire__SessionInfo *wire = source;
    *(phl_session_info *)item = (phl_session_info){
        .number = wire->number,
        .uid = wire->uid,
        .pid = wire->pid,
        .age = wire->age,
        .jobs_unfinished = wire->jobs_unfinished,
        .jobs_finished = wire->jobs_finished,
        .awaited = ARENA_NUMBERS(arena, wire, awaited),
        .awaited_count = wire->n_awaited,
        .flags = wire->flags,
    };
}

const struct item_type session_item = {sizeof(phl_session_info), fill_session};

static void fill_plugin(struct arena *arena, void *item, const void *source)
{
    const Phlwire__PluginInfo *wire = source;
    *(phl_plugin_info *)item = (phl_plugin_info){
        .name = arena_text(arena, wire->name),
        .path = arena_text(arena, wire->path),
        .loaded_at = wire->loaded_at,
        .kernel_count = wire->kernel_count,
        .session = wire->session,
        .flags = wire->flags,
    };
}

const struct item_type plugin_item = {sizeof(phl_plugin_info), fill_plugin};

static void fill_field(struct arena *arena, void *item, const void *source)
{
    const Phlwire__FieldInfo *wire = source;
    *(phl_field_info *)item = (phl_field_info){
        .name = arena_text(arena, wire->name),
        .offset = wire->offset,
        .size = wire->size,
        .type = wire->type,
        .element_count = wire->element_size ? wire->size / wire->element_size : 0,
        .element_type = wire->element_type,
        .element_size = wire->element_size,
    };
}

static const struct item_type field_item = {sizeof(phl_field_info), fill_field};

static void fill_operand(struct arena *arena, void *item, const void *source)
{
    const Phlwire__OperandInfo *wire = source;
    *(phl_operand_info *)item = (phl_operand_info){
        .name = arena_text(arena, wire->name),
        .type = arena_text(arena, wire->type),
        .right = wire->right,
        .repeated = wire->repeats != 0,
    };
}

static const struct item_type operand_item = {sizeof(phl_operand_info), fill_operand};

static void fill_kernel(struct arena *arena, void *item, const void *source)
{
    const Phlwire__KernelInfo *wire = source;
    *(phl_kernel_info *)item = (phl_kernel_info){
        .name = arena_text(arena, wire->name),
        .summary = arena_text(arena, wire->summary),
        .fields =
            wire->has_fields ? arena_items(arena, &field_item, wire->fields, wire->n_fields) : NULL,
        .field_count = wire->n_fields,
        .args_size = wire->args_size,
        .operands = wire->has_operands
                        ? arena_items(arena, &operand_item, wire->operands, wire->n_operands)
                        : NULL,
        .operand_count = wire->n_operands,
        .blocking = wire->blocking != 0,
    };
}

const struct item_type kernel_item = {sizeof(phl_kernel_info), fill_kernel};

static void fill_ticket(struct arena *arena, void *item, const void *source)
{
    (void)arena;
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

static void fill_blocker(struct arena *arena, void *item, const void *source)
{
    (void)arena;
    const Phlwire__Blocker *wire = source;
    *(phl_blocker *)item = (phl_blocker){
        .by = wire->by,
        .access = wire->access,
        .subject = wire->subject,
    };
}

static const struct item_type blocker_item = {sizeof(phl_blocker), fill_blocker};

static void fill_job(struct arena *arena, void *item, const void *source)
{
    const Phlwire__JobInfo *wire = source;
    *(phl_job_info *)item = (phl_job_info){
        .id = wire->id,
        .parent = wire->parent,
        .kernel = arena_text(arena, wire->kernel),
        .label = arena_text(arena, wire->label),
        .waits_for = arena_text(arena, wire->waits_for),
        .log = arena_text(arena, wire->log),
        .error = arena_error(arena, wire->error),
        .result = arena_text(arena, wire->result),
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
        .after = ARENA_NUMBERS(arena, wire, after),
        .after_count = wire->n_after,
        .tickets = arena_items(arena, &ticket_item, wire->tickets, wire->n_tickets),
        .ticket_count = wire->n_tickets,
        .blockers = arena_items(arena, &blocker_item, wire->blockers, wire->n_blockers),
        .blocker_count = wire->n_blockers,
        .links_cut = wire->links_cut != 0,
    };
}

const struct item_type job_item = {sizeof(phl_job_info), fill_job};

static void fill_value(struct arena *arena, void *item, const void *source)
{
    const Phlwire__ValueInfo *wire = source;
    *(phl_value_info *)item = (phl_value_info){
        .name = arena_text(arena, wire->name),
        .type = arena_text(arena, wire->type),
        .version = wire->version,
        .size = wire->size,
        .error = arena_error(arena, wire->error),
        .queue = wire->queue,
        .epoch = wire->epoch,
        .part_queues = ARENA_NUMBERS(arena, wire, part_queues),
        .part_count = wire->n_part_queues ? wire->n_part_queues : wire->part_count,
        .flags = wire->flags,
        .node = wire->node,
    };
}

const struct item_type value_item = {sizeof(phl_value_info), fill_value};

static void fill_step(struct arena *arena, void *item, const void *source)
{
    const Phlwire__Step *wire = source;
    *(phl_trace_step *)item = (phl_trace_step){
        .job = wire->job,
        .parent = wire->parent,
        .kernel = arena_text(arena, wire->kernel),
        .label = arena_text(arena, wire->label),
        .start = wire->start,
        .duration = wire->duration,
        .worker = wire->worker,
        .uid = wire->uid,
        .pid = wire->pid,
    };
}

static const struct item_type step_item = {sizeof(phl_trace_step), fill_step};

static void fill_trace_page(struct arena *arena, void *item, const void *source)
{
    const Phlwire__Trace *wire = source;
    *(phl_trace_page *)item = (phl_trace_page){
        .steps = arena_items(arena, &step_item, wire->steps, wire->n_steps),
        .step_count = wire->n_steps,
        .jobs = arena_items(arena, &job_item, wire->jobs, wire->n_jobs),
        .job_count = wire->n_jobs,
        .lost = wire->lost,
    };
}

const struct item_type trace_page_item = {sizeof(phl_trace_page), fill_trace_page};
