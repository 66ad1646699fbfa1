/* Small values and outcomes are made with no round trip, and limits are still errors at the call.
 */
#include "tests/system/shorthand.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    STORE = 1 << 20
};

static void continue_daemon(void *unused)
{
    (void)unused;
    kill(server.pid, SIGCONT);
}

/* A call that needs an answer now hangs, until the harness kills the daemon. */
static void halt_daemon(void)
{
    at_test_end(continue_daemon, NULL);
    assert_ok(kill(server.pid, SIGSTOP));
    assert_ok(waitid(P_PID, (id_t)server.pid, &(siginfo_t){0}, WSTOPPED));
}

static void ask_for_credit(void)
{
    assert_ok(phl_value_free(new_blank()));
    assert_ok(phl_flush(conn));
}

TEST(the_calls_return_while_the_daemon_is_stopped)
{
    if (!with_rings)
        skip();
    const char *largest = memset(scratch_memory(4097), 'x', 4096);
    ask_for_credit();
    halt_daemon();

    phl_value text = new_text("abc");
    phl_value large = new_text(largest);
    phl_value zeros = new_zeros(100);
    phl_value empty = new_zeros(0);
    phl_value blank = new_blank();
    phl_value tagged = new_tagged(NULL, "a type", "t");
    phl_value alias = new_alias(text, 1, 2, PHL_READ);
    phl_outcome gate = new_gate();
    phl_outcome job = RUN(append, TEXT("d"), WRITES(text), PHL_AFTER(gate));
    phl_value copy;
    phl_outcome copied;
    assert_ok(phl_value_copy(text, &copy, &copied));
    assert_ok(phl_value_free(text));
    phl_outcome all = ALL(job, copied);
    phl_outcome any = ANY(new_gate(), job);
    phl_outcome stop = stop_of(job);

    continue_daemon(NULL);
    assert_pending(all);
    open_gate(gate);
    assert_done(all);
    assert_int_equal(number_of(any), 1);
    assert_done(stop);
    assert_text(copy, "abcd");
    assert_text(alias, "bc");
    assert_fails(RUN(append, TEXT("e"), WRITES(alias)), -EPERM);
    assert_bytes(large, largest, 4096);
    assert_bytes(zeros, scratch_memory(100), 100);
    assert_text(empty, "");
    assert_text(blank, "ENODATA");
    assert_text(tagged, "t");
    assert_code(assign(tagged, new_tagged(NULL, "another type", "u")), -EPROTOTYPE);
    assert_ok(assign(tagged, new_tagged(NULL, "a type", "u")));
}

TEST(finishing_waits_for_a_copy)
{
    phl_value x = new_text("x");
    phl_outcome gate = new_gate();
    phl_outcome writer =
        RUN(append, TEXT("y"), WRITES(x), PHL_AFTER(gate), PHL_FLAGS(PHL_DETACHED));
    phl_value copy = copy_of(x);
    copy_of(new_alias(x, 0, 1, PHL_READ)); /* this one is no job */
    assert_code(phl_finish(conn, 0, NULL), PHL_PENDING);
    open_gate(gate);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    assert_text(copy, "xy");
    assert_done(stop_of(writer));
    assert_ok(phl_forget(conn, id_of(writer)));
}

TEST(what_only_the_daemon_knows_is_still_an_error_at_the_call)
{
    phl_value x = new_text("abc");
    phl_value reader = new_alias(x, 0, 2, PHL_READ);
    phl_value alias;
    phl_outcome any;
    assert_code(phl_value_alias(reader, 0, 1, PHL_WRITE, &alias), -EPERM);
    assert_code(phl_value_alias(copy_of(reader), 1, 2, PHL_READ, &alias), -ERANGE);
    assert_code(phl_value_alias(x, 2, SIZE_MAX, PHL_READ, &alias), -ERANGE);
    assert_code(phl_any(conn, NULL, 0, &any), -EINVAL);
}

TEST(a_composite_that_is_decided_is_final_when_the_call_returns)
{
    phl_outcome gate = new_gate();
    phl_outcome done = RUN(nop);
    phl_outcome canceled = new_gate();
    assert_done(done);
    phl_cancel(canceled);
    assert_code(phl_poll(ALL(done, done)), PHL_DONE);
    assert_code(phl_poll(ALL(gate, canceled)), PHL_CANCELED);
    assert_code(phl_poll(ANY(gate, done)), PHL_DONE);
    assert_code(phl_poll(stop_of(canceled)), PHL_DONE);
}

TEST(values_go_round_the_ring_many_times)
{
    char bytes[1000];
    phl_value kept[64] = {0};
    for (size_t i = 0; i < 20000; i++) {
        phl_value *value = &kept[i % LENGTH(kept)];
        assert_ok(phl_value_free(*value));
        assert_ok(phl_value_from(conn, memset(bytes, (int)i, sizeof bytes), 1 + i % 1000, value));
        if (i % 997 == 0)
            assert_bytes(*value, bytes, 1 + i % 1000);
    }
    assert_int_equal(status()->values, LENGTH(kept));
}

