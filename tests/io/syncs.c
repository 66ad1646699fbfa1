/* Making writes durable, and the errors that only fsync() and close() report. */
#include "tests/io/files.h"
#include "tests/io/fuse.h"

#include <fcntl.h>
#include <unistd.h>

/* Transfers run in the daemon either way. */
FENCED_ALREADY

static struct hung_system *remote;

static phl_outcome start_sync(phl_file file, const phl_job_spec *options)
{
    phl_outcome outcome;
    assert_ok(phl_file_sync(file, options, &outcome));
    return outcome;
}

#define SYNC(file) start_sync(file, NULL)

/* The test keeps no descriptor of it, so every later close() is the daemon's. */
static phl_file new_remote_file(int close_error)
{
    remote = hung_system_new(false);
    hung_system_fail(remote, HUNG_FSYNC, 0);
    hung_system_fail(remote, HUNG_CLOSE, 0);
    phl_file file = give(hung_system_open(remote, 0));
    hung_system_fail(remote, HUNG_CLOSE, close_error);
    return file;
}

static void assert_finish_fails(int code)
{
    phl_error *error;
    assert_code(phl_finish(conn, PHL_FOREVER, &error), PHL_ERROR);
    assert_int_equal(error->code, code);
    assert_contains(error->message, "cannot close a regular file, so writes may be lost");
    phl_error_free(error);
}

static void await_logged(int error)
{
    await_condition(status() && strstr(daemon_output(), strerrordesc_np(-error)));
    assert_contains(daemon_output(), "so writes may be lost");
}

TEST(a_sync_reaches_the_file_system_after_the_earlier_writes)
{
    phl_file file = new_remote_file(0);
    WRITE(file, 0, new_text("a"));
    WRITE(file, PHL_HERE, new_text("b"));
    phl_outcome sync = start_sync(file, PHL_IO(PHL_LABEL("commit")));
    hung_system_await(remote, 1);
    assert_waiting(sync);
    assert_string_equal(info_of(sync)->kernel, "builtin.sync");
    assert_string_equal(info_of(sync)->label, "commit");
    assert_int_equal(hung_system_count(remote, HUNG_FSYNC), 0);
    hung_system_resume(remote);
    assert_result(sync, "");
    assert_int_equal(hung_system_count(remote, HUNG_FSYNC), 1);
}

TEST(a_sync_works_for_every_kind_of_file)
{
    phl_file files[] = {new_regular("", 0).file, new_outlet().file, new_socket().file,
                        new_terminal().file, give(open("/dev/null", O_WRONLY))};
    for (size_t i = 0; i < LENGTH(files); i++) {
        assert_done(SYNC(files[i]));
        phl_outcome gate = new_gate();
        start_write(files[i], PHL_HERE, new_text("a"), PHL_IO(PHL_AFTER(gate)));
        phl_outcome sync = SYNC(files[i]);
        assert_waiting(sync);
        open_gate(gate);
        assert_done(sync);
    }
    struct pair socket = new_socket();
    READ(socket.file, PHL_HERE, 1, new_blank());
    assert_done(SYNC(socket.file));
}

TEST(a_sync_shares_the_fate_of_any_earlier_write)
{
    struct pair regular = new_regular("", 0);
    assert_fails(READ(regular.file, 0, 2, new_alias(new_text("abc"), 0, 1, PHL_WRITE)), -ERANGE);
    assert_done(SYNC(regular.file));
    WRITE(regular.file, 0, new_failed("a"));
    assert_done(WRITE(regular.file, 0, new_text("b")));
    assert_done(WRITE(regular.file, PHL_HERE, new_text("c")));
    assert_fails(SYNC(regular.file), -EDOM);
    assert_fails(SYNC(regular.file), -EDOM);

    phl_file fresh = give(dup(regular.fd));
    assert_done(SYNC(fresh));
    phl_cancel(start_write(fresh, 0, new_text("d"), PHL_IO(PHL_AFTER(new_gate()))));
    assert_canceled(SYNC(fresh));
}

/* Linux reports the loss of cached pages only once. */
TEST(a_failed_sync_fails_the_later_ones)
{
    phl_file file = new_remote_file(0);
    hung_system_fail(remote, HUNG_FSYNC, -ENOSPC);
    phl_outcome sync = SYNC(file);
    assert_fails(sync, -ENOSPC);
    assert_contains(error_of(sync)->message, "cannot sync a regular file");
    hung_system_fail(remote, HUNG_FSYNC, 0);
    assert_fails(SYNC(file), -ENOSPC);
}

TEST(a_sync_reports_the_error_of_close_and_nothing_repeats_it)
{
    phl_file file = new_remote_file(-EDQUOT);
    hung_system_resume(remote);
    WRITE(file, 0, new_text("a"));
    assert_fails(SYNC(file), -EDQUOT);
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    size_t closes = hung_system_count(remote, HUNG_CLOSE);
    assert_ok(phl_file_free(file));
    await_condition(status() && hung_system_count(remote, HUNG_CLOSE) > closes);
    stop_daemon(0);
    assert_null(strstr(daemon_output(), "cannot close"));
}

TEST(the_error_of_close_reaches_finish_while_the_handle_lives)
{
    phl_file file = new_remote_file(-EDQUOT);
    hung_system_resume(remote);
    assert_done(READ(file, 0, 1, new_blank()));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    for (int round = 0; round < 2; round++) {
        assert_done(WRITE(file, 0, new_text("a")));
        assert_finish_fails(-EDQUOT);
        assert_code(phl_finish(conn, 0, NULL), PHL_DONE);
    }
}

TEST(the_error_of_close_reaches_finish_after_a_free_that_does_not_wait)
{
    reconnect(1);
    phl_file file = new_remote_file(-EDQUOT);
    WRITE(file, PHL_HERE, new_text("a"));
    assert_ok(phl_file_free(file));
    assert_code(phl_finish(conn, 0, NULL), PHL_PENDING);
    hung_system_resume(remote);
    assert_finish_fails(-EDQUOT);
}

TEST(the_error_of_close_is_logged_when_the_session_has_gone)
{
    phl_file file = new_remote_file(-EDQUOT);
    hung_system_resume(remote);
    assert_done(WRITE(file, 0, new_text("a")));
    phl_connection *gone = conn;
    conn = connect_again(0);
    phl_disconnect(gone);
    await_logged(-EDQUOT);
}

TEST(the_error_of_close_after_a_detached_write_is_logged)
{
    phl_file file = new_remote_file(-EDQUOT);
    start_write(file, 0, new_text("a"), PHL_IO(PHL_FLAGS(PHL_DETACHED)));
    assert_ok(phl_file_free(file));
    assert_code(phl_finish(conn, PHL_FOREVER, NULL), PHL_DONE);
    hung_system_resume(remote);
    await_logged(-EDQUOT);
}
