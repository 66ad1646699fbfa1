/* The fixture: a kernel that plays a script, and records on the board what it sees. */
#include "tests/oracle/effect.h"

#include <phalanstery/plugin.h>

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    GO_ON = 0
};

struct player {
    const struct script *script;
    struct record *record;
    uint64_t hash;
    phl_outcome children[MAX_CHILDREN];
    phl_outcome gate;
    phl_promise *gate_promise;
    phl_promise *hang_promise;
};

static struct board *board;

static int board_attach(void)
{
    const char *path = getenv(BOARD_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return -ENOENT;
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return board == MAP_FAILED ? -ENOMEM : 0;
}

static void board_detach(void)
{
    munmap(board, sizeof *board);
}

static int board_time(void)
{
    return atomic_load(&board->time);
}

/* Relaxed, so that it hides no race from ThreadSanitizer. */
static uint64_t next_stamp(void)
{
    return atomic_fetch_add_explicit(&board->stamps, 1, memory_order_relaxed);
}

static int64_t microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void dawdle(int duration)
{
    int64_t end = microseconds() + duration;
    while (microseconds() < end)
        continue;
    sched_yield();
}

static uint32_t buffer_right(const struct player *player, int buffer)
{
    const struct script *script = player->script;
    return buffer < script->use_count ? right_of(script->uses[buffer].mode) : PHL_WRITE;
}

static int64_t touch(phl_job *job, struct player *player, int buffer)
{
    phl_shape shape = {phl_size(job, buffer), phl_rows(job, buffer), phl_stride(job, buffer)};
    void *data = player->script->number % 2
                     ? phl_data(job, buffer)
                     : phl_data_and_shape(job, buffer, memset(&shape, 0, sizeof shape));
    struct region region = {data, shape.size, shape.rows, shape.stride};
    return region_touch(region, buffer_right(player, buffer), &player->hash);
}

static int resize(phl_job *job, struct player *player, int buffer, int size)
{
    int error = phl_resize(job, buffer, size);
    if (!error && buffer_right(player, buffer) == PHL_OVERWRITE)
        touch(job, player, buffer);
    return error;
}

static int64_t peek(phl_job *job, struct player *player, phl_outcome outcome)
{
    unsigned char result[PHL_RESULT_MAX];
    int size = phl_peek_result(job, outcome, result, sizeof result);
    return result_digest(size, result, &player->hash);
}

static int64_t survey(phl_job *job, struct player *player)
{
    uint64_t digest = 0;
    for (int i = 0; i < player->script->after_count; i++)
        digest = hash_in(digest, (uint64_t)peek(job, player, phl_dependency(job, i)));
    return (uint32_t)digest;
}

static int spawn(phl_job *job, struct player *player, int index)
{
    const struct script *child = &board->scripts[player->script->children[index]];
    phl_access accesses[MAX_USES];
    phl_outcome after[MAX_AFTER + 1];
    for (int i = 0; i < child->use_count; i++) {
        struct use use = child->uses[i];
        accesses[i] = phl_use(use.is_range ? phl_held_range(job, use.target, use.offset, use.size)
                              : use.part == NONE ? phl_held(use.target)
                                                 : phl_held_part(use.target, use.part),
                              use.mode);
    }
    for (int i = 0; i < child->after_count; i++)
        after[i] = player->children[child->after[i]];
    if (child->gated && !player->gate_promise) {
        int error = phl_promise_new(job, &player->gate_promise, &player->gate);
        if (error)
            return error;
    }
    after[child->after_count] = player->gate;
    phl_job_spec spec = script_spec(child, accesses, after);
    spec.kernel = phl_kernel_named(job, kernel_name(child->kernel) + strlen(PLUGIN_PREFIX));
    return phl_spawn(job, &spec, child->watched ? &player->children[index] : NULL);
}

static int drop(phl_job *job, phl_outcome *child, enum verb how)
{
    int error = how == DO_DROP ? phl_drop(job, *child) : phl_free_handle(job, *child);
    *child = (phl_outcome){0};
    return error;
}

static void fulfill(phl_promise **promise)
{
    if (*promise)
        phl_promise_done(*promise, NULL, 0);
    *promise = NULL;
}

static phl_step hang(phl_job *job, struct player *player)
{
    phl_outcome never;
    int error = phl_promise_new(job, &player->hang_promise, &never);
    return error ? phl_fail(job, error, "cannot make a promise") : phl_await(job, never);
}

/* Does an action that stays within the step, and returns what it saw. */
static int64_t act(phl_job *job, struct player *player, struct action action)
{
    switch (action.verb) {
    case DO_TOUCH:
        return touch(job, player, action.target);
    case DO_RESIZE:
        return resize(job, player, action.target, action.amount);
    case DO_RELEASE:
        return phl_release(job, action.target);
    case DO_TAKE:
        return phl_take(job, action.target, action.amount);
    case DO_CREATE:
        return phl_create(job);
    case DO_SPAWN:
        return spawn(job, player, action.target);
    case DO_PEEK:
        return peek(job, player, player->children[action.target]);
    case DO_CANCEL:
        return phl_cancel_child(job, player->children[action.target]);
    case DO_DROP:
    case DO_FREE:
        return drop(job, &player->children[action.target], action.verb);
    case DO_SURVEY:
        return survey(job, player);
    case DO_OPEN:
        fulfill(&player->gate_promise);
        return 0;
    default:
        dawdle(action.amount);
        return 0;
    }
}

static phl_step perform(phl_job *job, struct player *player, int index)
{
    struct action action = player->script->actions[index];
    player->record->times[index] = board_time();
    switch (action.verb) {
    case DO_CLAIM:
        return phl_await_buffer(job, action.target);
    case DO_AWAIT:
        return phl_await(job, player->children[action.target]);
    case DO_AWAIT_ANY:
        return phl_await_any(
            job, (phl_outcome[]){player->children[action.target], player->children[action.amount]},
            2);
    case DO_POLL:
        player->record->seen[index] = phl_poll_buffer(job, action.target);
        player->record->times[index] = board_time(); /* by when the turn had come */
        return GO_ON;
    case DO_JOIN:
        return phl_join(job);
    case DO_HANG:
        return hang(job, player);
    case DO_YIELD:
        return PHL_YIELD;
    default:
        player->record->seen[index] = act(job, player, action);
        return GO_ON;
    }
}

static void begin(phl_job *job, struct player *player)
{
    int number = *(const int *)phl_args(job);
    struct record *record = &board->records[number];
    atomic_load(&record->exits);
    record->id = phl_job_id(job);
    atomic_fetch_add(&record->starts, 1); /* the client may now read the id */
    player->record = record;
    player->script = &board->scripts[number];
    player->hash = (uint64_t)number;
    record->start_time = board_time();
    record->start_stamp = next_stamp();
    record->garbled = phl_args_size(job) != (size_t)player->script->args_size ||
                      memcmp(phl_args(job), (const void *)player->script, phl_args_size(job)) != 0;
}

static void note_exit(struct record *record)
{
    record->exit_stamp = next_stamp();
    atomic_fetch_add_explicit(&record->exits, 1, memory_order_release);
}

static phl_step conclude(phl_job *job, const struct player *player)
{
    const struct script *script = player->script;
    if (script->ending == PHL_ERROR)
        return phl_fail(job, script->code, FAILURE_FORMAT, script->number);
    if (script->ending == PHL_CANCELED || script->result_size == 0)
        return script->ending;
    unsigned char result[PHL_RESULT_MAX];
    bytes_invent(result, script->result_size, player->hash);
    return phl_return(job, result, script->result_size);
}

/* A cancel may have cut the last wait short, and it ends no wait that begins after it was seen. */
static bool heeds_cancel(const struct script *script, int begun)
{
    enum verb last = begun ? script->actions[begun - 1].verb : DO_HANG;
    return !script->stubborn || (verb_waits(last) && last != DO_HANG) ||
           (begun < script->action_count && script->actions[begun].verb == DO_HANG);
}

static phl_step play(phl_job *job)
{
    struct player *player = phl_state(job);
    if (!player->script)
        begin(job, player);
    struct record *record = player->record;
    if (record->begun && player->script->actions[record->begun - 1].verb == DO_AWAIT_ANY)
        record->seen[record->begun - 1] = (int64_t)next_stamp();
    for (;;) {
        if (!phl_canceled(job)) {
            record->unaware = record->begun + 1;
        } else if (heeds_cancel(player->script, record->begun)) {
            record->gave_up = true;
            return PHL_CANCELED;
        }
        if (record->begun == player->script->action_count)
            return conclude(job, player);
        phl_step step = perform(job, player, record->begun++);
        if (step != GO_ON)
            return step;
    }
}

static phl_step hooked(phl_job *job)
{
    return play(job);
}

static phl_step strict(phl_job *job)
{
    return play(job);
}

/* Any step may be its last. */
static phl_step plain(phl_job *job)
{
    const struct player *player = phl_state(job);
    phl_step step = play(job);
    note_exit(player->record);
    return step;
}

static void clean_up(phl_job *job)
{
    struct player *player = phl_state(job);
    if (!player->script)
        abort(); /* the hook ran for a job that never started */
    fulfill(&player->gate_promise);
    fulfill(&player->hang_promise);
    for (int i = 0; i < player->script->child_count; i++) {
        phl_outcome child = player->children[i];
        if (!child.bits)
            continue;
        unsigned char result[PHL_RESULT_MAX];
        int size = phl_peek_result(job, child, result, sizeof result);
        player->record->children[i] =
            (struct child_record){phl_peek(job, child), size < 0 ? size : 0};
    }
    player->record->cleanups++;
    note_exit(player->record);
}

static const phl_operand strict_operands[] = {{"fruit", PHL_WRITE, STRICT_TYPE}};

PHL_PLUGIN_WITH_HOOKS("oracle", board_attach, board_detach,
                      PHL_KERNEL(plain, PHL_STATE(struct player)),
                      PHL_KERNEL(hooked, PHL_STATE(struct player), PHL_CLEANUP(clean_up)),
                      PHL_KERNEL(strict, PHL_STATE(struct player), PHL_CLEANUP(clean_up),
                                 PHL_OPERANDS(strict_operands)));
