#include "client/lib/transport/request.h"

#include "client/lib/base/clock.h"
#include "client/lib/transport/event.h"

#include <poll.h>

/* The daemon may be unable to read until it has written, so a sender that must wait reads too. */
static void wait_for_room(phl_connection *connection)
{
    struct pollfd socket = {connection->socket, POLLIN | POLLOUT, 0};
    if (poll(&socket, 1, -1) < 0 && errno != EINTR)
        connection_break(connection, "waiting to send", -errno);
    else if (socket.revents & ~POLLOUT)
        events_drain(connection);
}

static int send_output(phl_connection *connection, int fd)
{
    size_t fd_count = fd >= 0;
    while (!connection->lost && byte_queue_size(&connection->output) > 0) {
        ssize_t sent = frame_send(&connection->output, connection->socket, &fd, fd_count);
        if (sent >= 0) {
            fd_count = 0;
        } else if (sent == -EAGAIN) {
            wait_for_room(connection);
        } else if (sent != -EINTR) {
            events_drain(connection); /* a fatal event tells more than the errno */
            connection_break(connection, "sending", (int)sent);
        }
    }
    return connection_check(connection);
}

static void note_sent(phl_connection *connection, const Phlwire__Request *request)
{
    switch (request->body_case) {
    case PHLWIRE__REQUEST__BODY_AWAIT:
        return;
    case PHLWIRE__REQUEST__BODY_DOORBELL:
    case PHLWIRE__REQUEST__BODY_VIGIL:
        break;
    case PHLWIRE__REQUEST__BODY_FLUSH:
        connection->unflushed = false;
        connection->flushed = connection->tail;
        break;
    default:
        connection->unflushed = true;
    }
    connection->announced = connection->tail;
}

static int transmit(phl_connection *connection, Phlwire__Request *request, int fd)
{
    int error = connection_check(connection);
    if (error < 0)
        return error;
    /* An Await leaves the ring to the workers, which admit it faster than the server would. */
    if (request->body_case != PHLWIRE__REQUEST__BODY_AWAIT)
        request->ring_position = connection->tail;
    error = frame_append(&connection->output, &request->base);
    if (error == -EMSGSIZE ||
        byte_queue_size(&connection->output) > FRAME_HEADER + connection->limits.frame) {
        byte_queue_deinit(&connection->output);
        return FAIL(-E2BIG, "the request is larger than the limit \"frame\" of %llu bytes",
                    (unsigned long long)connection->limits.frame);
    }
    if (error < 0)
        return FAIL_MEMORY();
    note_sent(connection, request);
    return send_output(connection, fd);
}

int request_send(phl_connection *connection, Phlwire__Request *request)
{
    return transmit(connection, request, -1);
}

static void await_answer(phl_connection *connection, struct call *call, int64_t deadline)
{
    while (!call->answer && !connection->lost) {
        (void)events_sleep(connection, &call->sender, 0, deadline, NULL);
        if (!call->answer && deadline_passed(deadline))
            connection_break(connection, "waiting for an answer", -ETIMEDOUT);
    }
}

int request_exchange(phl_connection *connection, Phlwire__Request *request, int fd,
                     int64_t deadline, Phlwire__Event **answer)
{
    struct call call = {.request = request};
    request->serial = ++connection->serial;
    events_expect(connection, &call);
    int error = transmit(connection, request, fd);
    if (error == 0)
        await_answer(connection, &call, deadline);
    if (!call.answer) {
        events_forget(connection, &call);
        return error < 0 ? error : FAIL(-ECONNRESET, "%s", connection->lost_reason);
    }

    error = call.answer->reply->error ? error_report(call.answer->reply->error) : 0;
    if (error == 0 && answer)
        *answer = call.answer;
    else
        frame_message_free(&call.answer->base);
    return error;
}

int request_call(phl_connection *connection, Phlwire__Request *request, Phlwire__Event **answer)
{
    return request_exchange(connection, request, -1, NEVER, answer);
}

int request_number(phl_connection *connection, Phlwire__Request *request, uint64_t *number)
{
    Phlwire__Event *answer;
    int error = request_call(connection, request, &answer);
    if (error < 0)
        return error;
    if (number)
        *number = answer->reply->number;
    frame_message_free(&answer->base);
    return 0;
}

int request_make(phl_connection *connection, Phlwire__Request *request, enum handle_kind kind,
                 uint64_t *field, uint64_t *number)
{
    int error = handle_new(&connection->handles, kind, field);
    if (error < 0)
        return error;
    error = request_number(connection, request, number);
    if (error < 0)
        handle_free(&connection->handles, *field);
    return error;
}

int request_outcome(phl_connection *connection, Phlwire__Request *request, uint64_t *field,
                    phl_outcome *outcome)
{
    if (!outcome)
        return request_call(connection, request, NULL);
    int error = request_make(connection, request, KIND_OUTCOME, field, NULL);
    if (error == 0)
        outcome->bits = *field;
    return error;
}

void request_flush_if_needed(phl_connection *connection)
{
    if (!connection->lost && (connection->unflushed || connection->flushed != connection->tail))
        (void)request_call(connection, EMPTY_REQUEST(FLUSH, flush), NULL);
}
