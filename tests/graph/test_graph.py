"""phalanstery graph as JSON and DOT."""
import collections
import json
import re
import shutil
import signal
import time
import xml.etree.ElementTree as ElementTree

from case import BUILD, CLI, NASTY, NASTY_DRAWN, NASTY_JSON, SCENE, SOURCE, Case, main


def title(node):
    return node["label"] or node["kernel"] or node["kind"]


def by_title(graph):
    return {title(node): node for node in graph["nodes"]}


def edges(graph):
    titles = {node["name"]: title(node) for node in graph["nodes"]}
    return {(titles[edge["from"]], titles[edge["to"]], *edge["kinds"], *edge["values"])
            for edge in graph["edges"]}


def critical(graph):
    titles = {node["name"]: title(node) for node in graph["nodes"]}
    return [titles[name] for name in graph["critical_path"]["nodes"]]


class Graph(Case):
    def graph(self, *words, code=0):
        output, self.errors = self.call("graph", "--json", *words, code=code)
        self.assertTrue(output.isascii())
        return json.loads(output)

    def drawn_texts(self, dot):
        svg, errors = self.finish(self.start("dot", "-Tsvg"), feed=dot.encode())
        self.assertNotRegex(errors, "Warning|Error")
        return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]

    def test_an_idle_daemon(self):
        graph = self.graph()
        self.assertEqual((graph["jobs"], graph["nodes"], graph["edges"]), (0, [], []))
        self.assertEqual(self.drawn_texts(self.call("graph")[0]), ["0 jobs."])

    def test_edges_among_waiting_jobs(self):
        scene = self.stage("stuck")
        graph = self.graph()
        self.assertEqual(edges(graph), {
            ("buffer", "w1", "data", "x"), ("w1", "r1", "data", "x"), ("w1", "r2", "data", "x"),
            ("r1", "w2", "data", "x"), ("r2", "w2", "data", "x"), ("w2", "w3", "data", "x"),
            ("r1", "all", "after"), ("r2", "all", "after"), ("all", "joined", "after"),
            ("external", "gated", "after"), ("gated", "part", "data", "grid[1]")})
        self.assertEqual([node["kind"] for node in graph["nodes"]].count("external"), 1)
        self.assertEqual((graph["folded"], graph["cyclic"], self.errors), (False, False, ""))
        self.assertEqual(critical(graph), ["buffer", "w1", "r1", "w2", "w3"])
        self.assertEqual(graph["critical_path"]["measure"], "jobs")
        self.assertIsNone(by_title(graph)["w1"]["time_ns"])

        texts = self.drawn_texts(self.call("graph", "--color-by", "time")[0])
        self.assertLessEqual({f"held · pid {scene.pid}", "grid[1]", "not timed"}, set(texts))
        self.assertIn("counts jobs instead of time", " ".join(texts))

        focused = self.graph("--focus", by_title(graph)["r1"]["name"])
        self.assertCountEqual(by_title(focused),
                              ["buffer", "w1", "r1", "w2", "w3", "all", "joined"])

    def test_errors_times_and_nasty_text(self):
        self.stage("story", NASTY, stay=False)
        graph = self.graph()
        nodes = by_title(graph)
        self.assertIn((NASTY_JSON, "middle", "data", NASTY_JSON), edges(graph))
        self.assertEqual(nodes["last"]["origin"], nodes[NASTY_JSON]["name"])
        self.assertEqual(nodes["last"]["first"]["error"]["message"], NASTY_JSON)
        self.assertGreaterEqual(nodes["nap"]["time_ns"], 200e6)
        self.assertLess(nodes["nap"]["run_time_ns"], nodes["nap"]["time_ns"])
        path = graph["critical_path"]
        self.assertEqual(path["measure"], "time")
        self.assertGreaterEqual(path["time_ns"], 200e6)
        self.assertEqual(path["time_ns"], sum(nodes[name]["time_ns"] or 0
                                              for name in critical(graph)))

        self.env["LC_ALL"] = "C"
        dot = self.call("graph")[0]
        self.assertNotRegex(dot, "[\x00-\x09\x0b-\x1f\u202e]")
        self.assertEqual(self.drawn_texts(dot).count(NASTY_DRAWN), 3)
        self.assertNotEqual(re.findall("fillcolor=.*? ", dot),
                            re.findall("fillcolor=.*? ", self.call("graph", "--color-by=time")[0]))

        manual = set(re.findall(r"\w+", (SOURCE / "man/phalanstery-graph.1").read_text()))
        self.assertEqual({*graph, *path, *nodes["last"], *graph["edges"][0]} - manual, set())

    def test_a_recording_has_children(self):
        self.stage("chain", 2)
        graph = self.graph("--", *SCENE, "family", "")
        self.assertEqual((graph["source"], self.errors), ("recording", "ready\n"))
        self.assertEqual(edges(graph), {
            ("parent", "elder", "child"), ("parent", "younger", "child"),
            ("elder", "younger", "data"), ("parent", "heir", "data", "estate"),
            ("external", "std.noop", "after")})
        nodes = by_title(graph)
        self.assertNotIn("culprit", nodes)
        self.assertEqual(nodes["heir"]["origin"], nodes["younger"]["name"])
        self.assertEqual(critical(graph)[0], "parent")
        self.assertEqual(critical(graph)[-1], "heir")
        self.assertGreater(nodes["elder"]["time_ns"], 0)

    def record(self, *words):
        """Checks the critical path against the time that the recording took, and returns it."""
        start = time.monotonic_ns()
        graph = self.graph(*words)
        path = graph["critical_path"]["time_ns"]
        self.assertLessEqual(path, time.monotonic_ns() - start)
        self.assertEqual(path, sum(node["critical_ns"] or 0 for node in graph["nodes"]))
        return graph, path

    def test_the_path_does_not_add_a_child_that_ran_beside_its_parent(self):
        graph, path = self.record("--", *SCENE, "single", "kin.beside")
        parent, child = (by_title(graph)[name]["time_ns"] for name in ("kin.beside", "kin.nap"))
        self.assertGreaterEqual(path, max(parent, child))
        self.assertLessEqual(path, parent + child - 100e6)
        self.record("--", BUILD / "examples/parallel/primes", "1000000")

    def test_the_path_adds_children_that_were_awaited_in_turn(self):
        graph, path = self.record("--", *SCENE, "single", "kin.in_turn")
        self.assertGreaterEqual(path, 300e6)

    def test_a_recording_leaves_out_the_time_before_it(self):
        job = self.call("submit", "std.sleep", "ms=3600000", "--label", "nap")[0].strip()
        self.call("run", "std.sleep", "ms=200")
        graph, path = self.record("--for", "10ms")
        self.assertEqual((critical(graph)[-1], by_title(graph)["nap"]["time_ns"]), ("nap", path))
        self.call("cancel", job)

    def test_a_recorded_path_leads_through_all_and_any(self):
        graph = self.graph("--", *SCENE, "barrier", "")
        self.assertEqual(critical(graph)[-2:], ["slow", "last"])

    def test_a_recording_says_what_it_lacks(self):
        self.assertRegex("".join(self.graph("--", *SCENE, "barrier", "")["warnings"]),
                         "^1 job came after .* an external outcome, .* too short.$")
        self.stop_daemon(self.daemon)
        self.start_daemon("--long-step", "3600")  # after which the daemon tells the step's time
        self.stage("hung")
        self.assertRegex("".join(self.graph("--for", "1ms")["warnings"]),
                         "^The recording ended in the middle of a step of 1 job")

    def test_a_recording_of_cholesky(self):
        graph = self.graph("--", BUILD / "examples/cholesky/cholesky", "128", "32")
        counts = collections.Counter(title(node).partition("cholesky.")[2]
                                     for node in graph["nodes"])
        del counts[""]
        self.assertEqual(counts, {"potrf": 4, "trsm": 6, "syrk": 6, "gemm": 4})
        tiles = {node["name"] for node in graph["nodes"] if "cholesky." in title(node)}
        self.assertEqual(sum({edge["from"], edge["to"]} <= tiles for edge in graph["edges"]), 30)

    def test_a_tangle_is_folded_for_its_edges(self):
        self.call("pause")
        self.stage("tangle", 100)
        self.assertTrue(self.graph("--max-nodes", "100")["folded"])
        whole = self.graph("--max-nodes", "0")
        self.assertGreater(len(whole["edges"]), 300)
        self.assertTrue(all(edge["from"] < edge["to"] for edge in whole["edges"]))

    def test_unconnected_jobs_fill_a_screen(self):
        self.call("pause")
        self.stage("loose", 60)
        layout = self.finish(self.start("dot", "-Tplain"), feed=self.call("graph")[0].encode())[0]
        width, height = map(float, layout.split()[2:4])
        self.assertTrue(0.5 < width / height < 3, (width, height))

    def test_a_sleeping_job_waits_for_its_timer(self):
        self.call("submit", "std.sleep", "ms=3600000", "--label", "nap")
        for _ in range(1000):  # No event tells of a job's first step.
            graph = self.graph()
            if graph["edges"]:
                break
        self.assertEqual([(node["kind"], node["state"]) for node in graph["nodes"]
                          if node["name"] == graph["edges"][0]["from"]], [("timer", "pending")])
        self.assertEqual([edge[1:] for edge in edges(graph)], [("nap", "waits")])
        self.call("cancel", by_title(graph)["nap"]["name"])

    def test_a_long_chain_is_folded_around_its_error(self):
        self.stage("chain", 10000)
        graph = self.graph()
        self.assertRegex(self.errors, "^phalanstery: Folded 10,000 jobs into [0-9]+ nodes by ")
        self.assertEqual(graph["warnings"], re.findall("phalanstery: (.*)", self.errors))
        self.assertRegex(graph["warnings"][1], "too long to draw in full, .* 4,99[89] jobs of it")
        self.assertLess(len(graph["nodes"]), 20)
        states = collections.Counter()
        for node in graph["nodes"]:
            states[node["kind"], node["state"]] += node["count"]
        self.assertEqual(states, {("job", "error"): 5000, ("job", "pending"): 5000,
                                  ("external", "pending"): 1})
        culprit = by_title(graph)["culprit"]
        self.assertEqual({node["origin"] for node in graph["nodes"] if node["state"] == "error"},
                         set(culprit["ids"]))
        self.assertEqual(graph["critical_path"]["jobs"], 5000)
        self.assertIn(graph["warnings"][0], self.drawn_texts(self.call("graph")[0]))

    def test_folding_leaves_the_slowest_the_path_and_every_origin(self):
        self.stage("crowd", 300)
        whole, graph = self.graph("--max-nodes", "0"), self.graph()
        self.assertEqual(len(graph["warnings"]), 1)
        self.assertLessEqual(sum(node["state"] == "done" for node in graph["nodes"]), 300)
        names = {node["name"] for node in graph["nodes"]}
        times = {node["name"]: node["time_ns"] or 0 for node in whole["nodes"]}
        eleventh = sorted(times.values())[-11]
        self.assertLessEqual({name for name in times if times[name] > eleventh}, names)
        self.assertEqual(graph["critical_path"], whole["critical_path"])
        failures = collections.Counter()
        for node in graph["nodes"]:
            self.assertFalse(node["mixed_origins"])
            if node["state"] == "error":
                failures[node["origin"], node["first"]["error"]["message"]] += node["count"]
        self.assertEqual(failures, {(by_title(whole)[f"broken {i}"]["name"],
                                     f"disk {i} is full\n\tsee the log"): 3 for i in range(300)})

    def test_too_many_origins_are_folded_with_a_warning(self):
        self.stage("crowd", 1001)
        graph = self.graph()
        self.assertLessEqual(len(graph["nodes"]), 300)
        mixed = sum(node["count"] for node in graph["nodes"] if node["mixed_origins"])
        self.assertEqual(mixed, 3 * (1001 - 50))
        self.assertIn(f"too many origins to draw, so {mixed:,} jobs share", self.errors)
        self.assertIn("error (several origins)", self.drawn_texts(self.call("graph")[0]))

    def test_a_page_has_the_jobs_that_are_folded(self):
        self.stage("story", NASTY)
        self.stage("chain", 1000)
        page = self.call("graph", "--html")[0]
        data = json.loads(re.search('type="application/json">([^<]*)</script>', page)[1])
        self.assertEqual([job["i"] for job in data["members"]["jobs"]],
                         [node["name"] for node in self.graph("--max-nodes", "0")["nodes"]])
        self.assertIn(NASTY_JSON, data["members"]["texts"])

    def test_budgets(self):
        self.stage("chain", 300)
        self.assertEqual(len(self.graph("--max-nodes", "0")["nodes"]), 301)
        self.assertFalse(self.graph("--max-nodes", "301")["folded"])
        for budget in (300, 8, 4):
            self.assertLessEqual(len(self.graph("--max-nodes", str(budget))["nodes"]), budget)
        self.assertEqual(len(self.graph("--max-nodes", "1")["nodes"]), 4)

    def test_ctrl_c_ends_a_recording(self):
        recorder = self.start_recording("graph", "--record", "--json", "--output", self.file)
        self.stage("tree", 3, stay=False)
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(recorder), ("", ""))
        self.assertEqual((self.load()["jobs"], self.load()["critical_path"]["measure"]),
                         (15, "time"))

    def test_a_failing_command_keeps_the_graph(self):
        graph = self.graph("--", "sh", "-c", '"$@"; exit 42', "sh", *SCENE, "tree", "1", code=42)
        self.assertEqual(graph["jobs"], 3)

    def test_refusals_leave_the_file_alone(self):
        self.file.write_text("precious")
        for code, cause, *words in [
                (2, "exclude", "--html", "--json"), (2, "exclude", "--for", "1", "true"),
                (2, "--color-by", "--color-by", "mood"), (2, "--max-nodes", "--max-nodes", "-1"),
                (2, "not an id", "--focus", "1,x"), (2, "not an id", "--focus", ""),
                (2, "--focus", "0123456789abcdef"), (2, "--for", "--for", "soon"),
                (5, "no job 0+1$", "--focus", "1"), (127, "cannot run", "/no/such/program"),
                (7, "nowhere", "--socket", self.folder / "nowhere"),
                (9, "cannot write", "--output", self.folder / "no/folder")]:
            with self.subTest(words):
                self.refuse(code, cause, CLI, "graph", "--output", self.file, *words)
        self.assertEqual(self.file.read_text(), "precious")
        self.refuse(5, "no job", CLI, "graph", "--output", self.folder / "new", "--focus", "1")
        self.assertFalse((self.folder / "new").exists())
        self.refuse(9, "No space left", CLI, "graph", "--output", "/dev/full")

    def test_graphviz_is_missing_or_fails(self):
        # libtool's wrapper around the command needs a few programs.
        self.call("--version")
        for name in ("sed", "ls"):
            (self.folder / name).symlink_to(shutil.which(name))
        self.env["PATH"] = str(self.folder)
        self.refuse(9, "install Graphviz", CLI, "graph", "--html")
        (self.folder / "dot").write_text("#!/bin/sh\necho no layout >&2\nexit 1\n")
        (self.folder / "dot").chmod(0o755)
        self.refuse(9, "dot could not .*: no layout$", CLI, "graph", "--html")


if __name__ == "__main__":
    main()
