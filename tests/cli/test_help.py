"""--help against phalanstery(1), and that page against what the commands print."""
import json
import re

from harness import SOURCE, main
from session import Session

PAGE = (SOURCE / "man/phalanstery.1").read_text()
SECTIONS = dict(re.findall(r"^\.S[hs] ([^\n]+)\n(.*?)(?=^\.S[hs] |\Z)", PAGE, re.M | re.S))
SHARED = {"run": ("submit", "result")}  # whose options it says that it takes


def options_in_help(text):
    return set(re.findall(r"^  -(-[a-z-]+)", text, re.M))


def keys_in(document):
    if isinstance(document, dict):
        return set(document).union(*(keys_in(part) for key, part in document.items()
                                     if key != "labels"))
    return set().union(*map(keys_in, document)) if isinstance(document, list) else set()


class Help(Session):
    def commands(self, *group):
        listed = self.cli(*group, "--help").split("Options:")[0]
        return re.findall(r"^  ([a-z-]+(?: [a-z]+)?)  ", listed, re.M)

    def test_commands_and_options_are_those_of_the_manual(self):
        commands = self.commands()
        described = re.findall(r"^\.Ss (.*)", PAGE.split("\n.Sh JSON\n")[0], re.M)
        self.assertCountEqual(commands, described)
        common = options_in_help(self.cli("--help"))
        self.assertEqual(common, set(re.findall(r"Fl (?:h , )?(-\w+)", SECTIONS["DESCRIPTION"])))
        for command in commands:
            with self.subTest(command):
                text = self.cli(*command.split(), "-h")
                self.assertRegex(text, rf"(?s)\nExamples:\n.*phalanstery {command}\b")
                self.assertLessEqual(max(map(len, text.splitlines())), 100)
                manual = "".join(SECTIONS[name] for name in (command, *SHARED.get(command, ())))
                own_page = re.search(r"^\.Xr (phalanstery-\w+) 1", manual, re.M)
                if own_page:
                    manual = (SOURCE / f"man/{own_page[1]}.1").read_text()
                options = options_in_help(text) - common
                self.assertLessEqual(options, set(re.findall(r"(?:Fl|,) (-[a-z-]+)", manual)))
                if not own_page:
                    items = "\n".join(re.findall(r"^\.(?:It|Op) .*", manual, re.M))
                    self.assertLessEqual(set(re.findall(r"Fl (-[a-z-]+)", items)), options)

    def test_a_group_lists_its_commands(self):
        self.assertCountEqual(self.commands("value"), [
            f"value {word}" for word in "list show put get watch unlink".split()])
        self.assertEqual(self.ask("value", "--socket", self.socket, "list"), [])

    def test_each_json_key_and_metric_is_in_the_manual(self):
        ids = self.start_scene()
        self.put("x", b"bytes")
        keys = set()
        for words in (f"show {ids['parked']}", f"log {ids['done']}", f"cancel {ids['done']}",
                      "run std.noop", "submit std.noop", "jobs", "value list", "value get x",
                      "value watch x --since 0 --count 1", "plugin list", "kernels", "limits",
                      "top --interval 0.01", "metrics", "resume", "executor list"):
            keys |= keys_in(self.ask(*words.split()))
        self.assertLessEqual({"stand", "origin", "offset", "steps_per_second"}, keys)
        described = SECTIONS["A job"] + SECTIONS["What each command prints"]
        literals = " ".join(re.findall(r"^\.(?:It )?Li (.*)", described, re.M)).split()
        self.assertEqual(keys - set(literals), set())
        names = {family["name"] for family in json.loads(self.cli("metrics", "--json"))}
        items = " ".join(re.findall(r"^\.It Li (.*)", SECTIONS["metrics"], re.M))
        self.assertEqual(names, {f"phalanstery_{name}" for name in re.findall(r"\w+", items)})

    def test_the_first_example(self):
        *commands, result = SECTIONS["EXAMPLES"].split("indent\n")[1].split("\n.Ed")[0].split("\n")
        self.put_in_path()
        script = "\n".join(line.removeprefix("$ ") for line in commands)
        self.assertEqual(self.succeed("sh", "-ec", script), result)


if __name__ == "__main__":
    main()
