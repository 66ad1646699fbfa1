#include "tests/faults/healthy.h"

#include "tests/faults/batch.h"
#include "tests/system/daemon.h"

#include <sys/socket.h>
#include <unistd.h>

static void publish_news(struct client *client)
{
    phl_value news = client_new_cell(client, g_rand_int(client->random));
    MUST(phl_publish(news, NAME_NEWS, NULL));
    MUST(phl_value_free(news));
}

static void work(struct board *board, const char *socket, uint32_t seed, int line)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct client trusting = {board, &board->healthy_results, random, NULL, {{0}}};
    struct client fencing = trusting;
    client_connect(&trusting, socket, 0);
    client_load(&trusting, PHL_TRUSTED);
    client_connect(&fencing, socket, 0);
    client_load(&fencing, 0);
    char byte;
    for (ssize_t asked; (asked = recv(line, &byte, 1, MSG_DONTWAIT)) != 0;) {
        batch_check(&trusting, PLACE_OWN);
        batch_check(&fencing, PLACE_OWN);
        if (client_roll(&fencing, 4) == 0)
            batch_check(&fencing, PLACE_SHARED);
        if (client_roll(&trusting, 4) == 0)
            publish_news(&trusting);
        if (asked > 0 && send(line, &byte, 1, MSG_NOSIGNAL) != 1)
            die("cannot answer");
    }
    if (MUST(phl_finish(trusting.connection, PHL_FOREVER, NULL)) != PHL_DONE)
        die("a publish failed: %s", phl_last_error());
    client_disconnect(&trusting);
    client_disconnect(&fencing);
}

void healthy_start(struct healthy *healthy, struct board *board, const char *socket, uint32_t seed)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die("cannot make a pair of sockets");
    *healthy = (struct healthy){test_process_fork(), ends[0]};
    if (healthy->pid < 0)
        die("cannot fork");
    if (healthy->pid == 0) {
        work(board, socket, seed, ends[1]);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
}

void healthy_prove(const struct healthy *healthy)
{
    char byte = 0;
    if (send(healthy->line, &byte, 1, MSG_NOSIGNAL) != 1 || recv(healthy->line, &byte, 1, 0) != 1)
        die("the healthy client has gone");
}

void healthy_stop(const struct healthy *healthy)
{
    shutdown(healthy->line, SHUT_WR);
    if (test_process_wait(healthy->pid) != 0)
        die("the healthy client has failed");
    close(healthy->line);
}
