#include "tests/faults/mishap.h"

#include "client/lib/state/connection.h"
#include "tests/faults/quarry.h"
#include "tests/system/daemon.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    NOISE_ROUNDS = 16,
    NOISY_SLOTS = 256,
};

/* The forked child has the socket too, and waits to be killed. */
static pid_t fork_bystander(struct client *client, struct seat *seat)
{
    int ready[2];
    pid_t child = pipe(ready) == 0 ? fork() : -1;
    if (child < 0)
        die("cannot fork");
    if (child == 0) {
        if (phl_flush(client->connection) != -ECHILD)
            die("a forked child can use the connection");
        close(ready[1]);
        /* It outlives its parent, but not a test that has failed. */
        struct pollfd referee = {.fd = pidfd_open(client->board->referee, 0), .events = POLLIN};
        if (referee.fd >= 0)
            poll(&referee, 1, -1);
        _exit(EXIT_FAILURE);
    }
    close(ready[1]);
    char byte;
    if (client_roll(client, 2) && read(ready[0], &byte, 1) != 0)
        die("cannot wait for the child");
    close(ready[0]);
    seat->forked = child;
    return child;
}

static void fall_holding(struct client *client, struct seat *seat, bool forks)
{
    phl_value held;
    phl_value news;
    phl_buffer writing;
    phl_buffer reading;
    void *data;
    MUST(phl_value_open(client->connection, NAME_HELD, &held, NULL));
    MUST(phl_value_open(client->connection, NAME_NEWS, &news, NULL));
    MUST(phl_acquire(news, PHL_READ, &reading, NULL));
    MUST(phl_acquire(held, PHL_OVERWRITE, &writing, NULL));
    MUST(phl_buffer_resize(writing, CELL_WORDS_MAX * sizeof(uint64_t), &data));
    uint64_t stamp = g_rand_int(client->random);
    cell_fill(data, 0, CELL_WORDS_MAX / 2, stamp);

    pid_t child = forks ? fork_bystander(client, seat) : 0;
    raise(seat->signal);
    if (child && (kill(child, SIGKILL) < 0 || test_process_wait(child) != 128 + SIGKILL))
        die("the forked child has failed");

    cell_fill(data, CELL_WORDS_MAX / 2, CELL_WORDS_MAX, stamp);
    MUST(phl_buffer_release(writing));
    MUST(phl_buffer_release(reading));
    MUST(phl_value_free(held));
    MUST(phl_value_free(news));
}

static struct {
    char *page;
    size_t size;
    int signal;
} trap;

static void spring_trap(int number)
{
    (void)number;
    raise(trap.signal);
    mprotect(trap.page, trap.size, PROT_READ); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

/* Half of the arguments are on a page that faults, so the library itself is caught writing. */
static void fall_in_record(struct client *client, struct seat *seat)
{
    trap.size = sysconf(_SC_PAGESIZE);
    trap.signal = seat->signal;
    char *pages =
        mmap(NULL, 2 * trap.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        die("cannot map two pages");
    trap.page = pages + trap.size;
    struct mix_args *args = (struct mix_args *)(trap.page - sizeof *args / 2);
    *args = client_mix_args(client);
    phl_value target = client_new_cell(client, 1);
    phl_value source = client_new_cell(client, 2);
    mprotect(trap.page, trap.size, PROT_NONE);
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = spring_trap}, &before);
    MUST(phl_submit(client->connection,
                    PHL_JOB(client->mix[PLACE_OWN], PHL_ARGS(*args),
                            PHL_ACCESS(phl_write(target), phl_read(source))),
                    NULL));
    sigaction(SIGSEGV, &before, NULL);
    uint64_t stamp;
    MUST(cell_read(target, &stamp));
    if (stamp != stamp_mix(1, 2, args->salt))
        die("the job of a record that was written in two parts went wrong");
    MUST(phl_value_free(target));
    MUST(phl_value_free(source));
    munmap(pages, 2 * trap.size);
}

/* The end of the session races with the end of its host. */
static void fall_with_host(struct client *client, struct seat *seat)
{
    struct quarry quarry;
    quarry_corner(&quarry, client, PLACE_OWN);
    if (client_roll(client, 4) == 0)
        quarry_stop(&quarry);
    quarry_kill(&quarry);
    raise(seat->signal);
    quarry_mourn(&quarry);
}

