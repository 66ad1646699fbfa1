#include "client/lib/job/submit.h"

#include "client/lib/base/check.h"
#include "client/lib/job/backlog.h"
#include "client/lib/state/progress.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/request.h"
#include "client/lib/transport/ring.h"

#include <stdlib.h>

struct job {
    const phl_job_spec *spec;
    enum handle_kind kernel_kind;
    ProtobufCBinaryData label, executor;
};

static int check_sizes(const struct limits *limits, const phl_job_spec *spec)
{
    int error = check_array(spec->args, spec->args_size, limits->args, "args");
    if (error == 0)
        error = check_array(spec->accesses, spec->access_count, limits->accesses, "accesses");
    if (error == 0)
        error = check_array(spec->after, spec->after_count, limits->after, "after");
    return error;
}

static int check_handles(const struct handle_table *handles, const struct job *job)
{
    const phl_job_spec *spec = job->spec;
    if (handle_check(handles, spec->kernel.bits, job->kernel_kind) < 0)
        return -ESTALE;
    for (size_t i = 0; i < spec->access_count; i++) {
        if (handle_check(handles, spec->accesses[i].value.bits, KIND_VALUE) < 0)
            return -ESTALE;
        if (spec->accesses[i].reserved)
            return FAIL(-EINVAL, "the reserved field of access %zu is not zero", i);
    }
    return handle_check_outcomes(handles, spec->after, spec->after_count);
}

static int check_job(const phl_connection *connection, struct job *job)
{
    const phl_job_spec *spec = job->spec;
    int error = check_sizes(&connection->limits, spec);
    if (error == 0)
        error = check_handles(&connection->handles, job);
    if (error == 0 && spec->label)
        error = check_text(spec->label, "label", &job->label);
    if (error == 0 && spec->executor)
        error = check_text(spec->executor, "executor's name", &job->executor);
    if (error == 0 && spec->timeout < PHL_FOREVER)
        error = FAIL(-EINVAL, "the job's timeout is negative and not PHL_FOREVER");
    if (error == 0 && spec->reserved)
        error = FAIL(-EINVAL, "the reserved field of the job is not zero");
    return error;
}

static uint64_t wire_timeout(const phl_job_spec *spec)
{
    return spec->timeout > 0 ? (uint64_t)spec->timeout : 0;
}

static uint32_t wire_flags(const phl_job_spec *spec)
{
    return spec->flags & ~(uint32_t)PHL_NO_WAIT;
}

static bool is_counted(const phl_job_spec *spec)
{
    return !(spec->flags & PHL_DETACHED);
}

static size_t record_size(const struct job *job)
{
    const phl_job_spec *spec = job->spec;
    size_t size = sizeof(struct record_submit) + spec->access_count * sizeof(struct record_access) +
                  spec->after_count * sizeof(uint64_t) + spec->args_size + job->label.len +
                  job->executor.len;
    return (size + 7) & ~(size_t)7;
}

static unsigned char *append(unsigned char *end, const void *bytes, size_t size)
{
    if (size)
        memcpy(end, bytes, size);
    return end + size;
}

static void write_record(struct record_submit *record, size_t size, const struct job *job,
                         uint64_t outcome)
{
    const phl_job_spec *spec = job->spec;
    bool priority_fits = spec->priority >= INT16_MIN && spec->priority <= INT16_MAX;
    *record = (struct record_submit){
        .header = {(uint32_t)size, RECORD_SUBMIT},
        .kernel = spec->kernel.bits,
        .outcome = outcome,
        .timeout = wire_timeout(spec),
        .flags = (uint16_t)wire_flags(spec),
        .node_plus_one = (uint16_t)spec->node_plus_one,
        .priority = (int16_t)(priority_fits ? spec->priority : INT16_MAX),
        .access_count = (uint16_t)spec->access_count,
        .after_count = (uint16_t)spec->after_count,
        .args_size = (uint16_t)spec->args_size,
        .label_size = (uint16_t)job->label.len,
        .executor_size = (uint16_t)job->executor.len,
    };
    struct record_access *access = (struct record_access *)(record + 1);
    for (size_t i = 0; i < spec->access_count; i++)
        *access++ = (struct record_access){spec->accesses[i].value.bits, spec->accesses[i].mode, 0};
    unsigned char *end = (unsigned char *)access;
    end = append(end, spec->after, spec->after_count * sizeof(uint64_t));
    end = append(end, spec->args, spec->args_size);
    end = append(end, job->label.data, job->label.len);
    append(end, job->executor.data, job->executor.len);
}

