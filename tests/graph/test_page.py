"""The page of phalanstery graph --html, in one headless Chromium."""
import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from case import NASTY, NASTY_DRAWN, SCENE, Case, main

NASTY_SHOWN = ('"\\N\\l</script><b>&amp;]]>\\x1bé\ufffd\\x0a\\xe2\\x80\\xae'
               '<!--<img src=x onerror=alert(1)>\\')


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH"
    return path


class Page(Case):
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

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def show(self, *words):
        page = self.folder / "graph.html"
        self.call("graph", "--html", "-o", page, *words)
        self.browser.get(page.as_uri())
        self.graph = json.loads(self.texts("#graph-data")[0])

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
        return self.browser.execute_script("return arguments[0].getBoundingClientRect()", element)

    def actions(self):
        return ActionChains(self.browser, duration=0)

    def click(self, element):
        self.actions().click(element).perform()

    def test_errors_paths_colours_and_nasty_text(self):
        self.stage("story", NASTY, stay=False)
        self.show()
        self.assertEqual(self.texts("svg text").count(NASTY_DRAWN), 3)
        self.assertEqual(self.texts("#origins .name"), [NASTY_SHOWN, "other"])

        self.click(self.node("last"))
        self.assertEqual(self.texts("#panel h2"), ["last"])
        self.assertEqual((self.facts()["Kernel"], self.facts()["State"]), ("std.noop", "error"))
        self.assertEqual(self.texts("#message"), [NASTY_SHOWN])
        self.assertEqual(self.texts("#before .name"), ["healthy", "middle"])
        self.click(self.find("#to-origin"))
        self.assertEqual(self.texts("#path .name"), [NASTY_SHOWN, "middle", "last"])
        self.assertCountEqual(self.lit(), [NASTY_DRAWN, "middle", "last"])
        self.assertEqual(len(self.texts(".edge.lit")), 2)
        self.assertLess(float(self.node("other").value_of_css_property("opacity")), 0.5)
        self.click(self.find("#path button"))
        self.assertIn("It began here.", self.texts("#panel p"))
        self.assertEqual((self.texts("img, b"), len(self.texts("script"))), ([], 3))

        self.click(self.find("#critical"))
        labels = {node["name"]: node["label"] for node in self.graph["nodes"]}
        expected = [labels[name] for name in self.graph["critical_path"]["nodes"]]
        self.assertEqual(len(self.lit()), len(expected))
        self.assertEqual(self.texts("#path .name")[-1], expected[-1])
        self.click(self.find("#critical"))
        self.assertEqual(self.lit(), [])

        def fill(label):
            return self.node(label).find_element("css selector", ".shape").get_attribute("fill")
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
        self.assertAlmostEqual(zoomed["left"] + zoomed["right"], dragged["left"] + dragged["right"],
                               delta=6)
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
        self.assertRegex(self.find("#warnings").text, "^Folded 1,000 jobs into ")
        failed = [i for i, node in enumerate(self.graph["nodes"]) if node["state"] == "error"]
        self.click(self.find(f"#n{failed[-1]}"))
        self.assertRegex(self.texts("#panel h2")[0], "^[0-9]+ × std.noop$")
        self.click(self.find("#to-origin"))
        self.assertEqual(self.texts("#path .name")[0], "culprit")
        self.assertEqual(len(self.lit()), len(failed))

    def test_the_policy_allows_nothing_more(self):
        self.show()
        self.assertTrue(self.browser.execute_async_script("""
            const script = document.createElement("script");
            script.textContent = "window.ran = true";
            document.body.append(script);
            fetch("data:,x").then(() => arguments[0](false), () => arguments[0](!window.ran));"""))
        self.assertIn("Content Security Policy", str(self.browser.get_log("browser")))


if __name__ == "__main__":
    main()