/* A host needs neither its monitor nor its launcher until it ends. */
static void fall_with_launcher(struct client *client, struct seat *seat)
{
    struct quarry quarry;
    quarry_corner(&quarry, client, PLACE_OWN);
    pid_t monitor = test_process_parent(quarry.pid);
    pid_t launcher = test_process_parent(monitor);
    unsigned how = client_roll(client, 4);
    if (!launcher)
        die("a launcher has gone by itself");
    if (how < 2) {
        seat->stopped = how == 0 ? monitor : launcher;
        kill(seat->stopped, SIGSTOP);
    } else if (how == 2) {
        kill(launcher, SIGKILL);
    } else {
        quarry_orphan(&quarry);
    }
    raise(seat->signal);
    if (how == 3)
        quarry_mourn(&quarry);
    else
        quarry_spare(&quarry);
    if (how == 2) { /* later faults need a next host */
        MUST(phl_plugin_unload(client->connection, "faults"));
        client_load(client, 0);
    }
}

static void scribble(struct client *client, void *memory, size_t size)
{
    for (unsigned char *byte = memory; size > 0; size--)
        *byte++ = client_roll(client, 256);
}

static void send_half_a_frame(struct client *client)
{
    uint32_t words[16];
    scribble(client, words, sizeof words);
    words[0] = htole32(sizeof words + client_roll(client, 1 << 20));
    size_t size = 1 + client_roll(client, sizeof words);
    if (send(client->connection->socket, words, size, MSG_NOSIGNAL) != (ssize_t)size)
        die("cannot send half a frame");
}

/* Mostly over the newest records, which the daemon may be reading, and often a single bit. */
static void spoil_ring(struct client *client, struct session_memory *shared)
{
    uint64_t tail = client->connection->tail;
    size_t at = (tail - 1 - client_roll(client, 256)) % RING_BYTES;
    unsigned how = client_roll(client, 32);
    if (how < 24) {
        shared->ring[at] ^= 1U << client_roll(client, 8);
    } else if (how < 29) {
        scribble(client, shared->ring + at, MIN(how * how, RING_BYTES - at));
    } else if (how == 29) {
        memset(shared->ring, (int)client_roll(client, 256), RING_BYTES);
    } else if (how == 30) {
        shared->tail = tail + client_roll(client, 512) - 256;
    } else {
        scribble(client, &shared->tail, sizeof shared->tail);
    }
}

static void spoil_table(struct client *client, struct session_memory *shared)
{
    mprotect(shared, sizeof *shared, PROT_READ | PROT_WRITE); /* the library opens what it uses */
    scribble(client, shared->slots, NOISY_SLOTS * sizeof *shared->slots);
    scribble(client, &shared->slots[client_roll(client, RING_SLOTS)], sizeof *shared->slots);
    if (client_roll(client, 4) == 0)
        scribble(client, &shared->head, (char *)shared->ring - (char *)&shared->head);
}

/*
 * Noise can turn a record into any other, and a slot into any view of the store. So the victim
 * holds no value that others use, and follows no pointer afterwards. Any call may fail.
 */
static void make_noise(struct client *client, bool in_ring)
{
    phl_connection *connection = client->connection;
    phl_value target = client_new_cell(client, 1);
    phl_value source = client_new_cell(client, 2);
    MUST(phl_flush(connection));
    for (unsigned round = 0; round < NOISE_ROUNDS; round++) {
        phl_outcome outcome = {0};
        phl_buffer buffer = {0};
        struct mix_args args = client_mix_args(client);
        (void)phl_submit(connection,
                         PHL_JOB(client->mix[client_roll(client, PLACES)], PHL_ARGS(args),
                                 PHL_ACCESS(phl_write(target), phl_read(source)),
                                 PHL_FLAGS(PHL_NO_WAIT)),
                         &outcome);
        (void)phl_acquire(target, PHL_READ, &buffer, NULL);
        (void)phl_buffer_release(buffer);
        (in_ring ? spoil_ring : spoil_table)(client, connection->shared);
        if (client_roll(client, 4) == 0)
            (void)phl_flush(connection);
        if (client_roll(client, 2))
            (void)phl_outcome_free(outcome);
    }
}

void mishap_meet(struct client *client, struct seat *seat, enum fault fault)
{
    if (fault == FAULT_HOLDING || fault == FAULT_AFTER_FORK) {
        fall_holding(client, seat, fault == FAULT_AFTER_FORK);
    } else if (fault == FAULT_IN_RECORD) {
        fall_in_record(client, seat);
    } else if (fault == FAULT_OWN_HOST) {
        fall_with_host(client, seat);
    } else if (fault == FAULT_OWN_LAUNCHER) {
        fall_with_launcher(client, seat);
    } else {
        if (fault == FAULT_IN_FRAME)
            send_half_a_frame(client);
        else
            make_noise(client, fault == FAULT_RING_NOISE);
        raise(seat->signal);
    }
}
