#include "tests/bench/daemon.h"

#include "examples/common/support.h"
#include "tests/system/daemon.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct test_daemon running;
static volatile pid_t owner; /* forked clients inherit the handlers, and must stop nothing */

bool daemon_stop(void)
{
    if (getpid() != owner)
        return false;
    owner = 0;
    return test_daemon_stop(&running) == 0;
}

static void stop_at_exit(void)
{
    daemon_stop();
}

static void stop_at_signal(int number)
{
    if (getpid() == owner) {
        kill(running.pid, SIGTERM);
        waitpid(running.pid, NULL, 0);
        rmdir(running.folder);
    }
    raise(number); /* its action is the default again */
}

static void catch_unless_ignored(int number)
{
    struct sigaction action;
    sigaction(number, NULL, &action);
    if (action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_handler = stop_at_signal, .sa_flags = SA_RESETHAND};
    sigaction(number, &action, NULL);
}

const char *daemon_start(void)
{
    char *build_tree = beside_program("../..");
    setenv("PHL_TEST_BUILDDIR", build_tree, 1);
    free(build_tree);
    signal(SIGCHLD, SIG_DFL);
    atexit(stop_at_exit);

    int error = test_daemon_start(&running, NULL);
    if (error)
        die(EXIT_FAILURE, "the daemon did not start: %s", strerror(-error));
    owner = getpid();
    catch_unless_ignored(SIGHUP);
    catch_unless_ignored(SIGINT);
    catch_unless_ignored(SIGTERM);
    return running.socket;
}
