#include "tests/system/shorthand.h"

void *scratch_memory(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    at_test_end(free, memory);
    return memory;
}

const char *scratch_text(const void *bytes, size_t size)
{
    return memcpy(scratch_memory(size + 1), bytes, size);
}

/* Jobs */

phl_kernel kernel_named(const char *name)
{
    phl_kernel kernel;
    assert_ok(phl_kernel_find(conn, name, &kernel));
    return kernel;
}

phl_outcome submit(const phl_job_spec *spec)
{
    phl_outcome outcome;
    assert_ok(phl_submit(conn, spec, &outcome));
    return outcome;
}

int refusal_of(const phl_job_spec *spec)
{
    phl_outcome outcome;
    int error = phl_submit(conn, spec, &outcome);
    return error ? error : code_of(outcome);
}

/* Outcomes */

phl_outcome new_gate(void)
{
    phl_outcome gate;
    assert_ok(phl_external_new(conn, &gate));
    return gate;
}

void open_gate(phl_outcome gate)
{
    assert_ok(phl_external_done(gate, NULL, 0));
}

phl_outcome combine(combiner *rule, const phl_outcome *members, size_t count)
{
    phl_outcome outcome;
    assert_ok(rule(conn, members, count, &outcome));
    return outcome;
}

phl_outcome stop_of(phl_outcome outcome)
{
    phl_outcome stop;
    assert_ok(phl_stopped(outcome, &stop));
    return stop;
}

phl_outcome outcome_by_id(phl_id id)
{
    phl_outcome outcome;
    assert_ok(phl_outcome_open(conn, id, &outcome));
    return outcome;
}

phl_id id_of(phl_outcome outcome)
{
    phl_id id = 0;
    assert_ok(phl_outcome_id(outcome, &id));
    return id;
}

int code_of(phl_outcome outcome)
{
    char result[PHL_RESULT_MAX];
    int state = phl_wait(outcome, PHL_FOREVER);
    int size = phl_result(outcome, result, sizeof result);
    assert_code(state, size >= 0 ? PHL_DONE : size == -ECANCELED ? PHL_CANCELED : PHL_ERROR);
    return size < 0 ? size : 0;
}

const char *result_of(phl_outcome outcome)
{
    char result[PHL_RESULT_MAX];
    int size = phl_result(outcome, result, sizeof result);
    return size < 0 ? strerrorname_np(-size) : scratch_text(result, size);
}

uint64_t number_of(phl_outcome outcome)
{
    uint64_t number = 0;
    assert_code(phl_result(outcome, &number, sizeof number), sizeof number);
    return number;
}

static void free_error(void *error)
{
    phl_error_free(error);
}

const phl_error *error_of(phl_outcome outcome)
{
    phl_error *error = NULL;
    int code = code_of(outcome);
    assert_ok(phl_outcome_error(outcome, &error));
    at_test_end(free_error, error);
    assert_code(error->code, code);
    return error;
}

int state_of(phl_outcome outcome)
{
    assert_ok(phl_flush(conn));
    return phl_poll(outcome);
}

uint64_t tickets_drawn(void)
{
    return number_of(RUN(ticket));
}

/* Values */

phl_value new_blank(void)
{
    phl_value value;
    assert_ok(phl_value_new(conn, &value));
    return value;
}

phl_value new_bytes(const void *data, size_t size)
{
    phl_value value;
    assert_ok(phl_value_from(conn, data, size, &value));
    return value;
}

void assert_bytes(phl_value value, const void *bytes, size_t size)
{
    void *found = scratch_memory(size + 1);
    assert_ok(phl_value_get(value, found, size));
    assert_true(memcmp(found, bytes, size) == 0);
}

phl_value new_text(const char *text)
{
    return new_bytes(text, strlen(text));
}

phl_value new_zeros(size_t size)
{
    return new_bytes(NULL, size);
}

