"""The section 3 pages against the public headers, and the docs against the source tree."""
import re
import unittest

from harness import SOURCE, main

PAGES = {page.name: page.read_text() for page in SOURCE.glob("man/*.[1-8]")}
HEADERS = "".join(header.read_text() for header in SOURCE.glob("include/phalanstery/*.h"))
CODE = re.sub(r"/\*.*?\*/|^namespace phl_detail$.*?^} // namespace phl_detail$", "", HEADERS,
              flags=re.S | re.M)
FUNCTIONS = {name: f"{result} {name} {parameters}" for result, name, parameters in re.findall(
    r"(?:PHL_EXPORT|static inline) ([\w *]+?)\b(phl_\w+)\(([^)]*)\)", CODE)}
MACROS = set(re.findall(r"^#define (PHL_\w*[A-Z0-9])\b", CODE, re.M)) - {"PHL_EXPORT"}


def names_in(page):
    return re.findall(r"^\.Nm (\S+)", page.split("\n.Nd ")[0], re.M)


def tokens(declaration):
    return re.findall(r"\w+|\*|\.\.\.", declaration)


class Manual(unittest.TestCase):
    def test_each_function_and_macro_is_in_the_name_section_of_one_page(self):
        self.assertLessEqual({"phl_submit", "phl_jobs_list", "phl_fail"}, set(FUNCTIONS))
        names = [name for file in PAGES if file.endswith(".3") for name in names_in(PAGES[file])]
        self.assertCountEqual(names, [*FUNCTIONS, *MACROS])

    def test_each_synopsis_matches_its_header(self):
        synopses = {name: tokens(f"{result} {name} {parameters}") for result, name, parameters
                    in re.findall(r"^\.Ft (.*)\n\.Fn (\w+)(.*)", "".join(PAGES.values()), re.M)}
        self.assertEqual(synopses, {name: tokens(text) for name, text in FUNCTIONS.items()})

    def test_each_constant_is_mentioned(self):
        constants = set(re.findall(r"^    (PHL_\w+) = ", CODE, re.M))
        self.assertIn("PHL_LAZY", constants)
        self.assertEqual(constants - set(re.findall(r"\w+", "".join(PAGES.values()))), set())

    def test_references_lead_to_pages(self):
        known = {(name, file[-1]) for file, page in PAGES.items() for name in names_in(page)}
        for file, page in PAGES.items():
            for reference in re.findall(r"\bXr ((?:phl_|PHL_|phalanstery)[\w.-]*) (\d)", page):
                self.assertIn(reference, known, file)

    def test_the_index_has_each_page_of_the_api(self):
        listed = re.findall(r"^\.It Xr (\w+) 3", PAGES["phalanstery.7"], re.M)
        self.assertCountEqual(listed, [file[:-2] for file in PAGES if file.endswith(".3")])

    def test_each_page_is_installed(self):
        lists = "".join(path.read_text() for folder in ("client", "daemon", "man")
                        for path in (SOURCE / folder).rglob("local.mk"))
        listed = set(re.findall(r"\bman/([\w.-]+\.\d)\b", lists))
        self.assertCountEqual(listed, PAGES)

    def test_each_source_path_in_the_docs_exists(self):
        docs = "".join(path.read_text() for path in SOURCE.glob("docs/*.md"))
        paths = set(re.findall(r"`((?:client|daemon|include|man|proto|tests)/[\w./-]*(?:/|\.\w+))`",
                               docs))
        self.assertIn("daemon/runtime/job/lifecycle.c", paths)
        self.assertEqual([path for path in paths if not (SOURCE / path).exists()], [])


if __name__ == "__main__":
    main()
