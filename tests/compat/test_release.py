"""What was written for the last release, against the product of today."""
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

import release

sys.path.insert(0, str(Path(__file__).parent.parent / "cli"))
from harness import BUILD, CLI, DAEMON, SOURCE, Case, main  # noqa: E402
from session import Session  # noqa: E402

HERE = SOURCE / "tests/compat"
UNPACKED = release.unpack()
RELEASE = Path(UNPACKED.name)
CLIENT, PLUGIN = RELEASE / "test-client", RELEASE / "first.so"
COMMAND = json.loads((HERE / "command.json").read_text())
TYPES = {"int": [int], "float": [float, int], "bool": [bool], "str": [str], "list": [list]}
PATTERNS = {"id": r"[0-9a-f]{16}", "time": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z"}


def compile_against(tree, *words):
    subprocess.run([*shlex.split(os.environ["PHL_TEST_CC"]), "-std=c11", f"-I{tree}/include",
                    *words], check=True)


def setUpModule():
    library, = BUILD.glob("client/**/.libs/libphalanstery.so")
    compile_against(RELEASE, "-O0", HERE / "client.c", library, "-o", CLIENT)
    compile_against(RELEASE, "-O0", HERE / "plugin.c", "-shared", "-fPIC", "-o", PLUGIN)


def tearDownModule():
    UNPACKED.cleanup()


class Programs(Session):
    def run_client(self, *how):
        self.assertEqual(self.succeed(CLIENT, PLUGIN, *how), "all is as it was\n")

    def test_the_sources_compile_against_the_headers_of_today(self):
        compile_against(SOURCE, "-fsyntax-only", "-Werror=implicit-function-declaration",
                        "-Werror=incompatible-pointer-types", HERE / "client.c", HERE / "plugin.c")

    def test_trusted_with_rings(self):
        self.run_client("trusted", "rings")

    def test_fenced_without_rings(self):
        self.run_client("fenced", "socket")


def read_schema(tree):
    """Its messages and enums by their full names."""
    types = {}

    def add(scope, messages, enums):
        types.update((f"{scope}.{item.name}", item) for item in (*messages, *enums))
        for message in messages:
            add(f"{scope}.{message.name}", message.nested_type, message.enum_type)

    described = RELEASE / "schema"
    subprocess.run([os.environ["PHL_TEST_PROTOC"], f"--proto_path={tree}/proto", "-o", described,
                    "phalanstery.proto"], check=True)
    file = FileDescriptorSet.FromString(described.read_bytes()).file[0]
    add(f".{file.package}", file.message_type, file.enum_type)
    return types


def members_of(item):
    """For each number, what must stay and the name of its type."""
    if hasattr(item, "value"):
        return {value.number: (value.name, "") for value in item.value}
    return {field.number: ((field.name, field.type, field.label, field.HasField("oneof_index")
                            and item.oneof_decl[field.oneof_index].name), field.type_name)
            for field in item.field}


class Schema(Case):
    def test_each_field_and_enum_value_keeps_its_number_name_and_type(self):
        """A field may get a message of its own that has all the fields of its former one."""
        old, new = read_schema(RELEASE), read_schema(SOURCE)
        pairs = [(name, name) for name in old]
        for old_name, new_name in pairs:
            self.assertIn(new_name, list(new))
            members = members_of(new[new_name])
            for number, (traits, type_name) in members_of(old[old_name]).items():
                self.assertIn(number, members, new_name)
                self.assertEqual(members[number][0], traits, f"{number} of {new_name}")
                if members[number][1] != type_name:
                    pairs.append((type_name, members[number][1]))
        self.assertIn(".phlwire.JobInfo.Kind", old)


class Settings(Case):
    def test_the_keys(self):
        """The release's sample has every section and key, each behind a "#"."""
        sample, = (RELEASE / "daemon").rglob("phalansteryd.conf")
        text = re.sub(r"^#(?=\S)", "", sample.read_text(), flags=re.M)
        self.assertIn("\n[executor ", text)
        file = self.folder / "phalansteryd.conf"
        # Its executor needs a second worker, also on a machine with one core.
        file.write_text(text.replace("workers = auto", "workers = 2"))
        shutil.copy(PLUGIN, self.folder / "demo.so")
        self.succeed(DAEMON, "--check-config", "--config", file)

    def test_the_options(self):
        self.succeed(DAEMON, *COMMAND["daemon_options"].split())


class Command(Session):
    def set_scene(self):
        """Returns what splits a line of command.json into words, and fills in its blanks."""
        self.cli("plugin", "load", "--trusted", PLUGIN)
        self.put("in", b"12345678", "--type", "i64")
        blanks = {"done": self.submit("first.scale", "factor=2", "--read=in", "--overwrite=out"),
                  "failed": self.submit("first.refuse"), "canceled": self.blocker(),
                  "asleep": self.blocker("--write=x"), "folder": self.folder, "command": CLI}
        blanks["behind"] = self.submit("std.noop", "--write=x", "--after", blanks["asleep"])
        self.cli("cancel", blanks["canceled"])
        self.finish(self.begin("wait", blanks["done"], blanks["failed"]), 1)
        return lambda line: [word.format(**blanks) for word in line.split()]

    def assert_shape(self, value, shape, place):
        """
        An object has at least these keys, and those of the shape under "*". An array has items,
        all of one shape. A word is a type, "=" and a text, or a shape's name; "?" allows null.
        """
        if isinstance(shape, dict):
            for key, part in shape.items():
                self.assertIn(key, ["*", *value], place)
                self.assert_shape(value if key == "*" else value[key], part, f"{place}.{key}")
        elif isinstance(shape, list):
            self.assertTrue(isinstance(value, list) and value, place)
            for item in value:
                self.assert_shape(item, shape[0], f"{place}[]")
        elif shape.endswith("?"):
            if value is not None:
                self.assert_shape(value, shape[:-1], place)
        elif shape in TYPES:
            self.assertIn(type(value), TYPES[shape], place)
        elif shape in COMMAND["shapes"]:
            self.assert_shape(value, COMMAND["shapes"][shape], place)
        else:
            self.assertRegex(value, rf"\A{PATTERNS.get(shape) or re.escape(shape[1:])}\Z", place)

    def test_the_commands_and_their_options(self):
        """In command.json, "=" follows an option that takes an argument."""
        for command, options in COMMAND["options"].items():
            text = self.cli(*command.split(), "--help")
            self.assertRegex(text, rf"\AUsage: phalanstery {command}")
            listed = {name + "=" * bool(argument)
                      for name, argument in re.findall(r"^  (--[a-z-]+)( \S)?", text, re.M)}
            for option in options.split():
                if option.startswith("--"):
                    self.assertIn(option, listed, command)
                else:
                    self.assertEqual(self.cli(*command.split(), option, "--help"), text)

    def test_the_exit_codes(self):
        words = self.set_scene()
        for line, code in COMMAND["exits"].items():
            with self.subTest(line):
                self.finish(self.begin(*words(line)), code)

    def test_the_json(self):
        words = self.set_scene()
        for line, shape in COMMAND["documents"].items():
            with self.subTest(line):
                self.assert_shape(self.ask(*words(line)), shape, "")

    def test_the_metrics_and_their_labels(self):
        samples = re.findall(r"^phalanstery_(\w+)(?:{(.*)})? ", self.cli("metrics"), re.M)
        labels_of = {name: re.findall(r'(\w+)="', labels) for name, labels in samples}
        for labels, names in COMMAND["metrics"].items():
            for name in names.split():
                self.assertCountEqual(labels_of[name], labels.split(), name)


if __name__ == "__main__":
    main()
