"""phalansteryd.conf: how it is found and read, what it sets, and what is wrong with it."""
import os
import re
import shutil
import subprocess

from rig import BUILD, DAEMON, DEADLINE, SOURCE, ServiceCase, main

CLEAN = "[daemon]\nworkers = 3\nscheduler = pool\n[limits]\nstore = 512M\njobs = 1000\n"
EXAMPLE = SOURCE / "daemon/service/phalansteryd.conf"
NOBODY = 65534


class Settings(ServiceCase):
    def settings(self, text, *flags):
        client = self.serve(text, *flags)
        limits = self.limits(client)
        found = self.status(client).workers, limits["store"], limits["jobs"]
        self.stop_daemon(self.daemon)
        return found

    def test_a_file_as_people_save_it_reads_like_a_clean_one(self):
        variants = {
            "clean": CLEAN,
            "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
            "CR": "# settings\r" + CLEAN.replace("\n", "\r"),
            "upper case, no last newline": CLEAN.upper().rstrip(),
            "indented, with blank lines": CLEAN.replace("\n", " \t\n \n\n\t  "),
            "comments": "; a\n" + CLEAN.replace("\n", " # b = c\n  # [d]\n").replace("3", "3 ; e"),
            "Latin-1 comment": b"# caf\xe9\n" + CLEAN.encode(),
            "spacing": CLEAN.replace(" = ", "=").replace("512M", "512 MiB").replace("[", "[ "),
            "quotes": re.sub("= (.*)", r'= "\1"', CLEAN),
            "sections again": "[limits]\n[daemon]\n" + CLEAN + "[daemon]\n",
            "longest line": CLEAN.replace("jobs =", "jobs".ljust(8192 - 6) + "="),
        }
        for name, text in variants.items():
            with self.subTest(name):
                self.assertEqual(self.settings(text), (3, 512 << 20, 1000))

    def test_flags_beat_the_file(self):
        self.assertEqual(self.settings(CLEAN, "--workers=2", "--limit=jobs=7"), (2, 512 << 20, 7))

    def test_every_limit_has_a_key(self):
        names = self.limits(self.serve(""))
        self.stop_daemon(self.daemon)
        wanted = {name: {"memory": 1 << 21, "frame": 1 << 17}.get(name, 5000 + index)
                  for index, name in enumerate(names)} | {"store": 1 << 26}
        text = "[limits]\n" + "".join(f"{name} = {value}\n" for name, value in wanted.items())
        self.assertEqual(self.limits(self.serve(text)), wanted)

    def test_the_socket_is_the_flags_or_the_variables_or_the_files(self):
        text = f"[daemon]\nsocket = {self.folder}/filed\nsocket-mode = 660\nscheduler = debug:7\n"
        for name, *flags in ("flag", f"--socket={self.folder}/flag"), ("socket",), ("filed",):
            if name == "filed":
                del self.env["PHALANSTERY_SOCKET"]
            self.launch(text, *flags)
            self.hear("READY")
            self.assertEqual(self.status(self.connect(self.folder / name)).scheduler, b"debug:7")
            self.assertEqual((self.folder / name).stat().st_mode & 0o777, 0o660)
            self.stop_daemon(self.daemon)

    def test_plugins_are_there_for_every_session_and_fenced_unless_trusted(self):
        text = self.plugin().replace("trusted = no\n", "") + self.plugin("bravo", 2, trusted="Yes")
        first = self.serve(text, cwd="/")
        edition, host = self.who(first)
        self.assertEqual(edition, 1)
        self.assertNotEqual(host, self.daemon.pid)
        first.close()
        second = self.connect()
        self.assertEqual(self.who(second), (1, host))
        self.assertEqual(self.who(second, "bravo"), (2, self.daemon.pid))

    def test_a_plugin_that_does_not_load_stops_the_start(self):
        for mood, trusted, cause in (("fail", "no", "init hook"), ("fail", "yes", "init hook"),
                                     ("boom", "no", "SIGKILL"), ("wait", "no", "start timeout")):
            with self.subTest(mood=mood, trusted=trusted):
                text = self.plugin("bravo", trusted="yes") + self.plugin("alpha", 1, mood, trusted)
                daemon = self.launch(text, *["--start-timeout=0.05"] * (mood == "wait"))
                self.assertRegex(self.finish(daemon, 1)[1],
                                 f"{self.config}:5: {self.folder}/alpha.so .*{cause}")
                self.assertIn(cause, self.hear("STATUS", str(self.config))["STATUS"])
                self.assertFalse(self.socket.exists())

    def test_a_plugin_must_have_the_name_of_its_section(self):
        daemon = self.launch(self.plugin().replace("plugin alpha", "plugin other"))
        self.assertIn('alpha.so holds the plugin "alpha", not "other"', self.finish(daemon, 1)[1])


