/*
 * value put. All of the input is read before the value is touched, so that a slow or failing source
 * neither delays other jobs nor damages the value. An existing value is overwritten in its turn,
 * which keeps the order of the jobs on it, and then published under the name that it has, which is
 * what watchers see.
 */
#include "client/cli/await/await.h"
#include "client/cli/command/command.h"
#include "client/cli/command/interrupt.h"
#include "client/cli/command/parse.h"
#include "client/cli/output/report.h"
#include "client/cli/value/rows.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct input {
    char *bytes;
    size_t size;
    size_t room;
};

static const char *type, *node_text, *timeout_text;
static uint32_t node_plus_one;
static int64_t timeout = PHL_FOREVER;

static const struct flag flags[] = {
    {"type", "TAG", "the type that the value has, or gets if it is new", &type},
    {"node", "N", "the NUMA node whose memory it gets if it is new", &node_text},
    {"timeout", "SECONDS", "give up if its turn has not come after this long", &timeout_text},
    {0},
};

static int check_put(char **operands)
{
    int code = parse_check_names(operands);
    if (!code)
        code = parse_text("--type", type);
    if (!code)
        code = parse_node(node_text, &node_plus_one);
    return code || !timeout_text ? code : parse_seconds("--timeout", timeout_text, &timeout);
}

/* 0 unless the input is a file. */
static uint64_t announced_size(void)
{
    struct stat file;
    off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (position < 0 || fstat(STDIN_FILENO, &file) < 0 || !S_ISREG(file.st_mode))
        return 0;
    return (uint64_t)MAX(file.st_size - position, 0);
}

static int read_input(struct input *input, uint64_t capacity)
{
    uint64_t announced = announced_size();
    while (announced <= capacity && input->size <= capacity) {
        if (input->size == input->room) {
            input->room = MIN(MAX(2 * input->room + 65536, announced + 1), capacity + 1);
            char *larger = g_try_realloc(input->bytes, input->room);
            if (!larger)
                return report(CODE_LIMIT, "the input does not fit in memory");
            input->bytes = larger;
        }
        ssize_t got = read(STDIN_FILENO, input->bytes + input->size, input->room - input->size);
        if (got == 0)
            return CODE_SUCCESS;
        if (got > 0)
            input->size += (size_t)got;
        else if (errno == EAGAIN)
            interrupt_sleep(STDIN_FILENO, PHL_FOREVER);
        else if (errno != EINTR)
            return report(CODE_REFUSED, "cannot read the input: %s", strerror(errno));
    }
    return report(CODE_LIMIT, "the input is larger than the limit \"store\" of %zu bytes",
                  (size_t)capacity);
}

/* The size of an alias, a part or a partitioned value is fixed. */
static int fill(phl_buffer buffer, const struct input *input)
{
    struct rows rows;
    int error = phl_buffer_resize(buffer, input->size, NULL);
    if (error == -EPERM)
        return report(CODE_REFUSED, "the value's size is fixed, and is not the input's %zu bytes",
                      input->size);
    if (!error)
        error = rows_map(buffer, &rows);
    if (error)
        return report_call(error);
    for (size_t i = 0; rows.size && i < rows.count; i++) {
        size_t length = rows.size / rows.count;
        memcpy(rows.data + i * rows.stride, input->bytes + i * length, length);
    }
    return CODE_SUCCESS;
}

static int await_grant(phl_connection *connection, struct awaited *grant)
{
    int error = phl_outcome_id(grant->outcome, &grant->id);
    int code = error ? report_call(error) : await_one(connection, grant, timeout);
    if (code || grant->state != PHL_PENDING)
        return code;
    if (interrupt_caught())
        return CODE_PENDING;
    return report(CODE_PENDING, "the value is still in use, and stays as it is");
}

/* The bytes are in place by now, whatever becomes of the publication. */
static int await_publication(phl_connection *connection, struct awaited *publication,
                             int64_t time_left)
{
    phl_status *status;
    if (phl_status_get(connection, &status) == 0) {
        if (status->paused)
            report(CODE_SUCCESS, "the value is written; telling its watchers waits for a resume");
        phl_status_free(status);
    }
    if (time_left != PHL_FOREVER) /* the timeout is meant for the grant, and may be 0 */
        time_left = MAX(time_left, PHL_MS(5000));
    (void)phl_outcome_id(publication->outcome, &publication->id);
    int code = await_one(connection, publication, time_left);
    if (!code && publication->state != PHL_DONE && !interrupt_caught())
        report(CODE_SUCCESS, "the value is written, but its watchers were not told");
    return code;
}

static int replace(phl_connection *connection, const char *name, phl_value value,
                   const struct input *input)
{
    int64_t start = g_get_monotonic_time();
    phl_buffer buffer = {0};
    struct awaited grant = {0};
    struct awaited publication = {0};
    interrupt_catch(); /* a writer that exits without releasing fails its epoch */
    int error = phl_acquire(value, PHL_OVERWRITE, &buffer, &grant.outcome);
    if (!error)
        error = phl_publish(value, name, &publication.outcome);
    int code = error ? report_call(error) : await_grant(connection, &grant);
    if (!code)
        code = fill(buffer, input);
    if (code && !error)
        (void)phl_cancel(publication.outcome);
    (void)phl_buffer_release(buffer);
    error = phl_flush(connection);
    if (code || error)
        return code ? code : report_call(error);
    return await_publication(connection, &publication, await_time_left(start, timeout));
}

static int store(phl_connection *connection, const char *name, const struct input *input)
{
    phl_value_spec spec = {
        .size = sizeof spec,
        .name = name,
        .type = type,
        .data = input->bytes,
        .data_size = input->size,
        .flags = PHL_CONSTRUCTED,
        .node_plus_one = node_plus_one,
    };
    phl_value value;
    int made = phl_value_create(connection, &spec, &value);
    if (made == 0)
        return replace(connection, name, value, input);
    int error = made < 0 ? made : phl_flush(connection);
    return error ? report_call(error) : CODE_SUCCESS;
}

static int put_value(phl_connection *connection, char **operands)
{
    phl_status *status;
    int error = phl_status_get(connection, &status);
    if (error)
        return report_call(error);
    struct input input = {0};
    int code = read_input(&input, status->store_capacity);
    phl_status_free(status);
    if (!code)
        code = store(connection, *operands, &input);
    g_free(input.bytes);
    interrupt_reraise();
    return code;
}

const struct command value_put_command = {
    .name = "value put",
    .summary = "Set a value to the bytes of standard input",
    .details = "It makes a missing name. Otherwise it waits for the jobs that were submitted on\n"
               "the value before, and heals it if one of them failed. 'value watch' sees both.\n\n"
               "Examples:\n"
               "  phalanstery value put samples <samples.bin\n"
               "  echo hello | phalanstery value put notes\n",
    .flags = flags,
    .operands = "NAME",
    .check = check_put,
    .needs_running_daemon = true,
    .run_connected = put_value,
};
