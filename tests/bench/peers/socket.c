/* The floor for a round trip through the kernel: a word goes to another process and back. */
#include "examples/common/support.h"
#include "tests/bench/peers/peer.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int ends[2];
static pid_t echo;

static bool put(int end, uint64_t word)
{
    return send(end, &word, sizeof word, MSG_NOSIGNAL) == sizeof word;
}

static bool get(int end, uint64_t *word)
{
    return recv(end, word, sizeof *word, MSG_WAITALL) == sizeof *word;
}

static uint64_t exchange(uint64_t word)
{
    if (!put(ends[0], word) || !get(ends[0], &word))
        die(EXIT_FAILURE, "a word did not come back");
    return word;
}

static uint64_t roundtrip(uint64_t n, uint64_t grain)
{
    (void)grain;
    for (uint64_t i = 0; i < n; i++)
        tally_add(exchange(i));
    return 0;
}

static void start(void)
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        die(EXIT_FAILURE, "cannot make a socket: %s", strerror(errno));
    echo = fork_child();
    if (echo == 0) {
        close(ends[0]);
        for (uint64_t word; get(ends[1], &word) && put(ends[1], word);)
            ;
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    exchange(0);
}

static void stop(void)
{
    close(ends[0]);
    join_children(&echo, 1);
}

/* A temporary value is measured against one round trip. */
const struct peer peer = {
    .start = start,
    .stop = stop,
    .roundtrip = roundtrip,
    .temporaries = roundtrip,
};
