/*
 * Four jobs on one value go to the host together: a head and a target that write, a reader, and a
 * tail that writes. The writers recover, so each must run whatever became of those before it.
 *
 * A state that lasts is held by a kernel that waits. One that lasts for a few instructions is
 * reached by single-stepping the host's thread, and the daemon is stopped where it would end one.
 */
#include "tests/faults/ambush.h"

#include "tests/faults/decoy.h"
#include "tests/system/daemon.h"
#include "tests/system/spy.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    JOBS = ROLE_CHILD,
    GLANCE_US = 200,
};

static const struct plan {
    const char *name;
    enum seen seen;
    uint32_t head_cues, target_cues;
    int head_code, target_code;
} plans[MOMENTS] = {
    [MOMENT_QUEUED] = {"forwarded, not admitted", SEEN_QUEUED, 0, 0, 0, 0},
    [MOMENT_ADMITTED] = {"behind a predecessor", SEEN_ADMITTED, CUE_HOLDS, 0, -EOWNERDEAD, 0},
    [MOMENT_STARTED] = {"started", SEEN_STARTED, 0, CUE_HOLDS, 0, -EOWNERDEAD},
    [MOMENT_WITH_CHILDREN] = {"waiting for children", SEEN_STARTED, 0, CUE_BREEDS, 0, -EOWNERDEAD},
    [MOMENT_AFTER_KERNEL] = {"past its kernel, not ended", SEEN_RESULT, 0, CUE_HOLDS, 0,
                             -EOWNERDEAD},
    [MOMENT_ENDED] = {"ended, not completed", SEEN_ENDED, 0, CUE_HOLDS, 0, 0},
    [MOMENT_COMPLETED] = {"completed, not collected", SEEN_COMPLETED, 0, CUE_HOLDS, 0, 0},
    [MOMENT_REVOKED] = {"revoked", SEEN_REVOKED, CUE_HOLDS, 0, -EOWNERDEAD, -ECANCELED},
    [MOMENT_INTERRUPTED] = {"interrupted", SEEN_INTERRUPTED, 0, CUE_HOLDS, 0, -ECANCELED},
    [MOMENT_RETURNED] = {"returned", SEEN_RETURNED, CUE_HOLDS | CUE_FAILS, 0, -EDOM, 0},
};

struct ambush {
    enum moment moment;
    struct client client;
    phl_kernel act;
    int notes[2], go[2];
    uint32_t salt;
    pid_t daemon, host;
    bool is_daemon_stopped;
    pid_t holder, traced; /* threads of the host */
    struct spy spy;
    struct sighting target;

    phl_value cell;
    phl_outcome jobs[JOBS];
    phl_id ids[JOBS];
    unsigned runs[ROLES];
};

/* Setting the scene */

static phl_outcome submit(const struct ambush *ambush, enum role role, uint32_t cues)
{
    struct act_args args = {getpid(), ambush->notes[1], ambush->go[0], role, cues, ambush->salt};
    uint32_t mode = cues & CUE_WRITES ? PHL_WRITE | PHL_RECOVER : PHL_READ;
    phl_outcome job;
    MUST(phl_submit(ambush->client.connection,
                    PHL_JOB(ambush->act, PHL_ARGS(args), PHL_ACCESS(phl_use(ambush->cell, mode))),
                    &job));
    return job;
}

static struct note take_note(struct ambush *ambush)
{
    struct note note;
    if (read(ambush->notes[0], &note, sizeof note) != sizeof note || note.role >= ROLES)
        die("cannot read a kernel's note");
    ambush->runs[note.role]++;
    return note;
}

static void enter(struct ambush *ambush, const char *socket)
{
    char path[PATH_MAX];
    phl_status *status;
    client_connect(&ambush->client, socket, client_roll(&ambush->client, 4) ? 0 : PHL_SOCKET_ONLY);
    phl_connection *connection = ambush->client.connection;
    MUST(phl_plugin_load(connection, test_build_path(path, "tests/faults/.libs/decoy.so"), 0));
    MUST(phl_kernel_find(connection, "decoy.act", &ambush->act));
    MUST(phl_value_from(connection, NULL, sizeof(uint64_t), &ambush->cell));
    MUST(phl_status_get(connection, &status));
    ambush->daemon = (pid_t)status->pid;
    phl_status_free(status);
    if (pipe2(ambush->notes, O_CLOEXEC) < 0 || pipe2(ambush->go, O_CLOEXEC) < 0)
        die("cannot make pipes");

    MUST(phl_wait(submit(ambush, ROLE_READER, 0), PHL_FOREVER));
    ambush->host = take_note(ambush).host;
    ambush->runs[ROLE_READER] = 0;
}

static void leave(struct ambush *ambush)
{
    client_disconnect(&ambush->client);
    for (size_t end = 0; end < 2; end++) {
        close(ambush->notes[end]);
        close(ambush->go[end]);
    }
}

