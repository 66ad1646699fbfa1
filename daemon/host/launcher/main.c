/*
 * phalanstery-launcher: starts a plugin's hosts when the daemon asks.
 *
 *     program -- starts --> launcher -- forks --> monitor -- starts --> host
 *
 * The client library starts a launcher for each load. It inherits the program's user, environment
 * and limits, and makes the plugin's copy. The daemon gets a socket to it and nothing else. So the
 * daemon needs no privilege, reads no user's file and runs none of their code. For a kept plugin
 * the daemon starts the launcher itself.
 *
 * The launcher exits when the daemon has closed that socket and the last monitor has ended.
 */
#include "daemon/host/build.h"
#include "daemon/host/launcher/monitor.h"
#include "daemon/host/launcher/terminal.h"
#include "daemon/host/protocol/start.h"
#include "daemon/runtime/plugin/image.h"
#include "daemon/runtime/thread/thread.h"
#include "proto/frame.h"
#include "proto/host.pb-c.h"
#include "proto/launch.h"
#include "proto/standard_fds.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

static struct launch_spec spec = {.program = -1, .image = -1, .original = ""};
static struct image image;

static void open_null_as(int fd)
{
    int null = open("/dev/null", O_RDWR);
    if (null >= 0 && null != fd) {
        dup2(null, fd);
        close(null);
    }
}

/*
 * Ctrl-C at the terminal is for the program alone. And without a controlling terminal, a host can
 * use its standard streams from a process group of its own without being stopped for it.
 */
static void leave_terminal(void)
{
    setpgid(0, 0);
    terminal_leave();
}

/*
 * The launcher starts with all signals blocked. Ignoring each for a moment drops any that is
 * pending, since that was meant for the program.
 */
static void prepare_process(bool has_file)
{
    sigset_t none;
    standard_fds_fill(0);
    closefrom(has_file ? LAUNCHER_FD_END : LAUNCHER_FD_FILE);
    leave_terminal();
    for (int number = 1; number < NSIG; number++) {
        (void)signal(number, SIG_IGN);
        (void)signal(number, SIG_DFL);
    }
    (void)signal(SIGCHLD, SIG_IGN); /* monitors need no reaping */
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    thread_limit_libraries();
}

/*
 * Returns the sanitizer runtime that the plugin needs, or NULL. That must be the first library of
 * the process. Clang leaves it to the program to link one, and then GCC's will do.
 */
static const char *find_sanitizer(const struct elf *elf)
{
    static const char *const runtimes[] = {"libasan.so", "libtsan.so", "liblsan.so",
                                           "libclang_rt.asan"};
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++)
        if (elf_needs(elf, runtimes[i]))
            return strdup(elf_needs(elf, runtimes[i]));
    return elf_imports(elf, "__asan_init") ? "libasan.so.8" : NULL;
}

static struct error *prepare_plugin(char *path)
{
    static char host[PATH_MAX];
    static char *command[] = {host, NULL, NULL};
    thread_ignore_signal(SIGXFSZ); /* `ulimit -f` may be less than the copy */
    struct error *error = image_init(&image, LAUNCHER_FD_FILE, path);
    close(LAUNCHER_FD_FILE);
    program_find(host, HOST_PROGRAM, spec.own_path, "", "");
    command[1] = path; /* for `ps` */
    if (error)
        return error;
    spec.image = image.fd;
    spec.original = path;
    spec.preload = find_sanitizer(&image.elf);
    elf_close(&image.elf);
    spec.command = command;
    return NULL;
}

static void prepare_spec(bool has_file, char **operands)
{
    const char *wrapper = secure_getenv(WRAPPER_VARIABLE);
    spec.wrapper = wrapper && *wrapper ? wrapper : NULL;
    (void)!readlink("/proc/self/exe", spec.own_path, sizeof spec.own_path - 1);
    spec.command = operands;
    if (has_file && (spec.error = prepare_plugin(*operands)))
        return;
    spec.program = open(*spec.command, O_PATH | O_CLOEXEC);
    if (spec.program < 0 || access(*spec.command, X_OK) < 0)
        spec.error = error_from_errno(errno, "cannot have a host: %s", *spec.command);
}

static void start(struct frame_reader *reader, const char *build)
{
    struct monitor_fds fds;
    fds.monitor = frame_take_fd(reader);
    fds.socket = frame_take_fd(reader);
    if (strcmp(build, HOST_BUILD) != 0)
        error_replace(
            &spec.error,
            error_new(-EPROTO,
                      "cannot have a host: the daemon is of version %.40s, and %s of " HOST_BUILD
                      "; after an upgrade, restart the daemon",
                      build, spec.own_path));
    if (spec.error)
        monitor_refuse(fds.monitor, spec.error);
    else
        monitor_start(&spec, fds);
    close(fds.monitor);
    close(fds.socket);
}

static void handle_command(struct frame_reader *reader, const Phlwire__LauncherCommand *command)
{
    if (command->kind == PHLWIRE__LAUNCHER_COMMAND__KIND__START) {
        spec.sends_copy = command->wants_copy;
        start(reader, command->build);
    } else if (command->kind == PHLWIRE__LAUNCHER_COMMAND__KIND__LOG_OUTPUT) {
        spec.logs_output = true;
        for (int fd = 0; fd < LAUNCHER_FD_SOCKET; fd++)
            open_null_as(fd);
    }
}

static void serve(void)
{
    struct frame_reader reader = {0};
    ssize_t got = 1;
    for (int found = 0; found == 0 && (got > 0 || got == -EAGAIN || got == -EINTR);) {
        ProtobufCMessage *command;
        poll(&(struct pollfd){.fd = LAUNCHER_FD_SOCKET, .events = POLLIN}, 1, -1);
        got = frame_receive(&reader, LAUNCHER_FD_SOCKET);
        while ((found = frame_next(&reader, &phlwire__launcher_command__descriptor, &command)) >
               0) {
            handle_command(&reader, (const Phlwire__LauncherCommand *)command);
            frame_message_free(command);
        }
    }
    frame_reader_deinit(&reader);
}

int main(int argc, char **argv)
{
    bool has_file = argc == 3 && strcmp(argv[1], "plugin") == 0;
    if (!has_file && (argc < 3 || strcmp(argv[1], "program") != 0)) {
        (void)fputs(LAUNCHER_PROGRAM ": only Phalanstery starts this\n", stderr);
        return EXIT_FAILURE;
    }
    prepare_process(has_file);
    prepare_spec(has_file, argv + 2);
    serve();
    for (int fd = 0; fd <= LAUNCHER_FD_SOCKET; fd++)
        open_null_as(fd);
    while (wait(NULL) >= 0 || errno == EINTR)
        continue;
    if (spec.image >= 0)
        image_deinit(&image);
    return EXIT_SUCCESS;
}
