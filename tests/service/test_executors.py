"""[executor NAME] and blocking-threads, on a machine of two nodes with two cores each."""
from rig import BUILD, CLI, DAEMON, ServiceCase, main

TOOLS = BUILD / "tests/cli/.libs/tools.so"
FOUR = "[daemon]\nworkers = 4\n"


class Executors(ServiceCase):
    def setUp(self):
        super().setUp()
        self.env["HWLOC_SYNTHETIC"] = "numa:2 core:2 pu:1"

    def executors(self):
        return {each["name"]: (each["scheduler"], [worker["node"] for worker in each["workers"]])
                for each in self.ask("executor", "list")}

    def test_they_exist_when_it_is_ready_and_those_with_a_node_choose_first(self):
        self.serve(FOUR + "[executor Serial]\nscheduler = debug:7\nnode = Any\n"
                          "[EXECUTOR near]\r\nWorkers = 2\r\nnode = 1\r\n")
        self.assertEqual(self.executors(), {
            "default": ("pool", [0]), "near": ("pool", [1, 1]), "Serial": ("debug:7", [0])})
        self.succeed(CLI, "run", "std.noop", "--executor=near")
        self.succeed(DAEMON, "--check-config", "--config", self.config)

    def test_one_that_does_not_fit_fails_the_check_and_the_start(self):
        for text, line, cause, *flags in [
            ("[executor a]\n[executor b]\nworkers = 3\n", 4, '"b" .*needs 3 cores.* spare 2'),
            ("[executor a]\nworkers = 3\nnode = 0\n", 3, "spare 2 on that node"),
            ("\n[executor a]\nnode = 2\n", 4, "no NUMA node 2"),
            ("[executor a]\n", 3, "spare 0", "--scheduler=debug"),
            ("".join(f"[executor e{i}]\n" for i in range(65)), 67, "64 named", "--workers=66"),
        ]:
            with self.subTest(text[:60]):
                message = f"^phalansteryd: {self.config}:{line}: .*{cause}.*\n$"
                self.assertRegex(self.finish(self.launch(FOUR + text, *flags), 1)[1], message)
                self.assertNotIn("READY", self.hear("STATUS", str(self.config)))
                self.assertFalse(self.socket.exists())
                self.refuse(2, message, DAEMON, "--check-config", "--config", self.config, *flags)

    def test_a_reload_leaves_them_and_says_if_they_differ(self):
        a, b = "[executor a]\nnode = 0\n", "[executor b]\nscheduler = debug\n"
        self.serve(FOUR + a + b)
        self.succeed(CLI, "executor", "create", "own")
        before = self.executors()
        for text in (a, a + b + "[executor c]\n", a + b.replace(" b]", " c]"),
                     a + "workers = 2\n" + b, a.replace("0", "1") + b,
                     a + b.replace("debug", "debug:1"), a + b.replace("debug", "pool")):
            self.assertRegex(self.reload(FOUR + text), "restart is needed to change the executors$")
            self.assertIn("the executors", self.log())
        self.assertNotIn("restart", self.reload(FOUR + b + "workers = 1\n" + a))
        self.assertEqual(self.executors(), before)

    def test_blocking_threads_are_bounded(self):
        tools = f"[plugin tools]\npath = {TOOLS}\ntrusted = yes\n"
        self.serve("[daemon]\nblocking-threads = 1\n" + tools)
        key = self.folder / "key"
        self.addCleanup(key.touch)
        jobs = [self.ask("submit", "tools.block", f"path={key}")["id"] for _ in range(3)]
        self.assertRegex(self.reload(tools), "restart is needed to change blocking-threads$")
        self.assertIn("blocking-threads", self.log())
        key.touch()
        self.succeed(CLI, "wait", *jobs)
        workers = self.ask("top", "--interval=0.01")["workers"]
        self.assertEqual([each["steps"] for each in workers if each["executor"] == "blocking"], [3])


if __name__ == "__main__":
    main()
