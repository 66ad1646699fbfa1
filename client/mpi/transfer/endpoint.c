#include "client/mpi/transfer/endpoint.h"

#include <assert.h>
#include <glib.h>
#include <string.h>

/* The analyzer takes a request that is tested, and not waited for, to be lost. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

enum {
    TAG_NOTE,
    TAG_DATA,
};

enum {
    DISCARD_SLEEP_US = 1024,
};

static_assert(offsetof(struct note, fault.text) == 64, "all ranks must agree on a note");

struct letter {
    STAILQ_ENTRY(letter) link;
    MPI_Request request;
    char bytes[];
};

void mailbox_init(struct mailbox *mailbox, MPI_Comm communicator)
{
    mailbox->communicator = communicator;
    STAILQ_INIT(&mailbox->outgoing);
}

/* Synchronous, so that an empty mailbox proves that everything has arrived. */
void mail_send(struct mailbox *mailbox, int to, const struct note *note)
{
    size_t size = offsetof(struct note, fault.text) + strlen(note->fault.text) + 1;
    struct letter *letter = g_malloc(sizeof *letter + size);
    memcpy(letter->bytes, note, size);
    STAILQ_INSERT_TAIL(&mailbox->outgoing, letter, link);
    mailbox->sent++;
    MPI_Issend(letter->bytes, (int)size, MPI_BYTE, to, TAG_NOTE, mailbox->communicator,
               &letter->request);
}

bool mail_receive(struct mailbox *mailbox, int *from, struct note *note)
{
    int found = 0;
    MPI_Message message;
    MPI_Status status;
    /* Open MPI reads the network only after it has looked. */
    for (int look = 0; look < 2 && !found; look++)
        MPI_Improbe(MPI_ANY_SOURCE, TAG_NOTE, mailbox->communicator, &found, &message, &status);
    if (!found)
        return false;
    *from = status.MPI_SOURCE;
    MPI_Mrecv(note, sizeof *note, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    return true;
}

MPI_Request mail_send_data(struct mailbox *mailbox, int to, const void *data, size_t size)
{
    MPI_Request request;
    mailbox->sent++;
    MPI_Isend(data, (int)size, MPI_BYTE, to, TAG_DATA, mailbox->communicator, &request);
    return request;
}

MPI_Request mail_receive_data(struct mailbox *mailbox, int from, void *data, size_t size)
{
    MPI_Request request;
    MPI_Irecv(data, (int)size, MPI_BYTE, from, TAG_DATA, mailbox->communicator, &request);
    return request;
}

static bool is_complete(MPI_Request *request)
{
    int complete;
    MPI_Test(request, &complete, MPI_STATUS_IGNORE);
    return complete;
}

bool mailbox_sweep(struct mailbox *mailbox)
{
    struct letter *letter;
    while ((letter = STAILQ_FIRST(&mailbox->outgoing)) && is_complete(&letter->request)) {
        STAILQ_REMOVE_HEAD(&mailbox->outgoing, link);
        g_free(letter);
    }
    return !letter;
}

static void discard(struct mailbox *mailbox)
{
    int from;
    struct note note;
    if (!mail_receive(mailbox, &from, &note))
        g_usleep(DISCARD_SLEEP_US);
}

void mailbox_deinit(struct mailbox *mailbox)
{
    while (!mailbox_sweep(mailbox))
        discard(mailbox);
    MPI_Request barrier;
    MPI_Ibarrier(mailbox->communicator, &barrier);
    while (!is_complete(&barrier))
        discard(mailbox);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
