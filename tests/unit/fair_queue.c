/* The fair queue, with the test as a worker and its clock. */
#include "daemon/runtime/sched/pool/fair_queue.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

enum {
    US = 1000,
    MS = 1000 * US,
    SECOND = 1000 * MS,
};

/* A flow that always has one task ready. */
struct client {
    struct task task;
    uint64_t length;
    bool yields;
    uint64_t used;
};

static struct fair_queue queue;
static uint16_t alice, bob;

static int set_up(void **state)
{
    (void)state;
    alice = flow_new_user();
    bob = flow_new_user();
    return !fair_queue_init(&queue, 1);
}

static int tear_down(void **state)
{
    (void)state;
    fair_queue_deinit(&queue);
    return 0;
}

/* Returns whether its task is urgent. */
static bool join(struct client *client, uint16_t user, uint64_t length, int priority)
{
    *client = (struct client){{.flow = flow_new(user), .priority = (int8_t)priority}, length, 0, 0};
    return fair_queue_add(&queue, &client->task, false);
}

static struct client *take(void)
{
    return (struct client *)fair_queue_take(&queue, QUEUED_ANY, 0, false);
}

static void run_for(uint64_t time)
{
    for (uint64_t now = 0; now < time;) {
        struct client *client = take();
        now += client->length;
        client->used += client->length;
        fair_queue_charge(&queue, client->task.flow, (int64_t)client->length);
        fair_queue_add(&queue, &client->task, client->yields);
    }
}

#define assert_share(used, percent) assert_in_range((used)*100 / SECOND, (percent)-3, (percent) + 3)

static void users_get_the_same_time_whatever_their_tasks_are(void **state)
{
    static const uint64_t lengths[] = {10 * US, MS, 10 * MS};
    for (int way = 0; way < 3 * 3 * 2; way++) {
        struct client plain;
        struct client other;
        join(&plain, alice, 100 * US, PHL_PRIORITY_NORMAL);
        join(&other, bob, lengths[way % 3], way / 3 % 3 - 1);
        other.yields = way / 9;
        run_for(SECOND);
        assert_share(plain.used, 50);
        tear_down(state);
        assert_int_equal(set_up(state), 0);
    }
}

static void many_sessions_share_their_users_time(void **state)
{
    (void)state;
    struct client single;
    struct client many[5];
    join(&single, alice, MS, PHL_PRIORITY_NORMAL);
    for (size_t i = 0; i < 5; i++)
        join(&many[i], bob, (1 + 20 * i) * 50 * US, PHL_PRIORITY_NORMAL);
    run_for(SECOND);
    assert_share(single.used, 50);
    for (size_t i = 0; i < 5; i++)
        assert_share(many[i].used, 10);
}

static void priority_orders_a_users_sessions_and_starves_none(void **state)
{
    (void)state;
    struct client clients[3];
    for (int i = 0; i < 3; i++)
        join(&clients[i], alice, MS, i - 1);
    run_for(SECOND);
    assert_in_range(clients[0].used, 10 * MS, 30 * MS);
    assert_in_range(clients[1].used, 10 * MS, 30 * MS);
}

static void a_newcomer_goes_first_and_has_saved_up_little(void **state)
{
    (void)state;
    for (int is_alice = 0; is_alice < 2; is_alice++) {
        struct client old;
        struct client new;
        join(&old, alice, MS, PHL_PRIORITY_NORMAL);
        run_for(10 * (uint64_t)SECOND);
        assert_true(join(&new, is_alice ? alice : bob, MS, PHL_PRIORITY_NORMAL));
        assert_ptr_equal(take(), &new);
        fair_queue_add(&queue, &new.task, false);
        run_for(SECOND);
        assert_share(new.used, 50);
        while (take())
            continue;
    }
}

static void a_flood_of_high_priority_holds_an_idle_session_up_only_briefly(void **state)
{
    (void)state;
    struct client flood;
    struct client idle;
    join(&flood, alice, MS, PHL_PRIORITY_HIGH);
    run_for(SECOND);
    join(&idle, alice, US, PHL_PRIORITY_NORMAL);
    run_for(3 * MS);
    assert_int_equal(idle.used, 0);
    run_for(5 * MS);
    assert_int_equal(idle.used, US);
}

static void one_that_keeps_up_is_not_urgent(void **state)
{
    (void)state;
    struct client clients[2];
    join(&clients[0], alice, MS, PHL_PRIORITY_NORMAL);
    join(&clients[1], bob, MS, PHL_PRIORITY_NORMAL);
    run_for(SECOND);
    assert_false(fair_queue_add(&queue, &take()->task, false));
}

static void children_that_are_put_back_come_out_newest_first(void **state)
{
    (void)state;
    struct task children[3];
    for (size_t i = 0; i < 3; i++) {
        children[i] = (struct task){.kind = TASK_CHILD, .flow = alice};
        fair_queue_put_back(&queue, &children[i]);
    }
    assert_false(fair_queue_is_contended(&queue, alice));
    assert_true(fair_queue_is_contended(&queue, bob));
    for (size_t i = 3; i-- > 0;)
        assert_ptr_equal(fair_queue_take_of(&queue, alice, 0), &children[i]);
    assert_int_equal(fair_queue_kinds(&queue), 0);
}

static void one_users_sessions_cannot_take_all_flows(void **state)
{
    (void)state;
    for (size_t i = 0; i < FLOWS; i++)
        assert_int_equal(flow_user(flow_new(alice)), alice);
    uint16_t carol = flow_new_user();
    assert_int_equal(flow_user(flow_new(carol)), carol);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(users_get_the_same_time_whatever_their_tasks_are),
        TEST(many_sessions_share_their_users_time),
        TEST(priority_orders_a_users_sessions_and_starves_none),
        TEST(a_newcomer_goes_first_and_has_saved_up_little),
        TEST(a_flood_of_high_priority_holds_an_idle_session_up_only_briefly),
        TEST(one_that_keeps_up_is_not_urgent),
        TEST(children_that_are_put_back_come_out_newest_first),
        TEST(one_users_sessions_cannot_take_all_flows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