/* No event tells what is in the host's memory. */
static struct sighting await_record(const struct ambush *ambush, enum role role)
{
    struct sighting sighting;
    while (!spy_find(&ambush->spy, ambush->ids[role], &sighting))
        usleep(GLANCE_US);
    return sighting;
}

/* Afterwards nothing in the host moves by itself. */
static void line_up(struct ambush *ambush)
{
    const struct plan *plan = &plans[ambush->moment];
    const uint32_t cues[JOBS] = {CUE_WRITES | plan->head_cues, CUE_WRITES | plan->target_cues, 0,
                                 CUE_WRITES};
    /* A host whose thread is held need not admit the successors that come later. */
    stop_all_threads(ambush->host);
    for (enum role role = ROLE_HEAD; role <= ROLE_TAIL; role++) {
        ambush->jobs[role] = submit(ambush, role, cues[role]);
        MUST(phl_outcome_id(ambush->jobs[role], &ambush->ids[role]));
    }
    MUST(phl_flush(ambush->client.connection));
    struct sighting tail = await_record(ambush, ROLE_TAIL);
    ambush->target = await_record(ambush, ROLE_TARGET);
    if (ambush->moment == MOMENT_QUEUED)
        return;

    kill(ambush->host, SIGCONT);
    enum role holder = plan->head_cues                  ? ROLE_HEAD
                       : plan->target_cues & CUE_BREEDS ? ROLE_CHILD
                                                        : ROLE_TARGET;
    while (ambush->runs[holder] == 0)
        ambush->holder = take_note(ambush).thread;
    while (spy_look(&ambush->spy, tail) != SEEN_ADMITTED)
        usleep(GLANCE_US);
}

/* Reaching the moment */

static enum seen look(const struct ambush *ambush)
{
    return spy_look(&ambush->spy, ambush->target);
}

static void let_holder_go(const struct ambush *ambush)
{
    if (write(ambush->go[1], "", 1) != 1)
        die("cannot let a kernel go on");
}

static void stop_daemon(struct ambush *ambush)
{
    int status = 0;
    if (kill(ambush->daemon, SIGSTOP) < 0 || waitpid(ambush->daemon, &status, WUNTRACED) < 0 ||
        !WIFSTOPPED(status))
        die("the daemon has the status %#x instead of being stopped", status);
    ambush->is_daemon_stopped = true;
}

static void continue_daemon(struct ambush *ambush)
{
    if (ambush->is_daemon_stopped)
        kill(ambush->daemon, SIGCONT);
    ambush->is_daemon_stopped = false;
}

static void drive(const struct ambush *ambush, int request)
{
    int status = 0;
    if (ptrace(request, ambush->traced, NULL, NULL) < 0 ||
        waitpid(ambush->traced, &status, __WALL) < 0 || !WIFSTOPPED(status) ||
        (WSTOPSIG(status) != SIGTRAP && WSTOPSIG(status) != SIGURG)) /* which is then dropped */
        die("a thread that is traced has the status %#x", status);
}

/* False if the system forbids that. */
static bool step_until(struct ambush *ambush, enum seen seen)
{
    if (ptrace(PTRACE_SEIZE, ambush->holder, NULL, NULL) < 0)
        return false;
    ambush->traced = ambush->holder;
    stop_daemon(ambush);
    drive(ambush, PTRACE_INTERRUPT);
    let_holder_go(ambush);
    while (look(ambush) < seen)
        drive(ambush, PTRACE_SINGLESTEP);
    return true;
}

/* The host may need a new loan to return the job. The two never run together, so that is seen. */
static void take_turns_until_returned(struct ambush *ambush)
{
    stop_daemon(ambush);
    let_holder_go(ambush);
    for (;;) {
        usleep(GLANCE_US);
        stop_all_threads(ambush->host);
        if (look(ambush) != SEEN_ADMITTED)
            return;
        continue_daemon(ambush);
        usleep(GLANCE_US);
        stop_daemon(ambush);
        kill(ambush->host, SIGCONT);
    }
}

static void await_waiting(const struct ambush *ambush)
{
    for (int phase = 0; phase != PHL_WAITING; usleep(GLANCE_US)) {
        phl_job_info *info;
        MUST(phl_job_info_get(ambush->client.connection, ambush->ids[ROLE_TARGET], &info));
        phase = info->phase;
        phl_job_info_free(info);
    }
}

static void cancel_target(const struct ambush *ambush, int expected)
{
    int when = phl_cancel(ambush->jobs[ROLE_TARGET]);
    if (when != expected)
        die("a cancel gave %d instead of %d", when, expected);
}

/* False if the system forbids it. */
static bool reach_moment(struct ambush *ambush)
{
    enum moment moment = ambush->moment;
    if (moment == MOMENT_AFTER_KERNEL || moment == MOMENT_ENDED || moment == MOMENT_COMPLETED)
        return step_until(ambush, plans[moment].seen);
    if (moment == MOMENT_WITH_CHILDREN)
        await_waiting(ambush);
    else if (moment == MOMENT_REVOKED)
        cancel_target(ambush, PHL_BEFORE_START);
    else if (moment == MOMENT_INTERRUPTED)
        cancel_target(ambush, PHL_AFTER_START);
    else if (moment == MOMENT_RETURNED)
        take_turns_until_returned(ambush);
    return true;
}

