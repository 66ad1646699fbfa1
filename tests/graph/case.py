"""A daemon for each test, and the scenes of scene.c."""
import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "cli"))
import harness  # noqa: E402

BUILD, CLI, SOURCE, main = harness.BUILD, harness.CLI, harness.SOURCE, harness.main
DEADLINE = harness.DEADLINE
SCENE = (BUILD / "tests/graph/scene", BUILD / "tests/graph/.libs/kernels.so")

# A picture shows the first 32 characters or so.
NASTY = (b'"\\N\\l</script><b>&amp;]]>\x1b\xc3\xa9\xff\n\xe2\x80\xae'
         b'<!--<img src=x onerror=alert(1)>\\')
NASTY_JSON = NASTY.decode(errors="replace")
NASTY_DRAWN = '"\\N\\l</script><b>&amp;]]>\\x1bé\\xff…'


class Case(harness.Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.start_daemon("--workers", "2")
        self.file = self.folder / "output"

    def stage(self, shape, argument="", *, stay=True):
        scene = self.start(*SCENE, shape, str(argument) if isinstance(argument, int) else argument)
        self.assertEqual(self.read_line(scene.stdout), "ready")
        if stay:
            self.addCleanup(self.finish, scene)
        else:
            self.finish(scene)
        return scene

    def call(self, *words, code=0):
        """Returns standard output and standard error."""
        return self.finish(self.start(CLI, *words, stdin=subprocess.DEVNULL), code)

    def start_recording(self, *words):
        process = self.start(CLI, *words)
        self.assertEqual(self.read_line(process.stderr), "phalanstery: recording until Ctrl-C")
        return process

    def load(self):
        return json.loads(self.file.read_bytes().decode("ascii"))
