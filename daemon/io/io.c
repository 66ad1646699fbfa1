#include "daemon/io/io.h"

#include "daemon/io/aside.h"
#include "daemon/io/direct.h"
#include "daemon/io/uring.h"

#include <errno.h>
#include <signal.h>

int io_init(struct io *io, struct event_base *loop, struct executor *executor)
{
    /* What a client's file does to a transfer is that job's error, and must not stop the daemon. */
    static const int ignored[] = {SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        (void)signal(ignored[i], SIG_IGN);
    direct_init();
    *io = (struct io){loop, executor, uring_new(io)};
    return io->uring ? 0 : -ENOMEM;
}

void io_deinit(struct io *io)
{
    asides_end();
    uring_free(io->uring);
    *io = (struct io){0};
}
