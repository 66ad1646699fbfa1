"""A daemon, and plugins that are built as a user would build them."""
import os
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "cli"))
from harness import BUILD, CLI, DAEMON, SOURCE, main  # noqa: E402,F401
from session import Session  # noqa: E402

HERE = SOURCE / "tests/hosts"
SANITIZED = bool(re.search(rb"lib[at]san", subprocess.check_output(["ldd", DAEMON])))
BUILT_PROBE = BUILD / "tests/hosts/.libs/probe.so"
MODES = (), ("--trusted",)


def line_of(mark):
    lines = (HERE / "probe.c").read_text().splitlines()
    return next(f"probe.c:{number}" for number, line in enumerate(lines, 1) if mark in line)


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


class Plugins(Session):
    def start_daemon(self, *options, **rest):
        # These tests crash on purpose.
        for name in "ASAN_OPTIONS", "TSAN_OPTIONS":
            quiet = ":handle_segv=0:handle_abort=0:report_signal_unsafe=0" if SANITIZED else ""
            self.env[name] = os.environ.get(name, "") + quiet
        return super().start_daemon(*options, **rest)

    def stop_daemon(self, daemon):
        daemon.terminate()
        self.daemon_output, errors = self.finish_daemon(daemon)
        self.assertRegex(errors, r"\A(phalansteryd: process \d+, a host of .*\n)*\Z")

    def restart(self, *options, **rest):
        self.stop_daemon(self.daemon)
        self.daemon = self.start_daemon(*options, **rest)

    def build(self, name, *words, source="", language="c"):
        """A shared object in the test's folder. `source` is one more file of it."""
        target = self.folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        text = self.folder / f"source.{language}"
        text.write_text(source)
        subprocess.run(["gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{SOURCE}/include", text,
                        *words, "-lm", "-lstdc++", "-o", target], check=True, cwd=self.folder)
        return target

    def probe(self, *flags, name="probe"):
        return self.build(f"{name}.so", HERE / "probe.c", f'-DNAME="{name}"', *flags)

    def asker(self, *flags, name="asker.so", **rest):
        return self.build(name, HERE / "asker.c", *flags, **rest)

    def number(self, *words):
        return int(self.cli("run", "--as=int", *words))

    def number_from(self, plugin, *words):
        return self.number("--plugin", plugin, *words)
