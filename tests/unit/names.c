/* Names, the order of publications, and watches. */
#include "daemon/runtime/user/names.h"
#include "daemon/runtime/outcome/composite.h"
#include "tests/unit/world.h"

#include <phalanstery/client.h>

static int clear_and_end(void **state)
{
    names_clear(&user);
    return world_end(state);
}

#define NAMES_TEST(name) cmocka_unit_test_setup_teardown(name, world_begin, clear_and_end)

static uint64_t bind_name(const char *name, struct value *value)
{
    uint64_t version = 0;
    assert_null(LOCKED(names_bind(&user, name, value)));
    assert_ptr_equal(LOCKED(names_find(&user, name, &version)), value);
    return version;
}

static struct publication announce(const char *name)
{
    struct publication publication;
    assert_null(LOCKED(names_announce(&user, name, &publication)));
    return publication;
}

static bool publish(struct publication publication, struct value *value)
{
    user_lock(&user);
    bool bound = names_publish(&publication, value);
    names_withdraw(&user, &publication);
    user_unlock(&user);
    return bound;
}

static struct outcome *watch(const char *name, uint64_t seen)
{
    return keep_outcome(LOCKED(names_watch(&user, name, seen, future_spec_of(&owner), NULL)));
}

static void a_name_keeps_its_value_until_it_is_unlinked(void **state)
{
    (void)state;
    struct value *value = value_new(user.storage, NULL, NULL);
    bind_name("x", value);
    value_unref(value);
    assert_int_equal(user.storage->values, 1);
    assert_null(LOCKED(names_find(&user, "X", NULL)));
    assert_true(LOCKED(names_unlink(&user, "x")));
    assert_int_equal(user.storage->values, 0);
    assert_false(LOCKED(names_unlink(&user, "x")));
}

static void versions_rise_across_an_unlink(void **state)
{
    (void)state;
    uint64_t first = bind_name("x", new_value());
    LOCKED(names_unlink(&user, "x"));
    assert_true(bind_name("x", new_value()) > first);
}

static void an_older_publication_never_undoes_what_came_after_it(void **state)
{
    (void)state;
    struct value *newest = new_value();
    struct publication older[] = {announce("x"), announce("x")};
    assert_true(publish(announce("x"), newest));
    assert_false(publish(older[0], new_value()));
    assert_ptr_equal(LOCKED(names_find(&user, "x", NULL)), newest);
    assert_true(LOCKED(names_unlink(&user, "x")));
    assert_false(publish(older[1], new_value()));
    assert_null(LOCKED(names_find(&user, "x", NULL)));
}

static void a_withdrawn_publication_stands_in_the_way_of_none(void **state)
{
    (void)state;
    struct publication older = announce("x");
    struct publication newer = announce("x");
    user_lock(&user);
    names_withdraw(&user, &newer);
    user_unlock(&user);
    assert_true(publish(older, new_value()));
}

static void a_watch_ends_with_a_higher_version(void **state)
{
    (void)state;
    uint64_t version = bind_name("x", new_value());
    assert_int_equal(code_of(watch("x", version - 1)), 0);
    struct outcome *watches[] = {watch("x", version), watch("x", PHL_NEXT)};
    LOCKED(names_unlink(&user, "x"));
    bind_name("y", new_value());
    for (size_t i = 0; i < LENGTH(watches); i++)
        assert_int_equal(code_of(watches[i]), -EAGAIN);
    version = bind_name("x", new_value());
    for (size_t i = 0; i < LENGTH(watches); i++)
        assert_memory_equal(watches[i]->result, &version, sizeof version);
}

static void a_watch_that_nobody_has_leaves_no_name_behind(void **state)
{
    (void)state;
    struct outcome *watching =
        LOCKED(names_watch(&user, "x", PHL_NEXT, future_spec_of(&owner), NULL));
    struct outcome *all =
        composite_new(COMPOSITE_ALL, &watching, 1, fresh(), user_budget(&user), NULL);
    outcome_unref(watching);
    defer_run();
    assert_non_null(user.names);
    outcome_unref(all);
    defer_run();
    assert_null(user.names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NAMES_TEST(a_name_keeps_its_value_until_it_is_unlinked),
        NAMES_TEST(versions_rise_across_an_unlink),
        NAMES_TEST(an_older_publication_never_undoes_what_came_after_it),
        NAMES_TEST(a_withdrawn_publication_stands_in_the_way_of_none),
        NAMES_TEST(a_watch_ends_with_a_higher_version),
        NAMES_TEST(a_watch_that_nobody_has_leaves_no_name_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
