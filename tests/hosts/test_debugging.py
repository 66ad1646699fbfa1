"""Backtraces, debuggers, wrappers and sanitizers."""
import os
import re
import shutil
import subprocess
from pathlib import Path

from case import BUILT_PROBE as PROBE, CLI, SANITIZED, Plugins, line_of, main

FAULT, CALL = line_of("the faulting line"), line_of("the calling line")


class Backtraces(Plugins):
    def crash(self, plugin, kernel):
        job = self.submit("--plugin", plugin, kernel)
        _, errors = self.finish(self.begin("wait", job), 1)
        return errors, self.cli("log", job)

    def test_a_crash_has_its_signal_address_and_frames(self):
        for level in "-O0", "-O2":  # the second inlines a frame
            for kernel in "probe.write_nowhere", "probe.spawn_crash":
                error, log = self.crash(self.probe("-g", level), kernel)
                self.assertRegex(error, f"SIGSEGV .* in the kernel probe.write_nowhere, job \\w+, "
                                        f"at address 0x8, in deep_inside at {FAULT};")
                self.assertRegex(log,
                                 f"#0 +deep_inside at .*{FAULT}\n#1 +write_nowhere at .*{CALL}\n")

    def test_a_call_through_a_null_pointer(self):
        if os.uname().machine != "x86_64":
            self.skipTest("only there does the backtrace begin at the call")
        error, _ = self.crash(self.probe("-g"), "probe.call_nowhere")
        self.assertIn(f"at address 0x0, in call_nowhere at {line_of('the null call')}", error)

    def test_without_debug_information(self):
        plugin = self.probe()
        error, _ = self.crash(plugin, "probe.write_nowhere")
        self.assertIn(f"in deep_inside ({plugin}+0x", error)

    def test_the_lines_are_of_the_version_that_ran(self):
        self.cli("plugin", "load", self.probe("-g"))
        (self.folder / "probe.so").write_bytes(b"")
        self.fails(1, FAULT, "run", "probe.write_nowhere")

    def test_cxx_names_and_an_abort_in_a_library(self):
        source = ('#include <cstdlib>\nnamespace space { void give_up(int) { std::abort(); } }\n'
                  'extern "C" long helper() { space::give_up(1); return 0; }')
        error, log = self.crash(self.asker("-g", source=source, language="cc"), "asker.ask")
        self.assertRegex(error, r"SIGABRT .* in space::give_up\(int\) at source.cc:2")
        self.assertRegex(log, r"abort .*\n(.*\n)?#\d +space::give_up")

    def test_a_crash_in_a_constructor(self):
        source = "__attribute__((constructor)) void early(void) { *(volatile int *)0 = 1; }"
        self.fails(9, "did not load: .*SIGSEGV.* in early at source.c:1", "run", "--plugin",
                   self.probe_with(source), "probe.pid")

    def probe_with(self, source):
        return self.asker("-g", source=source + " long helper(void) { return 0; }")


class Tools(Plugins):
    def setUp(self):
        if SANITIZED:
            self.skipTest("these are about a plain daemon")
        super().setUp()

    def need(self, program):
        if not shutil.which(program):
            self.skipTest(f"{program} is not installed")

    def gdb(self, *words):
        done = subprocess.run(["gdb", "-q", "-batch", "-nx", "-iex", "set debuginfod enabled off",
                               *words], capture_output=True, text=True, timeout=100,
                              stdin=subprocess.DEVNULL)
        if "ptrace:" in done.stderr:
            self.skipTest("this system lets no debugger attach")
        return done.stdout

    def test_gdb_attaches_and_reads_a_core_file(self):
        self.need("gdb")
        self.cli("plugin", "load", self.probe("-g"))
        host = self.number("probe.pid")
        job = self.submit("probe.stuck_here")
        self.until(lambda: self.ask("show", job)["progress"])
        program, core = os.readlink(f"/proc/{host}/exe"), self.folder / "core"
        frame = r"stuck_here \(job=.*\) at .*probe.c:\d+"
        self.assertRegex(self.gdb("-p", str(host), "-ex", "thread apply all bt", "-ex",
                                  f"gcore {core}"), frame)
        self.cli("cancel", job)
        self.stop_daemon(self.daemon)
        self.assertRegex(self.gdb(program, core, "-ex", "thread apply all bt"), frame)

    def test_the_mapped_path_has_the_symbols_also_afterwards(self):
        output = self.cli("run", "--plugin", PROBE, "probe.shell", "text=cat /proc/$PPID/maps")
        path = Path(re.search(r"/\S*probe.so$", output, re.M)[0])
        self.assertNotEqual(path, PROBE)
        self.until(path.is_symlink)
        self.assertEqual(path.resolve(), PROBE.resolve())

    def test_a_wrapper_may_take_longer_than_the_start_timeout(self):
        self.restart("--start-timeout=2")
        self.env["PHALANSTERY_HOST_WRAPPER"] = "sh -c 'sleep 2.2; echo wrapped; exec \"$@\"' -"
        self.assertEqual(self.cli("run", "--plugin", PROBE, "--as=int", "probe.count"),
                         "wrapped\n1\n")

    def test_a_wrapper_that_is_missing(self):
        self.env["PHALANSTERY_HOST_WRAPPER"] = "no-such-debugger"
        self.fails(9, "(?s)no-such-debugger.*exited with status 127", "run", "--plugin", PROBE,
                   "probe.count")

    def test_valgrind_finds_a_crash_and_leaves_the_store_alone(self):
        self.need("valgrind")
        valgrind = "valgrind --leak-check=full --vgdb=no"
        self.put("x", b"12345678")
        self.env["PHALANSTERY_HOST_WRAPPER"] = valgrind
        source = ("struct node { struct node *next; long n; } last;\n"
                  "long helper(void) { struct node *node = &last; return node->next->n; }")
        self.refuse(1, "(?s)Invalid read.*source.c:2.*LEAK SUMMARY.*SIGSEGV .* at source.c:2", CLI,
                    "run", "--plugin", self.asker("-g", source=source), "asker.ask", "--write=x")
        stores = [fd for fd in Path(f"/proc/{self.daemon.pid}/fd").iterdir()
                  if "phalanstery-store" in os.readlink(fd)]
        self.assertLess(max(store.stat().st_blocks for store in stores) * 512, 16 << 20)

    def test_a_plugin_with_address_sanitizer(self):
        plugin = self.probe("-g", "-fsanitize=address")
        self.put("x", b"12345678")
        self.assertEqual(self.number_from(plugin, "probe.shell", 'text=test -z "$LD_PRELOAD"'), 0)
        for kernel, mark in (("probe.overrun_heap", "the heap's overrun"),
                             ("probe.overrun_value", "the value's overrun")):
            self.refuse(1, f"(?s)ERROR: AddressSanitizer.*#0 [^\n]*{line_of(mark)}.*"
                           f"in the kernel {kernel}",
                        CLI, "run", "--plugin", plugin, kernel, "--write=x")
            self.put("x", b"12345678")


if __name__ == "__main__":
    main()
