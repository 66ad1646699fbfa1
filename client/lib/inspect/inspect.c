/* The calls of <phalanstery/inspect.h>. */
#include "client/lib/base/check.h"
#include "client/lib/base/symbol_version.h"
#include "client/lib/inspect/items.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/request.h"

#include <phalanstery/inspect.h>

#define NO_VISITOR FAIL_NULL("the visitor")

/*
 * Makes an item of each message and passes it to the `visit` that is in scope, until `result` is
 * not 0. It is a macro because each kind of item has its own type of visitor.
 */
#define VISIT_EACH(result, type, wires, count)                                                     \
    for (size_t i = 0; (result) == 0 && i < (count); i++) {                                        \
        void *item = item_new(&(type), (wires)[i]);                                                \
        (result) = item ? visit(item, context) : FAIL_MEMORY();                                    \
        item_free(item);                                                                           \
    }

/* Like request_call(), for a connection that is not locked. */
static int call(phl_connection *connection, Phlwire__Request *request, Phlwire__Event **answer)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    return error < 0 ? error : request_call(locked, request, answer);
}

/*
 * Makes an item from `wire`, stores it in the pointer at `output` and frees the answer. `wire` is a
 * part of the answer, or NULL if the answer lacks it.
 */
static int return_item(Phlwire__Event *answer, const struct item_type *type, const void *wire,
                       void *output)
{
    if (!wire)
        return answer_incomplete(answer);
    void *item = item_new(type, wire);
    frame_message_free(&answer->base);
    if (!item)
        return FAIL_MEMORY();
    memcpy(output, &item, sizeof item);
    return 0;
}

int phl_status_get(phl_connection *connection, phl_status **status)
{
    if (!status)
        return FAIL_NULL("the status");
    Phlwire__Event *answer;
    int error = call(connection, EMPTY_REQUEST(STATUS, status), &answer);
    if (error < 0)
        return error;
    struct status_source source = {answer->reply->status, connection->path};
    return return_item(answer, &status_item, source.wire ? &source : NULL, status);
}

void phl_status_free(phl_status *status)
{
    item_free(status);
}

int phl_users_list(phl_connection *connection, phl_user_visitor *visit, void *context)
{
    Phlwire__Event *answer;
    int result = visit ? call(connection, EMPTY_REQUEST(STATUS, status), &answer) : NO_VISITOR;
    if (result < 0)
        return result;
    const Phlwire__Status *status = answer->reply->status;
    if (!status)
        return answer_incomplete(answer);
    VISIT_EACH(result, user_item, status->users, status->n_users);
    frame_message_free(&answer->base);
    return result;
}

int phl_limits_list(phl_connection *connection, phl_limit_visitor *visit, void *context)
{
    Phlwire__Event *answer;
    int result = visit ? call(connection, EMPTY_REQUEST(LIMITS, limits), &answer) : NO_VISITOR;
    if (result < 0)
        return result;
    VISIT_EACH(result, limit_item, answer->reply->limits, answer->reply->n_limits);
    frame_message_free(&answer->base);
    return result;
}

int phl_workers_list(phl_connection *connection, phl_worker_visitor *visit, void *context)
{
    Phlwire__Event *answer;
    int result = visit ? call(connection, EMPTY_REQUEST(WORKERS, workers), &answer) : NO_VISITOR;
    if (result < 0)
        return result;
    VISIT_EACH(result, worker_item, answer->reply->workers, answer->reply->n_workers);
    frame_message_free(&answer->base);
    return result;
}

int phl_executors_list(phl_connection *connection, phl_executor_visitor *visit, void *context)
{
    Phlwire__Event *answer;
    int result =
        visit ? call(connection, EMPTY_REQUEST(EXECUTORS, executors), &answer) : NO_VISITOR;
    if (result < 0)
        return result;
    VISIT_EACH(result, executor_item, answer->reply->executors, answer->reply->n_executors);
    frame_message_free(&answer->base);
    return result;
}

int phl_sessions_list(phl_connection *connection, phl_session_visitor *visit, void *context)
{
    Phlwire__Event *answer;
    int result = visit ? call(connection, EMPTY_REQUEST(SESSIONS, sessions), &answer) : NO_VISITOR;
    if (result < 0)
        return result;
    VISIT_EACH(result, session_item, answer->reply->sessions, answer->reply->n_sessions);
    frame_message_free(&answer->base);
    return result;
}

int phl_plugins_list(phl_connection *connection, phl_plugin_visitor *visit, void *context)
{
    Phlwire__Event *answer;
    int result = visit ? call(connection, EMPTY_REQUEST(PLUGINS, plugins), &answer) : NO_VISITOR;
    if (result < 0)
        return result;
    VISIT_EACH(result, plugin_item, answer->reply->plugins, answer->reply->n_plugins);
    frame_message_free(&answer->base);
    return result;
}

PHL_EXPORT __typeof__(phl_kernels_list) kernels_list;