static void kill_host(struct ambush *ambush)
{
    struct pollfd end = {.fd = pidfd_open(ambush->host, 0), .events = POLLIN};
    ambush->client.board->hosts_killed++;
    if (end.fd < 0 || pidfd_send_signal(end.fd, SIGKILL, NULL, 0) < 0)
        die("a host has gone by itself");
    /* A process has not ended until the tracer has reaped its thread. */
    if ((ambush->traced && waitpid(ambush->traced, NULL, __WALL) < 0) || poll(&end, 1, -1) != 1)
        die("cannot wait for the end of a host");
    close(end.fd);
    continue_daemon(ambush);
}

/* Judging */

static void expect(const struct ambush *ambush, enum role role, const char *what, int64_t found,
                   int64_t expected)
{
    static const char *const names[ROLES] = {"head", "target", "reader", "tail", "child"};
    if (found != expected)
        die("after a kill at \"%s\", the %s's %s is %" PRId64 " instead of %" PRId64,
            plans[ambush->moment].name, names[role], what, found, expected);
}

static void judge_job(const struct ambush *ambush, enum role role, int code, uint64_t stamp)
{
    uint64_t found = 0;
    int size = phl_result(ambush->jobs[role], &found, sizeof found);
    expect(ambush, role, "code", MIN(size, 0), code);
    if (code == 0) {
        expect(ambush, role, "result", (int64_t)found, (int64_t)stamp);
        return;
    }
    phl_error *error;
    MUST(phl_outcome_error(ambush->jobs[role], &error));
    expect(ambush, role, "origin", (int64_t)error->origin,
           (int64_t)ambush->ids[role == ROLE_READER ? ROLE_TARGET : role]);
    phl_error_free(error);
}

static void judge(struct ambush *ambush)
{
    const struct plan *plan = &plans[ambush->moment];
    const int codes[JOBS] = {plan->head_code, plan->target_code, plan->target_code, 0};
    const unsigned runs[ROLES] = {1, ambush->moment != MOMENT_REVOKED, plan->target_code == 0, 1,
                                  ambush->moment == MOMENT_WITH_CHILDREN};
    uint64_t stamp = 0;
    for (enum role role = ROLE_HEAD; role <= ROLE_TAIL; role++) {
        if (role != ROLE_READER && runs[role])
            stamp = stamp_mix(stamp, role, ambush->salt);
        judge_job(ambush, role, codes[role], stamp);
    }
    uint64_t found = 0;
    MUST(cell_read(ambush->cell, &found));
    expect(ambush, ROLE_TAIL, "value", (int64_t)found, (int64_t)stamp);

    MUST(phl_finish(ambush->client.connection, PHL_FOREVER, NULL));
    while (poll(&(struct pollfd){.fd = ambush->notes[0], .events = POLLIN}, 1, 0) == 1)
        take_note(ambush);
    for (enum role role = ROLE_HEAD; role < ROLES; role++)
        expect(ambush, role, "number of runs", ambush->runs[role], runs[role]);
}

/* False if the system forbids it. */
static bool spring(struct ambush *ambush)
{
    line_up(ambush);
    bool is_there = reach_moment(ambush);
    if (is_there)
        expect(ambush, ROLE_TARGET, "state", look(ambush), plans[ambush->moment].seen);
    kill_host(ambush);
    if (is_there)
        judge(ambush);
    return is_there;
}

void ambush_lay(struct ambushes *ambushes, struct client *referee, const char *socket)
{
    struct ambush ambush = {
        .moment = ambushes->laid++ % MOMENTS,
        .client = *referee,
        .salt = g_rand_int(referee->random),
    };
    enter(&ambush, socket);
    bool may_look = spy_open(&ambush.spy, ambush.host);
    if (may_look && spring(&ambush))
        ambushes->hits[ambush.moment]++;
    else
        ambushes->are_forbidden = true;
    if (may_look)
        spy_close(&ambush.spy);
    leave(&ambush);
}

void ambush_report(const struct ambushes *ambushes, bool needs_all)
{
    printf("%-28s%6s\n", "a host whose job was", "killed");
    for (enum moment moment = 0; moment < MOMENTS; moment++)
        printf("%-28s%6u\n", plans[moment].name, ambushes->hits[moment]);
    if (ambushes->are_forbidden)
        puts("some were left out, since this system does not let the test trace a host");
    fflush(stdout);
    for (enum moment moment = 0; moment < MOMENTS; moment++)
        if (needs_all && !ambushes->are_forbidden && ambushes->hits[moment] == 0)
            die("no kill has hit the state \"%s\"", plans[moment].name);
}
