"""Plugins, kernels, sessions, pause, metrics, and what another user may do."""
import os
import re
import shutil
import subprocess

from harness import BUILD, CLI, main
from session import TOOLS, Session

EDITIONS = [BUILD / f"tests/system/plugins/.libs/edition{number}.so" for number in (1, 2)]
GUEST = 60001


class Plugins(Session):
    def tearDown(self):
        self.daemon.terminate()
        self.assertRegex(self.finish_daemon(self.daemon)[1], r"\A((init|fini) \d\n)*\Z")

    def plugins(self):
        return {plugin["name"]: plugin for plugin in self.ask("plugin", "list")}

    def test_load_reload_and_unload(self):
        file = self.folder / "a\033plugin.so"
        for trusted in False, True:
            shutil.copy(EDITIONS[0], file)
            self.succeed(CLI, "plugin", "load", file.name, *["--trusted"][:trusted],
                         cwd=self.folder)
            self.assertEqual(self.cli("run", "versioned.edition", "--as=int"), "1\n")
            shutil.copy(EDITIONS[1], file)
            self.assertEqual(self.cli("plugin", "reload", "versioned"), "")
            self.assertEqual(self.cli("run", "versioned.edition", "--as=int"), "2\n")
            plugin = self.plugins()["versioned"]
            self.assertEqual((plugin["path"], plugin["trusted"], plugin["session"]),
                             (str(file), trusted, None))
        row = self.rows("plugin", "list")[2]
        self.assertEqual(row[:3] + row[5:],
                         ["versioned", "trusted", "kept", rf"{self.folder}/a\x1bplugin.so"])
        self.cli("plugin", "unload", "versioned")
        self.assertEqual(list(self.plugins()), ["std"])

    def test_refusals_keep_the_old_version(self):
        file = self.folder / "plugin.so"
        shutil.copy(EDITIONS[0], file)
        self.cli("plugin", "load", "--trusted", file)
        file.write_text("no plugin")
        self.fails(9, "plugin.so", "plugin", "reload", "versioned")
        shutil.copy(TOOLS, file)
        self.fails(9, "another name", "plugin", "reload", "versioned")
        file.unlink()
        self.fails(5, "No such file", "plugin", "reload", "versioned")
        self.assertEqual(self.cli("run", "versioned.edition", "--as=int"), "1\n")
        for command in "load", "reload", "unload":
            self.fails(5, "absent", "plugin", command, "absent")
        self.fails(9, "no file", "plugin", "reload", "std")

    def test_kernels(self):
        self.assertEqual([kernel["name"] for kernel in self.ask("kernels")],
                         [f"std.{name}" for name in "append copy fail noop sleep spin".split()])
        own = "--plugin", TOOLS, "--trusted"
        rows = {row[0]: row[1:] for row in self.rows("kernels", *own, "tools")}
        self.assertEqual(rows["tools.mix"][0], "tiny=int8 flag=bool small=uint16 single=float32 "
                                               "large=int64 wide=float64 word=text[7]")
        self.assertEqual(rows["tools.typed"], ["-", "overwrite picture (image)", "-"])
        self.assertEqual(rows["tools.count"][1],
                         "overwrite parts... (part), overwrite index (index)")
        self.assertEqual(self.ask("kernels", *own, "tools.count")[0]["operands"], [
            {"name": "parts", "right": "overwrite", "type": "part", "repeated": True},
            {"name": "index", "right": "overwrite", "type": "index", "repeated": False}])
        self.assertEqual(rows["tools.echo"], ["-", "any", r"Return \x1b[1m the \xff arguments"])
        self.assertEqual(self.ask("kernels", *own, "*.fei??"), [{
            "name": "tools.feign", "summary": "", "args_size": 8, "operands": None,
            "blocking": False,
            "fields": [{"name": "n", "type": "uint", "offset": 0, "size": 8,
                        "element_type": None, "element_count": None}]}])
        self.assertEqual(rows["tools.list"][0],
                         "weights=float64[2] shifts=int16[3] only=uint8[1] mask=bool[9]")
        fenced, = self.ask("kernels", "--plugin", TOOLS, "tools.list")
        self.assertEqual(fenced["fields"][1], {"name": "shifts", "type": "array", "offset": 16,
                                               "size": 6, "element_type": "int",
                                               "element_count": 3})
        self.fails(5, "tools", "kernels", "tools")


