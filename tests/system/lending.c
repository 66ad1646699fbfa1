/* The cores that hosts borrow, and the children that stay there. */
#include "tests/system/accidents.h"
#include "tests/system/remote.h"
#include "tests/system/spy.h"

#include <signal.h>

FENCED_ALREADY

/* One worker */

/* A family and a chain, in the host of the fixture and then in the daemon. */
static void assert_others_get_on(void)
{
    const uint32_t places[] = {0, PHL_TRUSTED};
    for (size_t i = 0; i < LENGTH(places); i++) {
        assert_ok(phl_plugin_load(conn, plugin_path("fixture"), places[i]));
        find_fixture_kernels();
        phl_value text = new_text("");
        RUN(append, TEXT("a"), WRITES(text));
        RUN(append, TEXT("b"), WRITES(text));
        assert_int_equal(number_of(RUN(fibonacci, NUMBER(8))), 21);
        assert_text(text, "ab");
    }
}

static void kill_host_of(phl_outcome job, pid_t host)
{
    assert_code(info_of(job)->phase, PHL_RUNNING);
    assert_ok(kill(host, SIGKILL));
    assert_fails(job, -EOWNERDEAD);
}

TEST_WITH(a_kernel_that_spins_for_ever_holds_up_only_its_own_host, "--workers=1")
{
    load_accident(0);
    pid_t host = host_pid();
    phl_outcome spinner = begin_job(PHL_JOB(accident.whirl));
    phl_outcome neighbour = submit(PHL_JOB(accident.pid));
    assert_others_get_on();
    assert_pending(neighbour); /* a host has no more cores than there are workers */
    kill_host_of(spinner, host);
    assert_int_not_equal(number_of(neighbour), host);
}

TEST_WITH(more_hosts_are_stuck_than_there_are_workers, "--workers=1")
{
    pid_t hosts[3];
    phl_outcome hogs[LENGTH(hosts)];
    for (size_t i = 0; i < LENGTH(hosts); i++) {
        load_accident(0);
        hosts[i] = host_pid();
        hogs[i] = begin_job(PHL_JOB(accident.hog));
    }
    assert_others_get_on();
    for (size_t i = 0; i < LENGTH(hosts); i++)
        kill_host_of(hogs[i], hosts[i]);
}

TEST_WITH(a_host_that_is_stopped_while_idle_holds_up_only_its_own_jobs, "--workers=1")
{
    load_accident(0);
    pid_t host = host_pid();
    phl_value runs = new_text("0");
    stop_all_threads(host);
    phl_outcome first = CRASH(NO_ACCIDENT, WRITES(runs));
    CRASH(NO_ACCIDENT, WRITES(runs));
    assert_pending(first);
    assert_others_get_on();
    assert_pending(first);
    thaw(host);
    assert_text(runs, "2");
    assert_int_equal(host_pid(), host);
}

TEST_WITH(so_does_one_that_is_stopped_at_work, "--workers=1")
{
    load_accident(0);
    pid_t host = host_pid();
    phl_outcome job = begin_job(PHL_JOB(accident.dawdle));
    stop_all_threads(host);
    assert_others_get_on();
    thaw(host);
    assert_int_equal(host_pid(), host);
    assert_pending(job);
    assert_ok(kill(host, SIGKILL));
    assert_fails(job, -EOWNERDEAD);
}

TEST_WITH(a_low_job_gets_its_turn_although_each_loan_is_for_one_job, "--workers=1")
{
    phl_outcome urgent[1000];
    load_accident(0);
    pid_t host = host_pid();
    stop_all_threads(host);
    for (size_t i = 0; i < LENGTH(urgent); i++)
        urgent[i] = submit(PHL_JOB(accident.nap, PHL_PRIORITY(PHL_PRIORITY_HIGH)));
    phl_outcome low = submit(PHL_JOB(accident.pid, PHL_PRIORITY(PHL_PRIORITY_LOW)));
    assert_pending(low);
    thaw(host);
    assert_done(low);
    assert_code(phl_pause(conn), 1);
    assert_pending(urgent[LENGTH(urgent) - 1]);
    for (size_t i = 0; i < LENGTH(urgent); i++)
        phl_cancel(urgent[i]);
    assert_code(phl_resume(conn), 1);
}

/* Executors */

static int count_executor(const phl_executor_info *info, void *count)
{
    (void)info;
    ++*(int *)count;
    return 0;
}