class Errors(ServiceCase):
    def check(self, cause, path):
        return self.refuse(2, cause, DAEMON, "--check-config", "--config", path)

    def test_each_names_its_file_and_line(self):
        cases = [
            ("[daemon]\n\n# x\nwrokers = 2\n", 4, 'no key named "wrokers", only socket, '),
            ("[limits]\r\ncolour = 2\r\n", 2, 'no limit named "colour", only store, '),
            ("[plugin a]\ntrust = yes\n", 2, 'no key named "trust", only path, trusted'),
            ("workers = 2\n", 1, r"belongs under the heading \[daemon\]"),
            ("[daemon]\nstore = 2G\n", 2, r"belongs under the heading \[limits\]"),
            ("colour = 2\n", 1, "in no section"),
            ("\n[demon]\n", 2, r"no section \[demon\]"),
            ("[limits user]\n", 1, "no section"),
            ("[]\n", 1, "no section"),
            ("[daemon\n", 1, "lacks"),
            ("[daemon] workers = 2\n", 1, "line of its own"),
            ("[daemon]\nworkers 2\nworkers = x\n", 2, "expected KEY = VALUE"),
            ("[daemon]\nworkers = 2\n  3\n", 3, "expected KEY = VALUE"),
            ("[daemon]\nworkers = 0\n", 2, 'from 1 to 4096, not "0"'),
            ("[daemon]\nworkers =\n", 2, 'not ""'),
            ("[daemon]\nscheduler = fast\n", 2, "pool, debug or"),
            ("[daemon]\nsocket-mode = 99\n", 2, "octal"),
            ("[daemon]\nsocket = here\n", 2, "absolute path"),
            (f"[daemon]\nsocket = /{'x' * 107}\n", 2, "at most 107 bytes"),
            ("[daemon]\ngrace = 0\n", 2, "seconds from 0.001"),
            ("[daemon]\ngrace = 0.5ms\n", 2, "seconds from 0.001"),
            ("[daemon]\ngrace = 12d\n", 2, "to 1000000"),
            ("[daemon]\ngrace = 5x\n", 2, "seconds from 0.001"),
            ("[daemon]\ndrain = -1\n", 2, "0 or a number of seconds"),
            ("[daemon]\ndrain =\n", 2, "0 or a number of seconds"),
            ("[daemon]\ndrain = 1,5\n", 2, "0 or a number of seconds"),
            ("[limits]\nstore = 17T\n", 2, "from 1 to 16T"),
            ("[limits]\nstore = 1.5G\n", 2, 'not "1.5G"'),
            ("[limits]\njobs = 5\n[daemon]\n[LIMITS]\nJobs = 5\n", 5, "already on line 2"),
            ("[daemon]\nblocking-threads = 1025\n", 2, "from 1 to 1024"),
            ("[executor a]\ncores = 2\n", 2, 'no key named "cores", only workers, scheduler, node'),
            ("[executor a]\ndrain = 2\n", 2, r"belongs under the heading \[daemon\]"),
            ("[executor a]\n[limits]\nworkers = 2\n", 3, r"belongs under the heading \[daemon\]"),
            ("[executor a]\nworkers = auto\n", 2, 'from 1 to 4096, not "auto"'),
            ("[executor a]\nscheduler = fast\n", 2, "pool, debug or"),
            ("[executor a]\nscheduler = debug\nworkers = 2\n", 3, "exactly one worker"),
            ("[executor a]\nworkers = 2\nscheduler = debug\n", 3, "exactly one worker"),
            ("[executor a]\nnode = 4294967295\n", 2, "number of a NUMA node"),
            ("[executor a]\nnode = 0\nnode = 0\n", 3, "already on line 2"),
            ("[executor a]\n[Executor a]\n", 2, "already on line 1"),
            ("[executor]\n", 1, "takes a name"),
            (f"[executor {'x' * 65}]\n", 1, "at most 64 bytes"),
            ("[executor default]\n", 1, r"set under the heading \[daemon\]"),
            ("[executor blocking]\n", 1, r"set under the heading \[daemon\]"),
            ("[plugin a]\npath = a\npath = b\n", 3, "already on line 2"),
            ("[plugin a]\npath = a\n[plugin  a]\n", 3, "already on line 1"),
            ("[plugin a]\ntrusted = maybe\n", 2, "yes or no"),
            ("[plugin a]\npath =\n", 2, "path takes"),
            ("\n[plugin a]\n", 2, "has no path"),
            ("[plugin a]\ntrusted = no\n[daemon]\n", 1, "has no path"),
            ("[plugin]\n", 1, "takes a name"),
            ("[plugin a.b]\n", 1, "takes a name"),
            ("[plugin std]\npath = a\n", 1, "reserved"),
            ("[plugin a]\n\npath = missing.so\n", 3, "missing.so cannot be opened: No such file"),
            ("[plugin a]\npath = phalansteryd.conf\n", 2, "not a shared object"),
            ("[plugin a]\npath = gate\n", 2, "not a regular file"),
            ("\n#" + "x" * 8192 + "\n", 2, "limit of 8192 bytes"),
            ("[daemon]\nworkers = 2\0 0\n", 2, "NUL"),
            (CLEAN.encode("utf-16"), 1, "UTF-8"),
            (b"[daemon]\nworkers = \x1b[2J\xff%s\n", 2, r'not "\\x1b\[2J\\xff%s"'),
        ]
        for text, line, cause in cases:
            with self.subTest(text[:60]):
                self.write(text)
                self.check(f"^phalansteryd: {self.config}:{line}: .*{cause}.*\n$", self.config)

    def test_a_file_that_cannot_be_read(self):
        self.check(f"{self.config}: No such file", self.config)
        self.check(f"{self.folder}: Is a directory", self.folder)
        self.check("is a pipe", self.gate)
        self.write("\n" * (1 << 20) + "\n")
        self.check("limit of 1 MiB", self.config)

    def test_a_bad_file_stops_the_start_though_a_flag_overrides_it(self):
        daemon = self.launch("[daemon]\nworkers = many\n", "--workers=1")
        self.assertIn(f"{self.config}:2: ", self.finish(daemon, 2)[1])
        self.assertFalse(self.socket.exists())

    def test_a_check_starts_nothing(self):
        self.write(self.plugin(mood="boom", trusted="yes"))
        before = sorted(os.listdir(self.folder))
        self.assertEqual(self.succeed(DAEMON, "--config", self.config, "--check-config"),
                         f"{self.config} is valid\n")
        self.assertEqual(sorted(os.listdir(self.folder)), before)


