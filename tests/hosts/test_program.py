"""A session's plugin runs as part of its program."""
import os
import pty
import shutil
import signal
import struct
import subprocess
import termios
from fcntl import ioctl
from pathlib import Path

from case import BUILD, BUILT_PROBE as PROBE, CLI, SANITIZED, Plugins, has_ended, main

GUEST = 60001
RUN = CLI, "run", "--plugin", PROBE, "--as=int"


class Surroundings(Plugins):
    options = ("--socket-mode=666", "--grace=0.1")

    def shell(self, script, *before, **options):
        """What the script prints in a kernel, before the status that the command prints."""
        output = self.succeed(*before, *RUN, "probe.shell", f"text={script}", **options)
        self.assertTrue(output.endswith("0\n"), output)
        return output[:-2]

    def test_environment_directory_limits_and_cgroup(self):
        script = "echo $FLAVOUR; pwd; ulimit -n; umask; cat /proc/self/cgroup"
        self.env["FLAVOUR"] = "mint"
        seen = self.shell(script, "sh", "-c", 'ulimit -n 77; umask 027; exec "$@"', "-",
                          cwd=self.folder)
        cgroup = Path("/proc/self/cgroup").read_text()
        self.assertEqual(seen, f"mint\n{self.folder}\n77\n0027\n{cgroup}")

    def test_nothing_of_the_host_reaches_the_programs_of_a_kernel(self):
        self.assertEqual(self.shell("env | grep -c ^PHALANSTERY_HOST; exec ls /proc/self/fd"),
                         "0\n0\n1\n2\n3\n")

    def test_a_kept_plugin_has_the_daemons(self):
        self.env["FLAVOUR"] = "mint"
        self.cli("plugin", "load", PROBE)
        self.assertEqual(self.number("probe.shell", 'text=test -z "$FLAVOUR"'), 0)

    def test_another_user_runs_one_as_themselves(self):
        identity = {"user": GUEST, "group": GUEST + 1, "extra_groups": [GUEST + 2]}
        try:
            subprocess.run("true", check=True, **identity)
        except OSError:
            self.skipTest("changing the user id takes root")
        self.addCleanup(shutil.rmtree, f"/tmp/phalanstery-{GUEST}", ignore_errors=True)
        helpers = self.folder / "lib/phalanstery"
        helpers.mkdir(parents=True)
        for name in "host", "launcher":
            shutil.copy(BUILD / f"daemon/phalanstery-{name}", helpers)
        for file in CLI, PROBE:
            shutil.copy(file, self.folder)
        shutil.copy(BUILD / "client/lib/.libs/libphalanstery.so.0", helpers.parent)
        subprocess.run(["chmod", "-R", "a+rX", self.folder], check=True)
        self.env["LD_LIBRARY_PATH"] = str(helpers.parent)
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS":
            self.env[name] = self.env.get(name, "") + ":log_path=stderr"
        seen = self.succeed("./phalanstery", "run", "--plugin=probe.so", "--as=int", "probe.shell",
                            "text=id -u; id -G", cwd=self.folder, **identity)
        self.assertEqual(seen, f"{GUEST}\n{GUEST + 1} {GUEST + 2}\n0\n")

    def test_the_streams_are_the_programs(self):
        process = self.start(*RUN, "probe.shell", "text=tr a-z A-Z; echo oops >&2")
        self.assertEqual(self.finish(process, feed=b"loud\n"), ("LOUD\n0\n", "oops\n"))

    def test_a_kernel_uses_the_terminal_and_ctrl_c_is_for_the_program(self):
        near, far = pty.openpty()
        terminal = self.enterContext(open(near, "r+b", buffering=0))
        process = self.start(*RUN, "probe.shell", "text=read x; echo got $x; read x; echo got $x",
                             stdin=far, stdout=far, start_new_session=True,
                             preexec_fn=lambda: (ioctl(0, termios.TIOCSCTTY, 0),
                                                 signal.signal(signal.SIGINT, signal.SIG_IGN)))
        os.close(far)
        for word in "one", "two":
            terminal.write(f"{word}\n".encode())
            while not self.read_line(terminal).endswith(f"got {word}"):
                pass
            if word == "one":
                terminal.write(b"\x03")
        self.finish(process)

    def test_what_is_printed_comes_before_the_outcome(self):
        self.assertEqual(self.succeed(*RUN[:-1], "probe.say", "text=no line feed"), "no line feed")

    def test_what_is_printed_survives_a_crash(self):
        output, _ = self.finish(self.start(*RUN, "probe.say_and_abort", "text=one\ntwo"), 1)
        self.assertEqual(output, "one\ntwo")

    def test_what_a_kept_plugin_prints_survives_a_kill(self):
        self.cli("plugin", "load", PROBE)
        self.cli("run", "probe.say", "text=hello")
        os.kill(self.number("probe.pid"), signal.SIGKILL)
        self.until(lambda: self.ask("status")["host_deaths"] == 1)
        self.stop_daemon(self.daemon)
        self.assertEqual(self.daemon_output, "hello")

    def test_the_fini_hook_still_has_the_streams(self):
        self.env["PROBE_SAYS_GOODBYE"] = "1"
        self.assertEqual(self.succeed(*RUN[:-1], "probe.say", "text=hello "), "hello goodbye\n")

    def test_a_detached_job_prints_to_its_log_and_holds_no_stream(self):
        gate = self.folder / "gate"
        os.mkfifo(gate)
        job = self.submit("--plugin", PROBE, "probe.shell",
                          f"text=echo early; cat {gate}; printf late >&2")
        gate.write_text("between\n")
        self.cli("wait", job)
        self.assertEqual(self.cli("log", job), "early\nbetween\nlate\n")

    def test_nor_is_a_detached_jobs_output_lost_in_a_crash(self):
        job = self.submit("--plugin", PROBE, "probe.say_and_abort", "text=one\ntwo")
        self.finish(self.begin("wait", job), 1)
        self.assertRegex(self.cli("log", job), "^one\ntwo\nthe plugin's host was killed by SIGABRT")

    def test_the_programs_of_a_host_that_is_killed_end_with_it(self):
        script = "(setsid sleep 1000 & echo $!); sleep 1000 & echo $!; echo $$; wait"
        process = self.start(*RUN, "probe.blocking_shell", f"text={script}")
        tools = [int(self.read_line(process.stdout)) for _ in range(3)]
        self.assertFalse(any(map(has_ended, tools)))
        process.kill()
        self.until(lambda: all(map(has_ended, tools)))

    def test_a_forked_child_has_no_store(self):
        if SANITIZED:
            self.skipTest("a sanitizer maps memory of its own where the store was")
        self.put("x", b"\0")
        self.assertEqual(self.number_from(PROBE, "probe.fork_and_read", "--read=x"), signal.SIGSEGV)

    def test_a_library_without_its_launcher_says_so(self):
        shutil.copy(BUILD / "client/lib/.libs/libphalanstery.so.0", self.folder)
        (self.folder / "phalanstery").mkdir()
        shutil.copy(BUILD / "daemon/phalanstery-launcher", self.folder / "phalanstery")
        self.env["LD_LIBRARY_PATH"] = str(self.folder)
        self.refuse(5, "cannot have a host: .*phalanstery-host: No such file", *RUN, "probe.pid")

    def test_a_launcher_or_host_of_another_build_says_so(self):
        build = (BUILD / "daemon/host/build.h").read_text().split('"')[1].encode()
        shutil.copy(BUILD / "client/lib/.libs/libphalanstery.so.0", self.folder)
        helpers = self.folder / "phalanstery"
        helpers.mkdir()
        self.env["LD_LIBRARY_PATH"] = str(self.folder)
        for odd in "host", "launcher":
            for name in "host", "launcher":
                file = Path(shutil.copy(BUILD / f"daemon/phalanstery-{name}", f"{helpers}/new"))
                if name == odd:
                    file.write_bytes(file.read_bytes().replace(build[:8], b"9.9.9-xx"))
                file.rename(helpers / f"phalanstery-{name}")
            self.refuse(9, "version.* 9.9.9-xx", *RUN, "probe.pid")

    def test_a_plugin_for_another_architecture(self):
        image = bytearray(PROBE.read_bytes())
        struct.pack_into("=H", image, 18, 22)  # e_machine = EM_S390
        (self.folder / "alien.so").write_bytes(image)
        self.fails(9, "alien.so .*another architecture", "run", "--plugin",
                   self.folder / "alien.so", "probe.pid")


if __name__ == "__main__":
    main()