class Daemon(Session):
    def test_pause_and_resume(self):
        self.assertEqual([self.cli("pause"), self.cli("pause")], ["paused\n", "already paused\n"])
        job = self.submit("std.noop")
        self.until(lambda: self.ask("show", job)["blockers"])
        self.assertIn(["blockers", "the daemon's pause"], self.rows("show", job))
        self.assertIn(["state", "paused"], self.rows("status"))
        self.assertEqual([self.ask("resume"), self.ask("resume")],
                         [{"paused": False, "changed": changed} for changed in (True, False)])
        self.cli("wait", job)

    def test_sessions(self):
        self.start_scene()
        scene, own = self.ask("sessions")
        self.assertEqual([scene[key] for key in ("pid", "program", "jobs_unfinished", "own")],
                         [self.scene_pid, "scene", 2, False])
        self.assertTrue(own["own"])
        headings, scene, *_, own = self.rows("sessions")
        self.assertEqual(dict(zip(headings, scene))["PID"], str(self.scene_pid))
        self.assertEqual(own[-1], "this command")

    def test_sessions_tell_what_a_command_waits_for(self):
        jobs = [self.blocker(), self.blocker()]
        process = self.begin("wait", *jobs)
        for job in jobs:
            self.until(lambda: [str(process.pid), f"waits for {job}"] in (
                [row[2], row[-1]] for row in self.rows("sessions")))
            self.cli("cancel", job)
        self.finish(process, 3)

    def test_metrics_are_prometheus_text(self):
        self.start_scene()
        label = r'[a-z_]+="(?:[^"\\\n]|\\["\\n])*"'
        family = (rf"# HELP ([a-z_]+) [^\\\n]+\n# TYPE \1 (?:counter|gauge)\n"
                  rf"(?:\1(?:{{{label}(?:,{label})*}})? [\d.e-]+\n)+")
        text = self.cli("metrics")
        self.assertRegex(text, rf"\A(?:{family})+\Z")
        names = re.findall(family, text)
        series = [line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#"]
        samples = dict(series)
        self.assertEqual((len(set(names)), len(samples)), (len(names), len(series)))
        self.assertIn("# TYPE phalanstery_jobs_failed_total counter\n", text)
        self.assertEqual([samples[f"phalanstery_{name}"] for name in (
            "jobs_failed_total", "jobs_canceled_total", "jobs_unfinished",
            'limit_used{name="records",per="user",unit="count"}')], ["2", "1", "2", "1"])
        self.assertIn('phalanstery_worker_steps_total{worker="1",executor="default"}', samples)


class Guest(Session):
    options = ("--socket-mode=666",)

    def setUp(self):
        super().setUp()
        self.identity = {"user": GUEST, "group": GUEST, "extra_groups": []}
        try:
            subprocess.run("true", check=True, **self.identity)
        except OSError:
            self.skipTest("changing the user id takes root")
        # The guest may be unable to read the build tree.
        for file in CLI, TOOLS, *BUILD.glob("client/lib/.libs/libphalanstery.so.?"):
            os.chmod(shutil.copy(file, self.folder), 0o755)
        self.env["LD_LIBRARY_PATH"] = str(self.folder)
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS":
            self.env[name] = self.env.get(name, "") + ":log_path=stderr"
        self.folder.chmod(0o755)

    def as_guest(self, code, *words):
        process = self.start(self.folder / "phalanstery", *words, cwd=self.folder, **self.identity)
        return "".join(self.finish(process, code))

    def test_a_guest_runs_jobs_and_sees_only_those(self):
        foreign = self.blocker("--write=secret")
        job = self.as_guest(0, "submit", "std.append", "text=mine", "--write=notes").strip()
        self.assertEqual(self.as_guest(0, "value", "get", "notes"), "mine")
        self.assertEqual(self.as_guest(0, "jobs", "--ids"), job + "\n")
        for words in f"show {foreign}", f"cancel {foreign}", f"log {foreign}", "value get secret":
            self.as_guest(5, *words.split())
        self.assertEqual(self.ask("jobs", "--ids", "--user", str(GUEST)), [job])
        self.assertEqual(self.ask("jobs", "--ids", "--user", "root"), [foreign])
        self.cli("forget", "--ended")
        self.as_guest(0, "wait", job)

    def test_a_guest_is_denied_the_rest(self):
        self.cli("plugin", "load", "--trusted", self.folder / "tools.so")
        self.cli("executor", "create", "urgent")
        for words in ("pause", "resume", "plugin load tools.so", "plugin reload tools",
                      "plugin unload tools", "run --plugin tools.so --trusted tools.echo",
                      "executor create other", "executor destroy urgent"):
            self.assertIn("only root", self.as_guest(6, *words.split()))
        self.assertIn("urgent", self.as_guest(0, "executor", "list"))
        self.as_guest(0, "run", "std.noop", "--executor=urgent")
        self.socket.chmod(0o600)
        self.assertIn("from the next login", self.as_guest(6, "status"))


if __name__ == "__main__":
    main()