static void create_executor(const char *name, const char *scheduler)
{
    assert_ok(phl_executor_create(
        conn, &(phl_executor_spec){sizeof(phl_executor_spec), name, scheduler, 1, 0}));
}

/* The host is stopped, and so keeps the records of these jobs. The executor goes with them. */
static void leave_revoked_records(void)
{
    phl_outcome jobs[3];
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] = submit(PHL_JOB(accident.pid, PHL_EXECUTOR("fast")));
    assert_ok(phl_executor_destroy(conn, "fast"));
    for (size_t i = 0; i < LENGTH(jobs); i++)
        assert_code(phl_cancel(jobs[i]), PHL_BEFORE_START);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
}

TEST_WITH(a_stopped_host_keeps_no_core_of_a_destroyed_executor, "--workers=2")
{
    int executors = 0;
    load_accident(0);
    pid_t host = host_pid();
    create_executor("fast", "pool");
    stop_all_threads(host);
    leave_revoked_records();
    assert_ok(phl_executors_list(conn, count_executor, &executors));
    assert_int_equal(executors, 1);

    phl_job *both[] = {await_step(PUPPET()), await_step(PUPPET())};
    end_done(both[0]);
    end_done(both[1]);
    thaw(host);
    assert_int_equal(host_pid(), host);
}

TEST(nor_does_it_hold_up_the_next_executor)
{
    load_accident(0);
    pid_t host = host_pid();
    create_executor("fast", "pool");
    stop_all_threads(host);
    leave_revoked_records();
    create_executor("first", "debug");
    create_executor("fast", "debug");
    for (int i = 0; i < 10; i++)
        assert_done(ALL(RUN(nop, PHL_EXECUTOR("first")), RUN(nop, PHL_EXECUTOR("fast"))));
    thaw(host);
    assert_int_equal(host_pid(), host);
}

/* Children */

struct search {
    const char *label;
    phl_id id;
};

static int match_label(const phl_job_info *info, void *context)
{
    struct search *search = context;
    search->id = info->id;
    return strcmp(info->label, search->label) == 0;
}

static phl_id id_labelled(const char *label)
{
    struct search search = {label, 0};
    assert_code(phl_jobs_list(conn, match_label, &search), 1);
    return search.id;
}

TEST(a_child_that_has_not_started_is_canceled_by_its_id)
{
    fence_fixture();
    phl_value x = new_text("x");
    phl_job *parent = PUPPET(WRITES(x));
    phl_job *elder = CHILD_PUPPET(parent, WRITES(phl_held(0)));
    SPAWN(parent, "append", TEXT("y"), WRITES(phl_held(0)), PHL_LABEL("middle"));
    SPAWN(parent, "append", TEXT("z"), USES(phl_held(0), PHL_WRITE | PHL_RECOVER));
    end_done(parent);
    phl_outcome middle = outcome_by_id(id_labelled("middle"));
    assert_code(phl_cancel(middle), PHL_BEFORE_START);
    assert_canceled(middle);
    assert_false(phl_canceled(elder));
    end_done(elder);
    assert_origin(outcome_of(parent), middle);
    assert_done(stop_of(middle));
    assert_remains(x, "xz");
}

TEST(a_cancel_by_id_takes_the_descendants_of_a_child_and_spares_the_rest)
{
    fence_fixture();
    phl_job *parent = PUPPET();
    phl_job *child = CHILD_PUPPET(parent, PHL_LABEL("child"));
    SPAWN(parent, "spin", PHL_LABEL("sibling"));
    SPAWN(child, "spin", PHL_LABEL("grandchild"));
    park(child, phl_join(child));
    phl_outcome grandchild = outcome_by_id(id_labelled("grandchild"));
    phl_outcome sibling = outcome_by_id(id_labelled("sibling"));
    phl_outcome opened = outcome_by_id(id_labelled("child"));
    phl_outcome follower = RUN(nop, PHL_AFTER(opened));

    assert_code(phl_cancel(opened), PHL_AFTER_START);
    assert_canceled(grandchild);
    assert_origin(follower, opened);
    assert_done(stop_of(grandchild));
    assert_true(phl_canceled(child));
    end_done(child);
    assert_done(stop_of(opened));
    assert_code(phl_cancel(opened), PHL_AFTER_END);
    assert_code(phl_peek(parent, outcome_of(child)), PHL_CANCELED);
    end_done(parent);
    assert_pending(sibling);
    assert_pending(outcome_of(parent));
    phl_cancel(sibling);
    assert_origin(outcome_of(parent), sibling);
}