/* Returns how many values of that size fitted. */
static size_t fill(phl_connection *connection, size_t size, int code)
{
    phl_value value;
    size_t count = 0;
    int error;
    while ((error = phl_value_from(connection, NULL, size, &value)) == 0)
        assert_in_range(++count, 1, STORE);
    assert_code(error, code);
    return count;
}

TEST_WITH(the_store_is_full_at_the_very_value_that_does_not_fit, "--limit=store=1M")
{
    static const size_t sizes[][2] = {{1, 128},     {32, 128},   {33, 192},    {416, 512},
                                      {417, 640},   {929, 1280}, {1953, 2560}, {4000, 4096},
                                      {4096, 5120}, {4097, 5120}};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        phl_connection *other = connect_again(0);
        assert_int_equal(fill(other, sizes[i][0], -ENOSPC), STORE / sizes[i][1]);
        assert_int_equal(status()->store_bytes, STORE / sizes[i][1] * sizes[i][1]);
        phl_disconnect(other);
        await_condition(status()->store_bytes == 0);
    }
}

static void fill_and_keep(void)
{
    freeze();
    __atomic_fetch_add(&notes[0], fill(conn, 32, -ENOSPC), __ATOMIC_RELAXED);
    freeze();
}

/* They revoke each other's credit while they spend their own. */
TEST_WITH(sessions_that_race_for_the_store_get_all_of_it_and_no_more, "--limit=store=1M")
{
    pid_t clients[4];
    for (size_t i = 0; i < LENGTH(clients); i++) {
        clients[i] = start_client(fill_and_keep);
        await_frozen(clients[i]);
    }
    for (size_t i = 0; i < LENGTH(clients); i++)
        thaw(clients[i]);
    for (size_t i = 0; i < LENGTH(clients); i++)
        await_frozen(clients[i]);
    assert_int_equal(notes[0], STORE / 128);
    assert_int_equal(status()->store_bytes, STORE);
    for (size_t i = 0; i < LENGTH(clients); i++)
        kill_process(clients[i]);
}

TEST_WITH(credit_gives_way_to_another_session, "--limit=store=1M")
{
    ask_for_credit();
    phl_connection *other = connect_again(0);
    phl_value value;
    assert_ok(phl_value_from(other, NULL, STORE, &value));
    assert_code(phl_value_from(conn, "x", 1, &value), -ENOSPC);
    phl_disconnect(other);
}

TEST_WITH(credit_gives_way_to_a_kernel, "--limit=store=1M")
{
    phl_value half = new_zeros(STORE / 2);
    phl_value value;
    phl_outcome copied;
    assert_ok(phl_value_copy(half, &value, &copied));
    assert_done(copied);
    assert_code(phl_value_from(conn, "x", 1, &value), -ENOSPC);
}

TEST_WITH(credit_gives_way_at_the_limit_memory, "--limit=memory=1M")
{
    ask_for_credit();
    phl_connection *other = connect_again(0);
    char name[32];
    const phl_value_spec spec = {.size = sizeof spec, .name = name};
    phl_value value;
    int count = 0;
    do
        snprintf(name, sizeof name, "%d", count++);
    while (phl_value_create(other, &spec, &value) > 0 && phl_value_free(value) == 0);
    assert_in_range(limit_named("memory").used, 1023 << 10, 1 << 20);
    assert_in_range(fill(conn, 0, -ENOBUFS), 0, 8);
    while (--count > 0) {
        snprintf(name, sizeof name, "%d", count - 1);
        assert_ok(phl_value_unlink(conn, name));
    }
    phl_disconnect(other);
}

/* The limit must fall on the same call whichever way the calls go. */
TEST_WITH(the_limit_memory_is_met_at_the_same_value_as_by_socket, "--limit=memory=1M")
{
    const phl_connect_spec spec = {
        .size = sizeof spec, .socket = server.socket, .flags = PHL_SOCKET_ONLY};
    ask_for_credit();
    uint64_t before = limit_named("memory").used;
    phl_connection *other;
    assert_ok(phl_connect_with(&spec, &other));
    size_t by_socket = fill(other, 0, -ENOBUFS);
    phl_disconnect(other);
    await_condition(limit_named("memory").used == before);
    other = connect_again(0);
    assert_int_equal(fill(other, 0, -ENOBUFS), by_socket);
    phl_disconnect(other);
}

TEST(credit_does_not_show_as_use)
{
    uint64_t memory = limit_named("memory").used;
    ask_for_credit();
    assert_int_equal(limit_named("memory").used, memory);
    assert_int_equal(limit_named("store").used, 0);
    new_zeros(100);
    assert_int_equal(limit_named("store").used, 256);
    assert_int_equal(status()->store_bytes, 256);
}