static int submit_by_ring(phl_connection *connection, const struct job *job, size_t size,
                          uint64_t outcome)
{
    int error = ring_reserve(connection, size);
    if (error < 0)
        return error;
    write_record(ring_record(connection), size, job, outcome);
    connection->jobs += is_counted(job->spec);
    ring_publish(connection, size);
    return 0;
}

/*
 * Returns the accesses as protobuf-c wants them: an array of pointers, followed in the same block
 * by the structs. The caller frees it.
 */
static Phlwire__Access **wire_accesses(const phl_job_spec *spec)
{
    Phlwire__Access **list = malloc(spec->access_count * (sizeof(void *) + sizeof **list));
    if (!list)
        return NULL;
    Phlwire__Access *accesses = (Phlwire__Access *)(list + spec->access_count);
    for (size_t i = 0; i < spec->access_count; i++) {
        list[i] = &accesses[i];
        phlwire__access__init(list[i]);
        list[i]->value = spec->accesses[i].value.bits;
        list[i]->mode = spec->accesses[i].mode;
    }
    return list;
}

__attribute__((noinline)) static int submit_by_socket(phl_connection *connection,
                                                      const struct job *job, uint64_t outcome)
{
    const phl_job_spec *spec = job->spec;
    Phlwire__Submit submit = PHLWIRE__SUBMIT__INIT;
    submit.kernel = spec->kernel.bits;
    submit.outcome = outcome;
    submit.args = (ProtobufCBinaryData){spec->args_size, (uint8_t *)spec->args};
    submit.n_accesses = spec->access_count;
    submit.n_after = spec->after_count;
    submit.after = (uint64_t *)spec->after;
    submit.label = job->label;
    submit.executor = job->executor;
    submit.timeout = wire_timeout(spec);
    submit.priority = spec->priority;
    submit.flags = wire_flags(spec);
    submit.node_plus_one = spec->node_plus_one;
    if (spec->access_count) {
        submit.accesses = wire_accesses(spec);
        if (!submit.accesses)
            return FAIL_MEMORY();
    }

    Phlwire__Request *request = REQUEST(SUBMIT, submit, &submit);
    connection->jobs += is_counted(spec);
    /* With rings the call waits for the Reply, or the next record could overtake this job. */
    int error = connection->shared ? request_call(connection, request, NULL)
                                   : request_send(connection, request);
    if (error < 0) {
        connection->jobs -= is_counted(spec);
        connection->awaited = 0; /* it may have counted on this job */
        progress_wake(connection);
    }
    free(submit.accesses);
    return error;
}

static int submit(phl_connection *connection, const struct job *job, phl_outcome *outcome)
{
    uint64_t bits = 0;
    int error = outcome ? handle_new(&connection->handles, KIND_OUTCOME, &bits) : 0;
    if (error < 0)
        return error;
    size_t size = record_size(job);
    bool fits =
        size <= RING_RECORD_MAX && (job->spec->flags | job->spec->node_plus_one) <= UINT16_MAX;
    error = connection->shared && fits ? submit_by_ring(connection, job, size, bits)
                                       : submit_by_socket(connection, job, bits);
    if (error < 0)
        handle_free(&connection->handles, bits);
    else if (outcome)
        outcome->bits = bits;
    return error;
}

static int check_and_submit(phl_connection *connection, struct job *job, phl_outcome *outcome)
{
    int error = check_job(connection, job);
    if (error == 0 && is_counted(job->spec))
        error = backlog_admit(connection, !(job->spec->flags & PHL_NO_WAIT));
    return error < 0 ? error : submit(connection, job, outcome);
}

int submit_to_file(phl_connection *connection, const phl_job_spec *spec, phl_outcome *outcome)
{
    return check_and_submit(connection, &(struct job){.spec = spec, .kernel_kind = KIND_FILE},
                            outcome);
}

int submit_to_file_unthrottled(phl_connection *connection, const phl_job_spec *spec)
{
    struct job job = {.spec = spec};
    int error = connection->shared ? ring_reserve(connection, record_size(&job)) : 0;
    if (error == 0)
        error = handle_check(&connection->handles, spec->kernel.bits, KIND_FILE);
    return error < 0 ? error : submit(connection, &job, NULL);
}

/* With two callers, the compiler would no longer inline the steps of this hot path. */
__attribute__((flatten)) int phl_submit(phl_connection *connection, const phl_job_spec *spec,
                                        phl_outcome *outcome)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    struct job job = {.spec = spec, .kernel_kind = KIND_KERNEL};
    phl_job_spec known;
    int error = connection_lock(connection, &locked);
    if (error == 0 && __builtin_expect(!spec || spec->size != sizeof *spec, 0)) {
        error = copy_spec(SIZED_TYPE(phl_job_spec), &known, spec);
        job.spec = &known;
    }
    return error < 0 ? error : check_and_submit(locked, &job, outcome);
}