static bool is_paused(phl_id job)
{
    const phl_job_info *info = info_by_id(job);
    return info->blocker_count == 1 && info->blockers[0]->by == PHL_BY_PAUSE;
}

static void pause_a_family(void)
{
    fence_fixture();
    phl_value x = new_text("x");
    phl_job *parent = PUPPET(WRITES(x));
    phl_outcome successor = RUN(append, TEXT("c"), WRITES(x));
    assert_int_equal(status()->jobs_unfinished, 2);
    phl_disconnect(connect_again(0)); /* the debug scheduler lets go, and this client goes on */
    await_step(parent);
    assert_code(phl_pause(conn), 1);
    SPAWN(parent, "append", TEXT("a"), WRITES(phl_held(0)), PHL_LABEL("elder"));
    SPAWN(parent, "append", TEXT("b"), WRITES(phl_held(0)));
    assert_ok(phl_drop(parent, SPAWN(parent, "fails", PHL_LABEL("unwanted"))));
    end_done(parent);
    phl_id elder = id_labelled("elder");
    phl_id unwanted = id_labelled("unwanted");
    await_condition(is_paused(elder) && is_paused(unwanted));

    phl_outcome canceled = outcome_by_id(unwanted);
    assert_code(phl_cancel(canceled), PHL_BEFORE_START);
    assert_done(stop_of(canceled));
    assert_false(info_by_id(elder)->started);
    assert_pending(successor);
    assert_code(phl_resume(conn), 1);
    assert_done(outcome_of(parent));
    assert_text(x, "xabc");
}

TEST(a_pause_holds_children_back_and_a_cancel_still_reaches_them)
{
    pause_a_family();
}

TEST_WITH(so_it_does_under_the_debug_scheduler, "--scheduler=debug")
{
    pause_a_family();
}

/* The debug scheduler */

enum {
    FAMILY = 25, /* the jobs of fibonacci(6), of which all but the leaves take two steps */
    FAMILY_STEPS = FAMILY + FAMILY / 2,
};

static int compare_starts(const void *one, const void *other)
{
    uint64_t first = ((const phl_trace_step *)one)->start;
    uint64_t second = ((const phl_trace_step *)other)->start;
    return (first > second) - (first < second);
}

static void read_family_steps(phl_trace_step steps[FAMILY_STEPS])
{
    size_t count = 0;
    for (bool more = true; more;) {
        phl_trace_page *page;
        assert_ok(phl_trace_read(conn, &page));
        assert_true(page->lost == 0 && count + page->step_count <= FAMILY_STEPS);
        for (size_t i = 0; i < page->step_count; i++)
            steps[count++] = *page->steps[i];
        more = page->step_count > 0;
        phl_trace_page_free(page);
    }
    assert_int_equal(count, FAMILY_STEPS);
    qsort(steps, count, sizeof *steps, compare_starts);
}

static char letter_of(const phl_trace_step *steps, phl_id job)
{
    size_t first = 0;
    while (first < FAMILY_STEPS && steps[first].job != job)
        first++;
    return (char)('A' + first);
}

/* Two letters for each step, which say when its job and that job's parent first ran. */
static const char *order_in_a_family(const char *option)
{
    phl_trace_step steps[FAMILY_STEPS];
    char *order = scratch_memory(2 * FAMILY_STEPS + 1);
    restart_daemon(option);
    fence_fixture();
    assert_ok(phl_trace_start(conn, 0));
    phl_outcome root = RUN(fibonacci, NUMBER(6));
    assert_int_equal(number_of(root), 8);
    assert_ok(phl_trace_stop(conn));
    read_family_steps(steps);
    for (size_t i = 0; i < FAMILY_STEPS; i++) {
        assert_true(i == 0 || steps[i].start >= steps[i - 1].start + steps[i - 1].duration);
        order[2 * i] = letter_of(steps, steps[i].job);
        order[2 * i + 1] = letter_of(steps, steps[i].parent);
    }
    return order;
}

TEST(the_seed_decides_the_order_of_children_which_run_one_step_at_a_time)
{
    const char *order = order_in_a_family("--scheduler=debug:1");
    assert_string_equal(order_in_a_family("--scheduler=debug:1"), order);
    assert_string_not_equal(order_in_a_family("--scheduler=debug:2"), order);
}