int kernels_list(phl_connection *connection, phl_kernel_visitor *visit, void *context)
{
    Phlwire__Event *answer;
    int result = visit ? call(connection, EMPTY_REQUEST(KERNELS, kernels), &answer) : NO_VISITOR;
    if (result < 0)
        return result;
    VISIT_EACH(result, kernel_item, answer->reply->kernels, answer->reply->n_kernels);
    frame_message_free(&answer->base);
    return result;
}

SYMBOL_VERSION(kernels_list, "phl_kernels_list@PHALANSTERY_0.1");
SYMBOL_VERSION(kernels_list, "phl_kernels_list@@PHALANSTERY_0.4");

static int call_for_change(phl_connection *connection, Phlwire__Request *request)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    uint64_t changed = 0;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = request_number(locked, request, &changed);
    return error < 0 ? error : changed != 0;
}

int phl_pause(phl_connection *connection)
{
    return call_for_change(connection, EMPTY_REQUEST(PAUSE, pause));
}

int phl_resume(phl_connection *connection)
{
    return call_for_change(connection, EMPTY_REQUEST(RESUME, resume));
}

int phl_job_info_get(phl_connection *connection, phl_id job, phl_job_info **info)
{
    if (!info)
        return FAIL_NULL("the job's description");
    Phlwire__Identified subject = PHLWIRE__IDENTIFIED__INIT;
    subject.id = job;
    Phlwire__Event *answer;
    int error = call(connection, REQUEST(JOB_INFO, job_info, &subject), &answer);
    if (error < 0)
        return error;
    const Phlwire__Jobs *jobs = answer->reply->jobs;
    return return_item(answer, &job_item, jobs && jobs->n_jobs > 0 ? jobs->jobs[0] : NULL, info);
}

void phl_job_info_free(phl_job_info *info)
{
    item_free(info);
}

static int list_jobs(phl_connection *connection, bool linked, phl_job_visitor *visit, void *context)
{
    Phlwire__JobsList list = PHLWIRE__JOBS_LIST__INIT;
    list.linked = linked;
    int result;
    do {
        Phlwire__Event *answer;
        result =
            visit ? call(connection, REQUEST(JOBS_LIST, jobs_list, &list), &answer) : NO_VISITOR;
        if (result < 0)
            return result;
        const Phlwire__Jobs *page = answer->reply->jobs;
        if (!page)
            return answer_incomplete(answer);
        list.cursor = page->cursor;
        VISIT_EACH(result, job_item, page->jobs, page->n_jobs);
        frame_message_free(&answer->base);
    } while (result == 0 && list.cursor);
    return result;
}

int phl_jobs_list(phl_connection *connection, phl_job_visitor *visit, void *context)
{
    return list_jobs(connection, false, visit, context);
}

int phl_outcomes_list(phl_connection *connection, phl_job_visitor *visit, void *context)
{
    return list_jobs(connection, true, visit, context);
}

int phl_value_info_get(phl_connection *connection, const char *name, phl_value_info **info)
{
    if (!info)
        return FAIL_NULL("the value's description");
    Phlwire__Named subject = PHLWIRE__NAMED__INIT;
    Phlwire__Event *answer;
    int error = check_name(name, "value's name", &subject.name);
    if (error == 0)
        error = call(connection, REQUEST(VALUE_INFO, value_info, &subject), &answer);
    if (error)
        return error;
    const Phlwire__Reply *reply = answer->reply;
    return return_item(answer, &value_item, reply->n_values > 0 ? reply->values[0] : NULL, info);
}

void phl_value_info_free(phl_value_info *info)
{
    item_free(info);
}

int phl_values_list(phl_connection *connection, phl_value_visitor *visit, void *context)
{
    Phlwire__Named after = PHLWIRE__NAMED__INIT;
    Phlwire__Event *last = NULL; /* which `after` points into */
    int result = visit ? 0 : NO_VISITOR;
    for (bool more = true; result == 0 && more; more = after.name.len > 0) {
        Phlwire__Event *answer;
        result = call(connection, REQUEST(VALUES_LIST, values_list, &after), &answer);
        if (result < 0)
            break;
        frame_message_free((ProtobufCMessage *)last);
        last = answer;
        after.name = answer->reply->data;
        VISIT_EACH(result, value_item, answer->reply->values, answer->reply->n_values);
    }
    frame_message_free((ProtobufCMessage *)last);
    return result;
}

int phl_trace_start(phl_connection *connection, uint32_t flags)
{
    Phlwire__TraceStart start = PHLWIRE__TRACE_START__INIT;
    start.flags = flags;
    return call(connection, REQUEST(TRACE_START, trace_start, &start), NULL);
}

int phl_trace_read(phl_connection *connection, phl_trace_page **page)
{
    if (!page)
        return FAIL_NULL("the page");
    Phlwire__Event *answer;
    int error = call(connection, EMPTY_REQUEST(TRACE_READ, trace_read), &answer);
    return error < 0 ? error : return_item(answer, &trace_page_item, answer->reply->trace, page);
}

void phl_trace_page_free(phl_trace_page *page)
{
    item_free(page);
}

int phl_trace_stop(phl_connection *connection)
{
    return call(connection, EMPTY_REQUEST(TRACE_STOP, trace_stop), NULL);
}
