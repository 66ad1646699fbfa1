"""What only a terminal gets: colour, the progress bar, Ctrl-C and top's screen."""
import json
import re
import signal
import subprocess

from harness import CLI, main
from session import HOSTILE, SHOWN, Session, cells
from terminal import Terminal

ENTER, LEAVE = rb"\033\[\?1049h", rb"\033\[\?25h\033\[\?1049l"


class OnTerminal(Session):
    def setUp(self):
        super().setUp()
        self.env["TERM"] = "xterm"
        self.env.pop("NO_COLOR", None)

    def terminal(self, *words, **options):
        return Terminal(self, CLI, *words, **options)


class Output(OnTerminal):
    def test_colour_changes_nothing_else_and_can_be_refused(self):
        self.start_scene("幅の広い")
        plain = self.cli("jobs").replace("\n", "\r\n")
        coloured = self.terminal("jobs").finish()
        self.assertRegex(coloured, "\033\\[31merror *\033\\[0m")
        self.assertEqual(re.sub("\033\\[\\d*m", "", coloured), plain)
        self.assertRegex(plain, "幅の広い {9}-")  # as wide as "behind the gate"
        self.assertNotIn("\033", self.terminal("jobs", "--json").finish())
        for refusal in {"NO_COLOR": "1"}, {"NO_COLOR": "", "TERM": "dumb"}:
            self.env.update(refusal)
            self.assertEqual(self.terminal("jobs").finish(), plain)

    def test_a_value_is_text_there(self):
        self.put("x", b"a\tb\n\0\033[2J\xff")
        self.assertEqual(self.terminal("value", "get", "x").finish(),
                         "a\tb\r\n\\x00\\x1b[2J\\xff\r\n")

    def test_the_bar_shows_progress_fits_and_goes(self):
        self.load_tools()
        job, open_gate = self.gate("--label", HOSTILE)
        one = self.terminal("wait", job, columns=60, stdout=subprocess.PIPE)
        done = self.submit("std.noop")
        self.cli("wait", done)
        two = self.terminal("wait", job, done)
        line = one.expect(rb"\033\[K").decode()
        self.assertRegex(line, r"^\r\[#{5}-{15}\]  25%  \d+:\d\d  ")
        self.assertEqual(line[1 + 35:-3], SHOWN[:59 - 35])
        two.expect(rb" 50% .* 1 of 2 have ended")
        open_gate()
        for terminal in one, two:
            self.assertTrue(terminal.finish().endswith("\r\033[K"))

    def test_ctrl_c_cancels_under_run_alone(self):
        run = self.terminal("run", "std.sleep", "ms=4000000000")
        run.expect(b"std.sleep waits for timer")
        job, = self.ask("jobs", "--ids")
        wait = self.terminal("wait", job)
        wait.expect(b"std.sleep waits")
        wait.type(b"\x03")
        self.assertTrue(wait.finish(-signal.SIGINT).endswith("\r\033[K"))
        self.assertEqual(self.ask("show", job)["state"], "pending")
        run.type(b"\x03")
        self.assertIn(f"\r\033[Kphalanstery: job {job} was canceled", run.finish(3))


class Top(OnTerminal):
    def busy_job(self):
        self.load_tools()
        return self.gate("--label", b"nightly\033[2J", kernel="tools.stubborn")[0]

    def test_off_a_terminal(self):
        job = self.busy_job()
        # A sample goes without labels if the one before was slow to get them.
        lines = self.until(lambda: re.search(
            ".*nightly.*", self.cli("top", "--interval=0.01"), re.S))[0].splitlines()
        self.assertRegex(lines[0], "1 of 2 workers busy$")
        self.assertIn([job, "tools.stubborn", "1/4", r"nightly\x1b[2J"],
                      [cells(line)[4:] for line in lines])

        process = self.begin("top", "--json", "--count=0", "--interval=0.01")
        samples = [json.loads(self.read_line(process.stdout))]
        self.assertCountEqual([worker["job"] for worker in samples[0]["workers"]], [job, None])
        self.fails(1, "failed", "run", "std.fail")
        while not samples[-1]["status"]["jobs_failed"]:
            samples.append(json.loads(self.read_line(process.stdout)))
        before, after = (sample["status"]["uptime_ns"] for sample in samples[-2:])
        self.assertAlmostEqual(samples[-1]["failed_per_second"] * (after - before) / 1e9, 1)

    def test_each_end_restores_the_terminal(self):
        for code, end in [(0, lambda top: top.type(b"q")),
                          (-signal.SIGINT, lambda top: top.type(b"\x03")),
                          (-signal.SIGTERM, lambda top: top.process.terminate()),
                          (7, lambda top: self.stop_daemon(self.daemon))]:
            top = self.terminal("top", "--interval=0.02")
            self.assertRegex(top.expect(b"SESSION"), ENTER)
            self.assertNotEqual(top.modes(), top.modes_at_first)
            end(top)
            top.expect(LEAVE)
            self.assertEqual("daemon" in top.finish(code), code == 7)
            self.assertEqual(top.modes(), top.modes_at_first)

    def test_in_tmux_through_a_resize_and_a_suspension(self):
        job = self.busy_job()
        self.put_in_path()
        self.env.pop("TMUX", None)

        def tmux(*words):
            return self.succeed("tmux", "-S", self.folder / "tmux", "-f", "/dev/null", *words)

        def see(pattern):
            self.until(lambda: re.search(pattern, tmux("capture-pane", "-p"), re.M))

        tmux("new-session", "-d", "-x", "100", "-y", "20", "bash", "--norc", "+o", "history")
        self.addCleanup(tmux, "kill-server")
        tmux("send-keys", "phalanstery top --interval 1h", "Enter")
        see(rf"^\d +default +busy +- +{job} +tools.stubborn +1/4 +nightly\\x1b\[2J$")
        see("^. +default +idle")
        tmux("send-keys", "C-z")
        see("Stopped")
        tmux("send-keys", "fg; echo code $?", "Enter")
        see(job)
        tmux("resize-window", "-x", "30", "-y", "11")
        see(r"\Aphalansteryd.{17,18}\njobs .*\n(.*\n){7}SESSION")
        tmux("send-keys", "q")
        see("^code 0")


if __name__ == "__main__":
    main()
