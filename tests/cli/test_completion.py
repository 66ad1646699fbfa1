"""The completion, with the tab key in a real bash."""
import os

from harness import SOURCE, main
from session import HOSTILE, Session
from terminal import Terminal

# Once the line is complete, Ctrl-A and "show" make it save its own words.
SETUP = """
source "$1"
show() { printf '%s\\0' "$@" >words; echo 'shown'; }
PS1='ready> '
"""


class Completion(Session):
    def setUp(self):
        super().setUp()
        self.put_in_path()
        self.env.update(TERM="dumb", INPUTRC="/dev/null", HISTFILE="/dev/null")
        (self.folder / "rc").write_text(
            SETUP.replace("$1", str(SOURCE / "client/cli/completion/phalanstery")))
        self.bash = Terminal(self, "bash", "--rcfile", "rc", "-i", columns=500, cwd=self.folder)

    def check(self, typed, *last_words):
        self.bash.expect(b"ready> ")
        self.bash.type(b"phalanstery " + os.fsencode(typed) + b"\x01show \n")
        self.bash.expect(rb"\nshown\r\n")
        words = (self.folder / "words").read_bytes().split(b"\0")[:-1]
        self.assertEqual(words[-len(last_words):], list(map(os.fsencode, last_words)), typed)

    def test_commands_options_and_files(self):
        (self.folder / "my plugin.so").touch()
        self.check("sub\tx", "submit", "x")
        self.check("--json val\tun\t", "value", "unlink")
        self.check("run --pri\th\t", "--priority", "high")
        self.check("jobs --state=done,ru\t", "--state=done,running")
        self.check("plugin load my\t", "my plugin.so")
        self.check("--socket=my\t", "--socket=my plugin.so")
        self.check("with-daemon --workers 2 -- phalanster\t", "phalanstery")
        self.check("status my\t", "my")
        self.check("nonsense sub\t", "sub")

    def test_what_the_daemon_has(self):
        self.load_tools()
        job = self.blocker()
        self.check("wait --any \t", "--any", job)
        self.check("run std.sl\t\t5 --after=\t", "std.sleep", "ms=5", f"--after={job}")
        self.check("plugin reload \t", "tools")
        self.cli("executor", "create", "urgent")
        self.check("exe\tde\tu\t", "executor", "destroy", "urgent")
        self.check("run --executor d\t", "--executor", "default")
        self.check("executor create u\t", "u")
        self.check(f"--socket {self.folder}/nothing show \t", "show")

    def test_hostile_names_stay_one_word_and_run_nothing(self):
        names = [b"a" + HOSTILE, b"b $(touch ran) `touch ran` !! *", b"c:d=e'", b'e "',
                 b"f g", b"f$h"]
        for name in names:
            self.put(name, b"")
        for name in names[:4]:
            for quote in "", "'", '"':
                self.check(f"value get {quote}{name[:1].decode()}\tx", name, "x")
        self.check("run std.noop --read=c:d=\t", b"--read=" + names[2])
        self.check("value get f\t \t", "f g")
        self.bash.expect(b"ready> ")
        self.bash.type(b"phalanstery value get \t\t")
        self.assertNotRegex(self.bash.expect(rb"f\\\$h"), rb"[\033\xff]|\xc2\x9b|\xe2\x80\xae")
        self.assertFalse((self.folder / "ran").exists())


if __name__ == "__main__":
    main()
