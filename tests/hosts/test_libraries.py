"""What works in a library that a program opens works in a kernel."""
import os
from pathlib import Path

from case import BUILT_PROBE as PROBE, CLI, MODES, Plugins, main

CPUS = len(os.sched_getaffinity(0))
HELPER = "long helper(void) { return 42; }"
TEAM = """long helper(void) {
    long size = 0;
    #pragma omp parallel %s reduction(+ : size)
    size++;
    return size;
}"""


class Linking(Plugins):
    def test_origin_is_the_folder_of_the_file(self):
        self.build("a b/lib/libhelper.so", source=HELPER)
        for tags, path in ("enable", "$ORIGIN/../lib"), ("disable", "/nowhere:${ORIGIN}/../lib"):
            plugin = self.asker("-La b/lib", "-lhelper", f"-Wl,--{tags}-new-dtags,-rpath,{path}",
                                name="a b/plugins/asker.so")
            for mode in MODES:
                self.assertEqual(self.number_from(plugin, *mode, "asker.ask"), 42)
        self.succeed(CLI, "plugin", "load", "plugins/asker.so", cwd=self.folder / "a b")
        self.assertEqual(self.number("asker.ask"), 42)

    def test_the_table_of_segments_stays_true(self):
        source = """#include <link.h>
            #include <string.h>
            static int count(struct dl_phdr_info *info, size_t size, void *unused) {
                const ElfW(Phdr) *last = &info->dlpi_phdr[info->dlpi_phnum - 1];
                return strstr(info->dlpi_name, "asker") ? 1 + (last->p_type == PT_LOAD) : 0;
            }
            long helper(void) { return dl_iterate_phdr(count, 0); }"""
        for linker in "bfd", "gold":  # the second points to the table from inside it
            plugin = self.asker(f"-fuse-ld={linker}", "-Wl,-rpath,$ORIGIN", source=source)
            self.assertEqual(self.number_from(plugin, "asker.ask"), 2)

    def test_the_programs_library_path(self):
        self.build("lib/libhelper.so", source=HELPER)
        plugin = self.asker("-Llib", "-lhelper")
        self.fails(9, "libhelper.so: cannot open", "run", "--plugin", plugin, "asker.ask")
        self.env["LD_LIBRARY_PATH"] += f":{self.folder}/lib"
        self.assertEqual(self.number_from(plugin, "asker.ask"), 42)

    def test_another_version_of_a_library_that_the_daemon_has(self):
        self.build("lib/libglib-2.0.so.0", "-Wl,-soname,libglib-2.0.so.0", source=HELPER)
        plugin = self.asker("lib/libglib-2.0.so.0", "-Wl,-rpath,$ORIGIN/lib")
        self.assertEqual(self.number_from(plugin, "asker.ask"), 42)

    def test_its_own_function_is_not_replaced(self):
        for name in "event_add", "g_free", "mallocx", "protobuf_c_version":
            plugin = self.asker(f"-DFUNCTION={name}", source=HELPER.replace("helper", name))
            for mode in MODES:
                self.assertEqual(self.number_from(plugin, *mode, "asker.ask"), 42)

    def test_nor_is_that_of_its_library(self):
        self.build("libhelper.so", source=HELPER.replace("helper", "event_add"))
        plugin = self.asker("-DFUNCTION=event_add", "-L.", "-lhelper", "-Wl,-rpath,$ORIGIN")
        self.assertEqual(self.number_from(plugin, "asker.ask"), 42)

    def test_it_finds_its_own_file(self):
        self.assertEqual(self.cli("run", "--plugin", PROBE, "probe.own_path"), f"{PROBE}\n")

    def test_a_new_host_runs_the_same_version_also_from_a_new_launcher(self):
        source = '#include <unistd.h>\nlong helper(void) { return getpid() * 10L + %d; }'
        self.cli("plugin", "load", self.asker(source=source % 1))
        second = self.asker(name="2.so", source=source % 2)
        (self.folder / "asker.so").write_bytes(second.read_bytes())
        for deaths, generations in (1, 0), (2, 2):
            host, version = divmod(self.number("asker.ask"), 10)
            self.assertEqual(version, 1)
            victim = host
            for _ in range(generations):
                victim = int(Path(f"/proc/{victim}/stat").read_text().split()[3])
            for process in {victim, host}:
                os.kill(process, 9)
            self.until(lambda: self.ask("status")["host_deaths"] == deaths)
        self.assertEqual(self.number("asker.ask") % 10, 1)