phl_value new_tagged(const char *name, const char *type, const char *text)
{
    phl_value value;
    const phl_value_spec spec = {sizeof spec, name, type, text, strlen(text), PHL_CONSTRUCTED, 0};
    assert_code(phl_value_create(conn, &spec, &value), 1);
    return value;
}

phl_value new_failed(const char *text)
{
    phl_value value = new_text(text);
    assert_fails(RUN(fails, WRITES(value)), -EDOM);
    return value;
}

phl_value new_canceled(const char *text)
{
    phl_value value = new_text(text);
    assert_canceled(RUN(quits, WRITES(value)));
    return value;
}

phl_value new_alias(phl_value parent, size_t offset, size_t size, uint32_t right)
{
    phl_value alias;
    assert_ok(phl_value_alias(parent, offset, size, right, &alias));
    return alias;
}

phl_value value_named(const char *name)
{
    phl_value value;
    assert_ok(phl_value_open(conn, name, &value, NULL));
    return value;
}

phl_value copy_of(phl_value source)
{
    phl_value copy;
    assert_ok(phl_value_copy(source, &copy, NULL));
    return copy;
}

int assign(phl_value target, phl_value source)
{
    phl_outcome assigned;
    int error = phl_value_assign(target, source, &assigned);
    return error ? error : code_of(assigned);
}

phl_buffer hold(phl_value value, uint32_t mode, void **data)
{
    phl_buffer buffer;
    void *unwanted;
    assert_ok(phl_acquire(value, mode, &buffer, NULL));
    assert_ok(phl_buffer_map(buffer, PHL_FOREVER, data ? data : &unwanted, NULL));
    return buffer;
}

static const char *packed_rows(phl_buffer buffer, const char *data, size_t size)
{
    size_t rows = 0;
    size_t stride = 0;
    char *text = scratch_memory(size + 1);
    assert_ok(phl_buffer_shape(buffer, &rows, &stride));
    for (size_t row = 0; row < rows; row++)
        memcpy(text + row * (size / rows), data + row * stride, size / rows);
    return text;
}

const char *text_in(phl_value value, uint32_t mode)
{
    phl_buffer buffer;
    void *data = NULL;
    size_t size = 0;
    int error = phl_acquire(value, mode, &buffer, NULL);
    if (error)
        return strerrorname_np(-error);
    error = phl_buffer_map(buffer, PHL_FOREVER, &data, &size);
    const char *text = NO_DATA;
    if (error)
        text = strerrorname_np(-error);
    else if (data)
        text = packed_rows(buffer, data, size);
    assert_ok(phl_buffer_release(buffer));
    return text;
}

/* Inspection */

static void free_status(void *object)
{
    phl_status_free(object);
}

const phl_status *status(void)
{
    phl_status *now = NULL;
    assert_ok(phl_status_get(conn, &now));
    at_test_end(free_status, now);
    return now;
}

static int match_limit(const phl_limit_info *limit, void *context)
{
    phl_limit_info *wanted = context;
    if (strcmp(limit->name, wanted->name) != 0)
        return 0;
    wanted->per = scratch_text(limit->per, strlen(limit->per));
    wanted->unit = scratch_text(limit->unit, strlen(limit->unit));
    wanted->value = limit->value;
    wanted->used = limit->used;
    return 1;
}

phl_limit_info limit_named(const char *name)
{
    phl_limit_info limit = {.name = name};
    assert_code(phl_limits_list(conn, match_limit, &limit), 1);
    return limit;
}

static void free_info(void *info)
{
    phl_job_info_free(info);
}

const phl_job_info *info_by_id(phl_id id)
{
    phl_job_info *info = NULL;
    assert_ok(phl_job_info_get(conn, id, &info));
    at_test_end(free_info, info);
    return info;
}

const phl_job_info *info_of(phl_outcome job)
{
    return info_by_id(id_of(job));
}

uint64_t time_on(clockid_t clock)
{
    struct timespec now;
    assert_ok(clock_gettime(clock, &now));
    return now.tv_sec * PHL_MS(1000) + now.tv_nsec;
}