class DefaultFile(ServiceCase):
    def check_as_user(self, *flags):
        user = {"user": NOBODY} if os.geteuid() == 0 else {}
        return subprocess.run([self.folder / "phalansteryd", "--check-config", *flags], text=True,
                              env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              timeout=DEADLINE, cwd=self.folder, **user).stdout

    def test_a_users_is_in_the_xdg_folder_and_may_be_missing(self):
        os.umask(0o022)
        # Another user cannot write where a sanitizer has been told to.
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS":
            self.env.pop(name, None)
        self.folder.chmod(0o755)
        shutil.copyfile(DAEMON, self.folder / "phalansteryd")
        (self.folder / "phalansteryd").chmod(0o755)
        for variable, folder in (f"{self.folder}/xdg", "xdg"), ("relative", ".config"):
            self.env.update(HOME=str(self.folder), XDG_CONFIG_HOME=variable)
            path = self.folder / folder / "phalanstery/phalansteryd.conf"
            self.assertIn(f"{path} does not exist, so", self.check_as_user())
            path.parent.mkdir(parents=True)
            path.write_text("[oops]\n")
            self.assertIn(f"{path}:1: there is no section", self.check_as_user())
            self.assertEqual(self.check_as_user("--config=/dev/null"), "/dev/null is valid\n")

    def test_roots_is_the_systems(self):
        if os.geteuid() != 0:
            self.skipTest("this is not root")
        folder = (BUILD / "folders.h").read_text().split('"')[1]
        self.env["XDG_CONFIG_HOME"] = str(self.folder)
        self.assertIn(f" {folder}/phalanstery/phalansteryd.conf\n", self.succeed(DAEMON, "--help"))


class Documents(ServiceCase):
    def keys(self):
        """Those that the daemon lists when it meets an unknown one."""
        keys = set()
        for section in "daemon", "limits", "executor a", "plugin a":
            self.write(f"[{section}]\nunknown = 1\n")
            errors = self.refuse(2, "only", DAEMON, "--check-config", "--config", self.config)
            keys.update(errors.strip().split("only ")[1].split(", "))
        return keys

    def test_the_manual_and_the_example_have_every_key(self):
        keys = self.keys()
        page = (SOURCE / "man/phalansteryd.conf.5").read_text()
        self.assertEqual(set(re.findall(r"^\.It Ic ([a-z-]+)", page, re.M)), keys)
        self.assertEqual(set(re.findall(r"^#([a-z-]+) =", EXAMPLE.read_text(), re.M)), keys)

    def test_the_manual_describes_every_flag(self):
        flags = set(re.findall(r"-(-[a-z-]+)", self.succeed(DAEMON, "--help")))
        items = re.findall(r"^\.It Fl .*", (SOURCE / "man/phalansteryd.1").read_text(), re.M)
        self.assertEqual(set(re.findall(r" (-[a-z-]+)", "\n".join(items))), flags)

    def test_the_example_is_valid_with_and_without_its_comment_marks(self):
        self.plugin()
        (self.folder / "alpha.so").rename(self.folder / "demo.so")
        bare = re.sub(r"^#(?=\S)", "", EXAMPLE.read_text(), flags=re.M)
        for text in EXAMPLE.read_text(), bare:
            self.write(text)
            self.succeed(DAEMON, "--check-config", "--config", self.config, "--workers=2")

        client = self.serve("")
        defaults = self.limits(client)
        self.reload(re.sub(r"(?s)\n(store|memory|total|state-dir) = \S+|\[executor.*", "", bare))
        self.assertEqual(self.limits(client), defaults)


if __name__ == "__main__":
    main()