class Threads(Plugins):
    def test_new_threads_and_programs_start_as_in_any_program(self):
        # Not the two signals of job control, or those that glibc keeps for itself.
        script = (f"text=test $(env -u OMP_NUM_THREADS nproc) = {CPUS} && "
                  "set -- $(grep -E '^Sig(Blk|Ign)' /proc/self/status) && "
                  "test $((0x$2 | 0x$4 & 0x7fcfffff)) = 0")
        for mode in MODES:
            self.assertEqual(self.number_from(PROBE, *mode, "probe.new_thread"), CPUS)
            for kernel in "probe.shell", "probe.blocking_shell":
                self.assertEqual(self.number_from(PROBE, *mode, kernel, script), 0)

    def test_a_kernel_has_its_stack_whatever_the_limit(self):
        limited = "sh", "-c", 'ulimit -s 512; exec "$@"', "-"
        self.restart(launcher=limited)
        for mode in MODES:
            for kernel in "probe.deep", "probe.blocking_deep":
                self.assertEqual(self.succeed(*limited, CLI, "run", "--as=int", "--plugin", PROBE,
                                              *mode, kernel), "1\n")

    def test_openmp_is_serial_unless_it_is_told_otherwise(self):
        self.env.pop("OMP_NUM_THREADS", None)
        self.restart()
        plugin = self.asker("-fopenmp", source=TEAM % "")
        for mode in MODES:
            self.assertEqual(self.number_from(plugin, *mode, "asker.ask"), 1)
        self.env["OMP_NUM_THREADS"] = "3"
        self.env["TSAN_OPTIONS"] += ":report_bugs=0"  # it does not see libgomp's barriers
        self.assertEqual(self.number_from(plugin, "asker.ask"), 3)

    def test_a_plugin_keeps_its_floating_point_mode_to_itself(self):
        self.restart("--workers=1", "--blocking-threads=1")
        meddler = self.probe("-DMEDDLES_AT_LOAD", name="meddler")
        for mode in MODES:
            self.cli("plugin", "load", *mode, meddler)
            self.cli("plugin", "load", *mode, PROBE)
            for kind in "", "blocking_":
                self.assertEqual(self.number(f"meddler.{kind}rounds_up"), 1)
                gate = self.blocker()
                jobs = [self.submit("--after", gate, "--run-anyway", kernel) for kernel in (
                    f"meddler.{kind}meddle", f"probe.{kind}rounds_up", "meddler.meddle",
                    "probe.new_thread")]
                self.cli("cancel", gate)
                self.cli("wait", *jobs)
                results = [bytes.fromhex(self.ask("show", job)["result"]) for job in jobs[1::2]]
                self.assertEqual([result[0] for result in results], [0, CPUS])


class Unloading(Plugins):
    def mappings(self):
        self.until(lambda: self.ask("status")["plugins"] == 0)
        return Path(f"/proc/{self.daemon.pid}/maps").read_text().count("asker.so")

    def ask_trusted(self, plugin):
        answer = self.number_from(plugin, "--trusted", "asker.ask")
        self.mappings()
        return answer

    def assert_does_not_grow(self, plugin):
        before = self.mappings()
        for _ in range(12):
            self.ask_trusted(plugin)
        self.assertLessEqual(self.mappings(), max(2 * before, 10))

    def test_each_version_has_its_own_cxx_data(self):
        source = ('inline long factor[] = {%d}; inline long &calls() { static long n; return n; }'
                  'extern "C" long helper() { return *factor + ++calls(); }')
        for factor in 10, 20:
            plugin = self.asker(source=source % factor, language="cc")
            self.cli("plugin", "load", "--trusted", plugin)
            self.assertEqual(self.number("asker.ask"), factor + 1)
        self.cli("plugin", "unload", "asker")
        self.assertEqual([self.ask_trusted(plugin) for _ in range(2)], [21, 21])
        self.assert_does_not_grow(plugin)

    def test_openmp_threads_outlive_a_plugin(self):
        self.env["TSAN_OPTIONS"] += ":report_bugs=0"
        self.restart("--workers=1")
        plugin = self.asker("-fopenmp", source=TEAM % "num_threads(2)")
        self.assertEqual(self.ask_trusted(plugin), 2)
        self.assert_does_not_grow(plugin)

    def test_code_stays_under_a_thread_and_goes_after_it(self):
        gate = self.folder / "gate"
        os.mkfifo(gate)
        plugin = self.asker(source=f"""
            #include <fcntl.h>
            #include <pthread.h>
            #include <unistd.h>
            static void *run(void *unused) {{
                int fd = open("{gate}", O_WRONLY);
                write(fd, "alive", 5);
                close(fd);
                return unused;
            }}
            long helper(void) {{
                pthread_t thread;
                return pthread_create(&thread, 0, run, 0) || pthread_detach(thread);
            }}""")
        self.assertEqual(self.ask_trusted(plugin), 0)
        self.assertGreater(self.mappings(), 0)
        self.assertEqual(gate.read_text(), "alive")
        self.until(lambda: self.number_from(PROBE, "--trusted", "probe.count") and
                   self.mappings() == 0)

    def test_code_stays_for_the_destructors_of_threads(self):
        sources = {
            "c": """#include <pthread.h>
                #include <stdio.h>
                static pthread_key_t key;
                static void bye(void *unused) { puts("bye"); }
                long helper(void) {
                    if (!key) pthread_key_create(&key, bye);
                    return pthread_setspecific(key, &key);
                }""",
            "cc": """#include <cstdio>
                struct local { long n = 0; ~local() { std::puts("bye"); } };
                extern "C" long helper() { static thread_local local own; return own.n; }""",
        }
        for language, source in sources.items():
            self.restart("--workers=1")
            plugin = self.asker(source=source, language=language)
            self.assertEqual(self.ask_trusted(plugin), 0)
            self.assert_does_not_grow(plugin)
            self.stop_daemon(self.daemon)
            self.assertIn("bye\n", self.daemon_output)
            self.daemon = self.start_daemon()


if __name__ == "__main__":
    main()
