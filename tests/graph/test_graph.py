"""phalanstery graph as JSON and DOT."""
import collections
import json
import re
import shutil
import signal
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
        self.assertEqual(critical(graph), ["parent", "elder", "younger", "heir"])
        self.assertGreater(nodes["elder"]["time_ns"], 0)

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
        self.assertEqual(graph["warnings"], [self.errors[len("phalanstery: "):-1]])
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
