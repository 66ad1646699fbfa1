#include "client/mpi/transfer/endpoint.h"

#include <assert.h>
#include <glib.h>
#include <string.h>

/* The analyzer takes a request that is tested, and not waited for, to be lost. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

enum {
    TAG_CONTROL,
    TAG_DATA,
};

enum {
    DISCARD_SLEEP_US = 1024,
};

static_assert(offsetof(struct control, failure.text) == 64, "all ranks must agree on this layout");

struct pending_send {
    STAILQ_ENTRY(pending_send) link;
    MPI_Request request;
    char bytes[];
};

void endpoint_init(struct endpoint *endpoint, MPI_Comm communicator)
{
    endpoint->communicator = communicator;
    STAILQ_INIT(&endpoint->outgoing);
}

/* The send is synchronous, so that an empty `outgoing` proves that everything has arrived. */
void endpoint_send_control(struct endpoint *endpoint, int to, const struct control *control)
{
    size_t size = offsetof(struct control, failure.text) + strlen(control->failure.text) + 1;
    struct pending_send *pending = g_malloc(sizeof *pending + size);
    memcpy(pending->bytes, control, size);
    STAILQ_INSERT_TAIL(&endpoint->outgoing, pending, link);
    endpoint->sent++;
    MPI_Issend(pending->bytes, (int)size, MPI_BYTE, to, TAG_CONTROL, endpoint->communicator,
               &pending->request);
}

bool endpoint_receive_control(struct endpoint *endpoint, int *from, struct control *control)
{
    int found = 0;
    MPI_Message message;
    MPI_Status status;
    /* Open MPI reads the network only after it has searched its queue, so probe twice. */
    for (int look = 0; look < 2 && !found; look++)
        MPI_Improbe(MPI_ANY_SOURCE, TAG_CONTROL, endpoint->communicator, &found, &message, &status);
    if (!found)
        return false;
    *from = status.MPI_SOURCE;
    MPI_Mrecv(control, sizeof *control, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    return true;
}

MPI_Request endpoint_send_data(struct endpoint *endpoint, int to, const void *data, size_t size)
{
    MPI_Request request;
    endpoint->sent++;
    MPI_Isend(data, (int)size, MPI_BYTE, to, TAG_DATA, endpoint->communicator, &request);
    return request;
}

MPI_Request endpoint_receive_data(struct endpoint *endpoint, int from, void *data, size_t size)
{
    MPI_Request request;
    MPI_Irecv(data, (int)size, MPI_BYTE, from, TAG_DATA, endpoint->communicator, &request);
    return request;
}

static bool is_complete(MPI_Request *request)
{
    int complete;
    MPI_Test(request, &complete, MPI_STATUS_IGNORE);
    return complete;
}

bool endpoint_reap(struct endpoint *endpoint)
{
    struct pending_send *pending;
    while ((pending = STAILQ_FIRST(&endpoint->outgoing)) && is_complete(&pending->request)) {
        STAILQ_REMOVE_HEAD(&endpoint->outgoing, link);
        g_free(pending);
    }
    return !pending;
}

static void discard(struct endpoint *endpoint)
{
    int from;
    struct control control;
    if (!endpoint_receive_control(endpoint, &from, &control))
        g_usleep(DISCARD_SLEEP_US);
}

void endpoint_deinit(struct endpoint *endpoint)
{
    while (!endpoint_reap(endpoint))
        discard(endpoint);
    MPI_Request barrier;
    MPI_Ibarrier(endpoint->communicator, &barrier);
    while (!is_complete(&barrier))
        discard(endpoint);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
