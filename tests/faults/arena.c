#include "tests/faults/arena.h"

#include "tests/faults/quarry.h"
#include "tests/faults/victim.h"
#include "tests/system/daemon.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void start_victim(struct arena *arena, size_t index)
{
    uint32_t seed = g_rand_int(arena->referee.random);
    pid_t pid = arena->victims[index] = test_process_fork();
    if (pid < 0)
        die("cannot fork");
    if (pid == 0)
        victim_run(arena->referee.board, &arena->referee.board->seats[index], arena->socket, seed);
}

/* A victim ends in no other way unless it has found something wrong. */
static void await_signal(pid_t pid, int number)
{
    int status = 0;
    if (waitpid(pid, &status, WUNTRACED) != pid ||
        !(number == SIGSTOP ? WIFSTOPPED(status)
                            : WIFSIGNALED(status) && WTERMSIG(status) == number))
        die("process %d has the status %#x instead of signal %d", pid, status, number);
}

static void kill_child(pid_t pid)
{
    kill(pid, SIGKILL);
    await_signal(pid, SIGKILL);
}

static phl_value new_named_cell(struct arena *arena, const char *name)
{
    phl_value_spec spec = {
        .size = sizeof spec, .name = name, .data_size = sizeof(uint64_t), .flags = PHL_CONSTRUCTED};
    phl_value cell;
    MUST(phl_value_create(arena->referee.connection, &spec, &cell));
    return cell;
}

void arena_open(struct arena *arena)
{
    arena->commons = new_named_cell(arena, NAME_COMMONS);
    arena->held = new_named_cell(arena, NAME_HELD);
    MUST(phl_value_free(new_named_cell(arena, NAME_NEWS)));
    healthy_start(&arena->healthy, arena->referee.board, arena->socket,
                  g_rand_int(arena->referee.random));
    for (size_t i = 0; i < VICTIMS; i++)
        start_victim(arena, i);
}

void arena_close(struct arena *arena)
{
    for (size_t i = 0; i < VICTIMS; i++)
        kill_child(arena->victims[i]);
    healthy_stop(&arena->healthy);
    MUST(phl_value_free(arena->commons));
    MUST(phl_value_free(arena->held));
    MUST(phl_value_unlink(arena->referee.connection, NAME_COMMONS));
    MUST(phl_value_unlink(arena->referee.connection, NAME_HELD));
    MUST(phl_value_unlink(arena->referee.connection, NAME_NEWS));
}

static void fell(struct arena *arena, size_t index, enum fault fault, int number)
{
    struct seat *seat = &arena->referee.board->seats[index];
    if (fault == FAULT_STARTING) {
        kill_child(arena->victims[index]);
        start_victim(arena, index);
    }
    if (fault == FAULT_STARTING || fault == FAULT_ANYWHERE) {
        client_dither(&arena->referee);
        kill(arena->victims[index], number);
    } else {
        seat->signal = number;
        seat->order = fault;
    }
    await_signal(arena->victims[index], number);
}

static enum fate strike_victim(struct arena *arena, enum fault fault)
{
    size_t index = client_roll(&arena->referee, VICTIMS);
    bool is_fatal =
        fault == FAULT_IN_FRAME || fault == FAULT_RING_NOISE || fault == FAULT_TABLE_NOISE;
    enum fate fate = client_roll(&arena->referee, is_fatal ? FATE_STOPPED_AND_CONTINUED : FATES);
    fell(arena, index, fault, fate == FATE_KILLED ? SIGKILL : SIGSTOP);
    healthy_prove(&arena->healthy);
    pid_t stopped = atomic_exchange(&arena->referee.board->seats[index].stopped, 0);
    if (stopped)
        kill(stopped, SIGCONT);
    pid_t forked = atomic_exchange(&arena->referee.board->seats[index].forked, 0);
    if (fate == FATE_STOPPED_AND_KILLED)
        kill_child(arena->victims[index]);
    if (fate == FATE_STOPPED_AND_CONTINUED)
        kill(arena->victims[index], SIGCONT);
    else
        start_victim(arena, index);

    /* A forked child still has the socket open, and must not keep the session alive. */
    uint64_t stamp = 0;
    if (fault == FAULT_HOLDING || fault == FAULT_AFTER_FORK) {
        int code = cell_read(arena->held, &stamp);
        if (code != (fate == FATE_STOPPED_AND_CONTINUED ? 0 : -EOWNERDEAD))
            die("reading what a victim held gave %d", code);
    }
    if (forked && fate != FATE_STOPPED_AND_CONTINUED)
        kill_child(forked);
    MUST(phl_value_set(arena->commons, &stamp, sizeof stamp));
    return fate;
}

static struct client visit(const struct arena *arena)
{
    struct client visitor = arena->referee;
    client_connect(&visitor, arena->socket, 0);
    MUST(phl_kernel_find(visitor.connection, "faults.mix", &visitor.mix[PLACE_SHARED]));
    return visitor;
}

/* The healthy client has no say while a host is stopped, since it has jobs there too. */
static enum fate strike_shared_host(struct arena *arena)
{
    struct client visitor = visit(arena); /* a session that has lost that host gets its own */
    enum fate fate = client_roll(&visitor, FATES);
    struct quarry quarry;
    quarry_corner(&quarry, &visitor, PLACE_SHARED);
    if (fate != FATE_KILLED)
        quarry_stop(&quarry);
    if (fate == FATE_STOPPED_AND_CONTINUED) {
        quarry_spare(&quarry);
    } else {
        quarry_kill(&quarry);
        quarry_mourn(&quarry);
    }
    client_disconnect(&visitor);
    healthy_prove(&arena->healthy);
    return fate;
}

/* A job that has started in the shared host needs that, so only a new session must get on then. */
static enum fate hang_kernels(struct arena *arena)
{
    struct client hanger = visit(arena);
    bool is_shared = client_roll(&hanger, 2);
    bool stops = client_roll(&hanger, 2);
    if (!is_shared)
        client_load(&hanger, 0);
    g_autofree phl_outcome *jobs = g_new(phl_outcome, arena->workers);
    pid_t host = 0;
    for (unsigned i = 0; i < arena->workers; i++)
        host = quarry_start(hanger.connection, "faults.hang", 0, &jobs[i]);
    if (stops)
        kill(host, SIGSTOP);

    struct client newcomer = visit(arena);
    batch_check(&newcomer, PLACE_SHARED);
    client_disconnect(&newcomer);
    if (!is_shared)
        healthy_prove(&arena->healthy);

    kill(host, SIGCONT);
    for (unsigned i = 0; i < arena->workers; i++)
        quarry_end(jobs[i]);
    client_disconnect(&hanger);
    healthy_prove(&arena->healthy);
    return stops ? FATE_STOPPED_AND_CONTINUED : FATE_KILLED;
}

static enum fate strike_from_ambush(struct arena *arena)
{
    ambush_lay(&arena->ambushes, &arena->referee, arena->socket);
    healthy_prove(&arena->healthy);
    return FATE_KILLED;
}

enum fate arena_strike(struct arena *arena, enum fault fault)
{
    if (fault == FAULT_AMBUSH)
        return strike_from_ambush(arena);
    if (fault == FAULT_HUNG)
        return hang_kernels(arena);
    return fault == FAULT_SHARED_HOST ? strike_shared_host(arena) : strike_victim(arena, fault);
}
