#include "tests/soak/crowd.h"

#include "tests/system/daemon.h"

#include <phalanstery/inspect.h>

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DOOMED = 0,
    CHORES_IN_A_WAVE = 12,
};

static void work(struct crowd *crowd, size_t seat, struct client *client, size_t index)
{
    crowd->doing[seat] = chores[index].name;
    chores[index].run(client);
    crowd->done[index]++;
    crowd->doing[seat] = NULL;
}

static void join(struct crowd *crowd, struct client *client, GRand *random, uint64_t flags)
{
    *client = (struct client){
        .board = &crowd->board, .results = &crowd->board.healthy_results, .random = random};
    client_connect(client, crowd->socket, flags);
}

struct crowd *crowd_new(const char *socket, GRand *random)
{
    struct crowd *crowd =
        mmap(NULL, sizeof *crowd, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    EXPECT(crowd != MAP_FAILED);
    crowd->socket = socket;
    struct client *residents = crowd->residents;
    join(crowd, &residents[0], random, 0);
    join(crowd, &residents[1], random, PHL_SOCKET_ONLY);
    client_load(&residents[0], PHL_KEEP);
    load(&residents[0], PHL_KEEP);
    MUST(phl_kernel_free(residents[0].mix[PLACE_SHARED]));
    client_load(&residents[0], PHL_TRUSTED);
    client_load(&residents[1], 0);
    return crowd;
}

void crowd_rehearse(struct crowd *crowd)
{
    for (size_t i = 0; i < RESIDENTS; i++)
        for (size_t index = 0; index < CHORES; index++)
            work(crowd, VISITORS, &crowd->residents[i], index);
}

void crowd_free(struct crowd *crowd)
{
    for (size_t i = 0; i < RESIDENTS; i++)
        client_disconnect(&crowd->residents[i]);
    munmap(crowd, sizeof *crowd);
}

__attribute__((noreturn)) static void visit(struct crowd *crowd, size_t seat, uint32_t seed)
{
    GRand *random = g_rand_new_with_seed(seed);
    struct client client;
    crowd->doing[seat] = "joining";
    join(crowd, &client, random, g_rand_boolean(random) ? PHL_SOCKET_ONLY : 0);
    client_load(&client, g_rand_boolean(random) ? PHL_TRUSTED : 0);
    for (unsigned count = 0; seat == DOOMED || count < CHORES_IN_A_WAVE; count++)
        work(crowd, seat, &client, client_roll(&client, CHORES_OF_VISITORS));
    client_disconnect(&client);
    _exit(EXIT_SUCCESS);
}

void crowd_wave(struct crowd *crowd)
{
    struct client *residents = crowd->residents;
    pid_t visitors[VISITORS];
    for (size_t seat = 0; seat < VISITORS; seat++) {
        uint32_t seed = g_rand_int(residents->random);
        visitors[seat] = test_process_fork();
        EXPECT(visitors[seat] >= 0);
        if (visitors[seat] == 0)
            visit(crowd, seat, seed);
    }
    unsigned fatal = client_roll(residents, CHORES_IN_A_WAVE);
    for (unsigned count = 0; count < CHORES_IN_A_WAVE; count++) {
        work(crowd, VISITORS, &residents[count % RESIDENTS], client_roll(residents, CHORES));
        if (count == fatal)
            kill(visitors[DOOMED], SIGKILL);
    }
    for (size_t seat = 0; seat < VISITORS; seat++) {
        int status = test_process_wait(visitors[seat]);
        const char *chore = atomic_exchange(&crowd->doing[seat], NULL);
        if (status != (seat == DOOMED ? 128 + SIGKILL : EXIT_SUCCESS))
            die("a visitor ended with the status %d, at: %s", status, chore ? chore : "leaving");
    }
    crowd->waves++;
}

static int unlink_value(const phl_value_info *info, void *connection)
{
    /* A client that was killed may still be unlinking it. */
    (void)phl_value_unlink(connection, info->name);
    return 0;
}

void crowd_tidy(struct crowd *crowd)
{
    phl_connection *connection = crowd->residents->connection;
    for (size_t i = 0; i < RESIDENTS; i++)
        EXPECT(phl_finish(crowd->residents[i].connection, PHL_FOREVER, NULL) == PHL_DONE);
    MUST(phl_values_list(connection, unlink_value, connection));
}

void crowd_report(const struct crowd *crowd)
{
    printf("%" PRIu64 " clients came and went, and %" PRIu64 " of them were killed\nchores:",
           crowd->waves * VISITORS, crowd->waves);
    for (size_t index = 0; index < CHORES; index++)
        printf("%s %s %" PRIu64, index ? "," : "", chores[index].name, crowd->done[index]);
    putchar('\n');
}
