"""The page of phalanstery graph --html, in a headless Chromium and a headless Firefox."""
import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

from case import DEADLINE, NASTY, NASTY_DRAWN, SCENE, Case, main
from firefox import firefox

NASTY_SHOWN = ('"\\N\\l</script><b>&amp;]]>\\x1bé\ufffd\\x0a\\xe2\\x80\\xae'
               '<!--<img src=x onerror=alert(1)>\\')


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH"
    return path


class Page:
    """The tests, for a Case that has a `browser`."""

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def show(self, *words):
        page = self.folder / "graph.html"
        self.call("graph", "--html", "-o", page, *words)
        self.browser.get(page.as_uri())
        self.graph = json.loads(self.texts("#data")[0])["graph"]

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def node(self, label):
        return self.find(f"#n{[node['label'] for node in self.graph['nodes']].index(label)}")

    def lit(self):
        return self.texts(".node.lit text:first-of-type")

    def facts(self):
        return dict(zip(self.texts("dt"), self.texts("dd")))

    def box(self, element):
        """Its middle and its width. Firefox counts the outline, which the pointer thickens."""
        box = self.browser.execute_script("return arguments[0].getBoundingClientRect()", element)
        return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2,
                "width": box["width"]}

    def actions(self):
        return ActionChains(self.browser, duration=0)

    def click(self, element):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", element)
        self.actions().click(element).perform()

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def search(self, text):
        self.press(Keys.ESCAPE, "/", text)
        return self.texts("#found")[0]

    def focused(self):
        return self.browser.execute_script("return document.activeElement.id")

    def focus(self, selector):
        self.browser.execute_script("arguments[0].focus()", self.find(selector))

    def test_errors_paths_colours_and_nasty_text(self):
        self.stage("story", NASTY, stay=False)
        self.show()
        self.assertEqual(self.texts("svg text").count(NASTY_DRAWN), 3)
        self.assertEqual(self.texts("#origins .name"), [NASTY_SHOWN, "other"])

        self.click(self.node("last"))
        self.assertEqual(self.texts("#panel h2"), ["last"])
        self.assertEqual((self.facts()["Kernel"], self.facts()["State"]), ("std.noop", "error"))
        self.assertEqual(self.texts("#message"), [NASTY_SHOWN.replace("\\x0a", "\n")])
        self.assertEqual(self.texts("#before .name"), ["healthy", "middle"])
        self.assertEqual(self.texts("#origin"), [f"It began in {NASTY_SHOWN} (std.fail)."])
        self.click(self.find("#to-origin"))
        self.assertEqual(self.texts("#path .name"), [NASTY_SHOWN, "middle", "last"])
        self.assertCountEqual(self.lit(), [NASTY_DRAWN, "middle", "last"])
        self.assertEqual(len(self.texts(".edge.lit")), 2)
        self.assertLess(float(self.node("other").value_of_css_property("opacity")), 0.5)
        self.click(self.find("#path button"))
        self.assertIn("It began here.", self.texts("#panel p"))
        self.assertEqual((self.texts("img, b"), len(self.texts("script"))), ([], 2))

        self.click(self.find("#critical"))
        labels = {node["name"]: node["label"] for node in self.graph["nodes"]}
        expected = [labels[name] for name in self.graph["critical_path"]["nodes"]]
        self.assertEqual(len(self.lit()), len(expected))
        self.assertEqual(self.texts("#path .name")[-1], expected[-1])
        self.click(self.find("#critical"))
        self.assertEqual(self.lit(), [])

        def fill(label):
            return self.browser.execute_script(
                "return arguments[0].querySelector('.shape').getAttribute('fill')",
                self.node(label))
        self.assertEqual(self.texts("#legend span"), ["done", "error"])
        self.assertEqual(fill("nap"), fill("prepare"))
        self.click(self.find("#by-time"))
        self.assertRegex("|".join(self.texts("#legend span")), r"^from .*s\|.*not run\|not timed$")
        self.assertNotEqual(fill("nap"), fill("prepare"))

    def test_pan_zoom_and_search(self):
        self.stage("stuck")
        self.show()
        node = self.node("w2")
        start = self.box(node)
        self.actions().drag_and_drop_by_offset(node, -120, 60).perform()
        dragged = self.box(node)
        self.assertAlmostEqual(dragged["x"], start["x"] - 120, delta=1)
        self.assertAlmostEqual(dragged["y"], start["y"] + 60, delta=1)
        self.assertEqual(self.texts(".selected"), [])

        self.actions().scroll_from_origin(ScrollOrigin.from_element(node), 0, -300).perform()
        zoomed = self.box(node)
        self.assertGreater(zoomed["width"], 1.5 * start["width"])
        self.assertAlmostEqual(zoomed["x"], dragged["x"], delta=3)
        self.click(self.find("#fit"))
        self.assertAlmostEqual(self.box(node)["x"], start["x"], delta=1)
        self.actions().send_keys("-").perform()
        self.assertLess(self.box(node)["width"], start["width"])

        self.actions().send_keys("/GRID[").perform()
        self.assertEqual(self.texts("#found"), ["2 matches"])
        self.assertCountEqual(self.lit(), ["gated", "part"])
        self.actions().send_keys(Keys.ENTER, Keys.ENTER).perform()
        self.assertEqual(self.texts("#panel h2"), ["part"])
        self.assertEqual(self.facts()["Time spent"], "not timed")
        self.actions().send_keys(Keys.ESCAPE).perform()
        self.assertEqual((self.lit(), self.texts(".selected")), ([], []))

    def test_an_error_from_a_child(self):
        self.show("--color-by", "time", "--", *SCENE, "family", "")
        self.assertEqual(self.texts("button[aria-pressed=true]"), ["Time"])
        self.click(self.node("heir"))
        self.click(self.find("#to-origin"))
        self.assertEqual(self.texts("#path .name"), ["younger", "parent", "heir"])

    def test_empty_and_folded(self):
        self.show()
        self.assertEqual(self.texts("#panel h2"), ["0 jobs."])
        self.stage("chain", 1000)
        self.show()
        self.assertRegex(self.texts("#warnings p")[0], "^Folded 1,000 jobs into ")
        self.click(self.find("#n%d" % max(
            i for i, node in enumerate(self.graph["nodes"])
            if node["state"] == "error" and node["count"] > 1)))
        self.assertRegex(self.texts("#panel h2")[0], "^[0-9]+ × std.noop$")
        self.click(self.find("#to-origin"))
        self.assertEqual(self.texts("#path .name")[0], "culprit")
        self.assertEqual(self.lit()[0], "culprit")
        self.assertEqual(len(self.texts(".edge.lit")), len(self.lit()) - 1)

    def test_jobs_inside_folds(self):
        self.stage("crowd", 60)
        self.show()
        self.assertEqual(self.search("failed"), "180 matches")
        self.assertEqual(self.search("disk 57 is full see"), "3 matches")
        self.press(Keys.ENTER, Keys.ENTER, Keys.ENTER)
        self.assertEqual(self.texts("#found"), ["3 of 3 matches"])
        self.assertEqual(self.facts()["Folded into"], "2 × std.noop")
        self.assertEqual(self.texts("#message"), ["disk 57 is full\n\tsee the log"])
        self.click(self.find("#origin button"))
        self.assertEqual(self.texts("#panel h2"), ["broken 57"])

        nodes = json.loads(self.call("graph", "--json", "--max-nodes", "0")[0])["nodes"]
        drawn = {each for node in self.graph["nodes"] for each in node["ids"]}
        hidden = [node for node in nodes if node["name"] not in drawn
                  and node["label"].startswith("item") and node["label"].endswith(".1")][-1]
        shard = hidden["label"][len("item "):-len(".1")]
        self.assertEqual(self.search(f"shard-{shard}."), "4 matches")
        self.assertEqual(self.search(hidden["name"]), "1 match")
        self.assertEqual(self.search(hidden["label"]), "1 match")
        self.assertRegex(self.lit()[0], "^[0-9]+ × ")
        self.press(Keys.ENTER)
        self.assertEqual((self.facts()["Id"], self.facts()["Writes"]),
                         (hidden["name"], f"shard-{shard}."))
        self.assertEqual(self.texts("#before .name"), [f"item {shard}.0"])

        self.press(Keys.ESCAPE)
        self.assertEqual(self.texts("#longest .name")[0],
                         max(nodes, key=lambda node: node["time_ns"] or 0)["label"])
        self.click(self.find("#origins-more"))
        self.assertEqual(self.texts("#origins .remark"), [f"disk {i} is full" for i in range(60)])

    def test_a_fold_of_several_origins_has_no_one_message(self):
        self.stage("crowd", 1001)
        self.show()
        self.click(self.find("#n%d" % max(i for i, node in enumerate(self.graph["nodes"])
                                          if node["mixed_origins"])))
        self.assertEqual(self.texts("#message"), [])
        self.assertEqual(self.texts("#origins .remark"),
                         [f"disk {i} is full" for i in range(50, 60)])
        self.assertEqual(self.search("disk 1000 "), "3 matches")

    def test_long_lists_and_links_by_keyboard(self):
        self.stage("straggler")
        self.show()
        joiner = f"n{[node['label'] for node in self.graph['nodes']].index('joiner')}"
        self.focus("#" + joiner)
        self.press(Keys.ENTER)
        self.assertEqual((self.texts("#panel h2"), self.focused()), (["joiner"], "heading"))
        self.assertEqual(self.facts()["Waits for"], "job straggler")
        self.assertEqual(self.texts("#before .name"), ["straggler"] + ["std.noop"] * 49)
        for length, first_new in (100, "before-50"), (120, "before-100"):
            self.focus("#before-more")
            self.press(Keys.ENTER)
            self.assertEqual((len(self.texts("#before li")), self.focused()), (length, first_new))
        self.assertEqual(self.texts("#before-more"), [])

        self.focus("#heading")
        self.press(Keys.TAB, Keys.ENTER)
        self.assertEqual((self.texts("#panel h2"), self.focused()), (["straggler"], "heading"))
        self.focus("#after-0")
        self.press(Keys.ENTER, Keys.ESCAPE)
        self.assertEqual(self.focused(), joiner)

        self.click(self.find("#critical"))
        self.focus("#path-1")
        self.press(Keys.ENTER)
        self.assertEqual((self.texts("#panel h2"), self.focused()),
                         (self.texts("#path-1 .name"), "path-1"))

    def test_the_policy_allows_nothing_more(self):
        self.show()
        self.assertTrue(self.browser.execute_async_script("""
            const script = document.createElement("script");
            script.textContent = "window.ran = true";
            document.body.append(script);
            fetch("data:,x").then(() => arguments[0](false), () => arguments[0](!window.ran));"""))
        log = []

        def has_both_refusals(browser):
            log.extend(browser.get_log("browser"))
            return "inline script" in str(log) and "data:" in str(log)
        # Firefox logs them later, and no event tells when.
        WebDriverWait(self.browser, DEADLINE, poll_frequency=0.02).until(has_both_refusals)
        self.assertRegex(str(log), "Content.Security.Policy")


class Chromium(Page, Case):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update",
                     "disable-dev-shm-usage", "window-size=1400,900"):
            options.add_argument("--" + flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)


class Firefox(Page, Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(firefox(program("firefox-esr"), 1400, 900))


if __name__ == "__main__":
    main()
