#include "tests/cxx/harness.hpp"

#include "tests/system/daemon.h"

#include <sched.h>

namespace
{
constexpr unsigned deadline = 120; /* seconds; only a test that hangs gets there */

test_daemon server;

std::vector<CMUnitTest> &tests()
{
    static std::vector<CMUnitTest> all;
    return all;
}

/* A session's values are freed just after its end, and no event tells of that. */
void await_no_values()
{
    phl_connection *connection = nullptr;
    assert_int_equal(phl_connect(server.socket, &connection), 0);
    for (uint64_t left = 1; left > 0; sched_yield()) {
        phl_status *status = nullptr;
        assert_int_equal(phl_status_get(connection, &status), 0);
        left = status->values;
        phl_status_free(status);
    }
    phl_disconnect(connection);
}

void run_one(void **state)
{
    std::string trouble;
    alarm(deadline);
    try {
        const std::unique_ptr<phl::pool> pool = another_pool();
        reinterpret_cast<void (*)(phl::pool &)> (*state)(*pool);
        pool->finish();
    } catch (const std::exception &failure) {
        trouble = failure.what();
    }
    assert_string_equal(trouble.c_str(), "");
    await_no_values();
}
} // namespace

bool add_test(const char *name, void (*body)(phl::pool &pool))
{
    tests().push_back({name, run_one, nullptr, nullptr, reinterpret_cast<void *>(body)});
    return true;
}

std::unique_ptr<phl::pool> another_pool()
{
    return std::make_unique<phl::pool>(0, nullptr, server.socket);
}

phl::error thrown_by(const std::function<void()> &action, int code, const char *words,
                     const char *file, int line)
{
    phl::error found(0, "nothing was thrown");
    try {
        action();
    } catch (const phl::error &failure) {
        found = failure;
    }
    if (!strstr(found.what(), words))
        _assert_string_equal(found.what(), words, file, line);
    _assert_int_equal(found.code().value(), code, file, line);
    return found;
}

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape)
{
    if (phl_is_host())
        another_pool();
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const char *const options[] = {"--workers=4", nullptr};
    if (test_daemon_start(&server, options) < 0)
        return EXIT_FAILURE;
    const int failures =
        _cmocka_run_group_tests("C++", tests().data(), tests().size(), nullptr, nullptr);
    return test_daemon_stop(&server) || failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
