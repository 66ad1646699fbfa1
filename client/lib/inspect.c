/* The daemon's status and its jobs, as structs that own their text. */
#include "client/lib/registry.h"
#include "client/lib/request.h"

#include <phalanstery/inspect.h>
#include <stdlib.h>

/* Called without the lock, and returns without it. */
static int ask(phl_connection *connection, Phlwire__Request *request, Phlwire__Event **answer)
{
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter(connection, &entered);
    return error < 0 ? error : request_call(entered, request, answer);
}

static int status_new(const Phlwire__Status *wire, const char *path, phl_status **status)
{
    ProtobufCBinaryData socket = wire_text(path);
    phl_status *made =
        malloc(sizeof *made + wire->version.len + socket.len + wire->scheduler.len + 3);
    if (!made)
        return FAIL_MEMORY();
    *made = (phl_status){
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
    };
    char *space = (char *)(made + 1);
    made->version = text_place(&space, wire->version);
    made->socket = text_place(&space, socket);
    made->scheduler = text_place(&space, wire->scheduler);
    *status = made;
    return 0;
}

int phl_status_get(phl_connection *connection, phl_status **status)
{
    if (!status)
        return FAIL_NULL("the status");
    Phlwire__Event *answer;
    int error = ask(connection, EMPTY_REQUEST(STATUS, status), &answer);
    if (error < 0)
        return error;
    if (!answer->reply->status)
        return answer_incomplete(answer);
    error = status_new(answer->reply->status, connection->path, status);
    frame_message_free(&answer->base);
    return error;
}

void phl_status_free(phl_status *status)
{
    free(status);
}

static int visit_limit(const Phlwire__Limit *wire, phl_limit_visitor *visit, void *context)
{
    char *texts = malloc(wire->name.len + wire->per.len + wire->unit.len + 3);
    if (!texts)
        return FAIL_MEMORY();
    char *space = texts;
    phl_limit limit = {.value = wire->value, .used = wire->used};
    limit.name = text_place(&space, wire->name);
    limit.per = text_place(&space, wire->per);
    limit.unit = text_place(&space, wire->unit);
    int verdict = visit(&limit, context);
    free(texts);
    return verdict;
}

int phl_limits_list(phl_connection *connection, phl_limit_visitor *visit, void *context)
{
    if (!visit)
        return FAIL_NULL("the visitor");
    Phlwire__Event *answer;
    int verdict = ask(connection, EMPTY_REQUEST(LIMITS, limits), &answer);
    if (verdict < 0)
        return verdict;
    for (size_t i = 0; verdict == 0 && i < answer->reply->n_limits; i++)
        verdict = visit_limit(answer->reply->limits[i], visit, context);
    frame_message_free(&answer->base);
    return verdict;
}

static int job_info_new(const Phlwire__JobInfo *wire, phl_job_info **info)
{
    phl_error *error = NULL;
    if (wire->error && error_new(wire->error, &error) < 0)
        return -ENOMEM;
    phl_job_info *made = malloc(sizeof *made + wire->result.len + wire->kernel.len +
                                wire->label.len + wire->waits_for.len + wire->log.len + 5);
    if (!made) {
        phl_error_free(error);
        return FAIL_MEMORY();
    }
    *made = (phl_job_info){
        .id = wire->id,
        .parent = wire->parent,
        .error = error,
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
    };
    char *space = (char *)(made + 1);
    made->result = text_place(&space, wire->result); /* first, so that it is aligned */
    made->kernel = text_place(&space, wire->kernel);
    made->label = text_place(&space, wire->label);
    made->waits_for = text_place(&space, wire->waits_for);
    made->log = text_place(&space, wire->log);
    *info = made;
    return 0;
}

void phl_job_info_free(phl_job_info *info)
{
    if (info)
        phl_error_free((phl_error *)info->error);
    free(info);
}

int phl_job_info_get(phl_connection *connection, phl_id job, phl_job_info **info)
{
    if (!info)
        return FAIL_NULL("the job's description");
    Phlwire__Identified subject = PHLWIRE__IDENTIFIED__INIT;
    subject.id = job;
    Phlwire__Event *answer;
    int error = ask(connection, REQUEST(JOB_INFO, job_info, &subject), &answer);
    if (error < 0)
        return error;
    const Phlwire__Jobs *jobs = answer->reply->jobs;
    if (!jobs || jobs->n_jobs == 0)
        return answer_incomplete(answer);
    error = job_info_new(jobs->jobs[0], info);
    frame_message_free(&answer->base);
    return error;
}

static int visit_page(const Phlwire__Jobs *page, phl_job_visitor *visit, void *context)
{
    int verdict = 0;
    for (size_t i = 0; verdict == 0 && i < page->n_jobs; i++) {
        phl_job_info *info;
        verdict = job_info_new(page->jobs[i], &info);
        if (verdict < 0)
            break;
        verdict = visit(info, context);
        phl_job_info_free(info);
    }
    return verdict;
}

int phl_jobs_list(phl_connection *connection, phl_job_visitor *visit, void *context)
{
    if (!visit)
        return FAIL_NULL("the visitor");
    Phlwire__JobsList list = PHLWIRE__JOBS_LIST__INIT;
    int verdict;
    do {
        Phlwire__Event *answer;
        verdict = ask(connection, REQUEST(JOBS_LIST, jobs_list, &list), &answer);
        if (verdict < 0)
            return verdict;
        if (!answer->reply->jobs)
            return answer_incomplete(answer);
        list.cursor = answer->reply->jobs->cursor;
        verdict = visit_page(answer->reply->jobs, visit, context);
        frame_message_free(&answer->base);
    } while (verdict == 0 && list.cursor);
    return verdict;
}
