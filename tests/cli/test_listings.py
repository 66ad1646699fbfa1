"""status and jobs with its filters, as tables and as JSON."""
import errno
import json
import os
import re
import signal

from harness import CLI, Case, main
from session import cells

HOSTILE = b'"q" \\ \n\t\x1b[31m \xc2\x9b \xff <b>\xc3\xa9%s'


class Listings(Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.start_daemon("--workers", "2", "--limit", "store=64M")

    def table(self, command):
        return self.succeed(CLI, command).splitlines()

    def test_status_of_a_fresh_daemon(self):
        status = self.ask("status")
        self.assertGreater(status.pop("uptime_ns"), 0)
        self.assertGreater(status.pop("total_capacity"), status.pop("total_bytes"))
        self.assertEqual(status.pop("users"), [{
            "uid": os.geteuid(), "sessions": 1, "values": 0, "store_bytes": 0, "store_resident": 0,
            "store_capacity": 64 << 20, "memory_bytes": 0}])
        self.assertEqual(status, {
            "version": self.ask("--version")["version"], "socket": str(self.socket),
            "pid": self.daemon.pid, "scheduler": "pool", "workers": 2, "sessions": 1,
            "plugins": 0, "jobs_unfinished": 0, "jobs_finished": 0, "late_errors": 0,
            "paused": False, "tracing": False, "jobs_failed": 0, "jobs_canceled": 0,
            "hosts": 0, "host_deaths": 0, "long_steps": 0,
            "values": 0, "store_bytes": 0, "store_capacity": 64 << 20})

    def test_status_table_counts_jobs_and_values(self):
        self.start_scene(count=5)
        rows = dict(map(cells, self.table("status")))
        self.assertRegex(rows["uptime"], r"^[\d.]+ (us|ms|s|min)")
        self.assertRegex(rows["store"], r"^1\.\d MiB of 64\.0 MiB$")
        self.assertRegex(rows["user"], r": store 1\.\d MiB of 64\.0 MiB, 1\.\d MiB resident, ")
        self.assertEqual([rows[name] for name in ("pid", "sessions", "plugins", "jobs", "values")],
                         [str(self.daemon.pid), "2", "1",
                          "7 unfinished, 4 finished (2 failed, 1 canceled)", "1"])

    def test_socket_option_beats_the_environment(self):
        self.env["PHALANSTERY_SOCKET"] = str(self.folder / "nothing")
        for words in ("--socket", self.socket, "status"), ("status", f"--socket={self.socket}"):
            self.assertEqual(self.ask(*words)["pid"], self.daemon.pid)

    def test_no_jobs(self):
        self.assertEqual(self.ask("jobs"), [])
        self.assertEqual(self.table("jobs"), [])

    def test_jobs_as_json(self):
        ids = self.start_scene()
        by_id = {job["id"]: job for job in self.ask("jobs")}
        self.assertCountEqual(by_id, ids.values())
        jobs = {role: by_id[id] for role, id in ids.items()}
        times = [jobs["done"].pop(key) for key in ("submitted_at", "started_at", "ended_at")]
        self.assertEqual(times, sorted(times))
        self.assertRegex(times[0], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z$")
        self.assertGreater(jobs["done"].pop("run_time_ns"), 0)
        self.assertIsNone(jobs["gated"]["submitted_at"])
        self.assertEqual(jobs["done"], {
            "kind": "job", "id": ids["done"], "parent": None, "state": "done", "phase": "ended",
            "kernel": "scene.echo", "label": "", "priority": "high", "detached": True,
            "uid": os.geteuid(), "pid": self.scene_pid, "progress": None, "waits_for": None,
            "steps": 1, "long_step_ns": None, "result": "002aff", "error": None})
        for role in "failed", "follower":
            self.assertEqual(jobs[role]["state"], "error")
            self.assertEqual(jobs[role]["error"], {
                "code": -errno.EDOM, "message": "plain", "origin": ids["failed"],
                "kernel": "scene.fail"})
        self.assertEqual(jobs["canceled"]["error"]["code"], -errno.ECANCELED)
        self.assertEqual(jobs["parked"]["progress"], {"done": 3, "total": 10})
        for role in "parked", "gated":
            self.assertEqual((jobs[role]["state"], jobs[role]["phase"]), ("pending", "waiting"))
            self.assertTrue(jobs[role]["waits_for"])

    def test_a_listing_says_of_each_job_what_show_does(self):
        ids = self.start_scene()
        jobs = self.ask("jobs")
        self.assertEqual(len(jobs), len(ids))
        for job in jobs:
            shown = self.ask("show", job["id"])
            self.assertEqual(job, {key: shown[key] for key in job})

    def test_jobs_as_an_aligned_table(self):
        ids = self.start_scene()
        lines = self.table("jobs")
        self.assertEqual(cells(lines[0]),
                         "ID STATE PHASE USER KERNEL LABEL PROGRESS DETAIL".split())
        columns = {tuple(gap.end() for gap in re.finditer(r" {2,}(?=\S)", line)) for line in lines}
        self.assertEqual(len(columns), 1, lines)

        by_id = {row[0]: row[1:3] + row[4:] for row in map(cells, lines[1:])}
        rows = {role: by_id[id] for role, id in ids.items()}
        self.assertEqual(rows["done"], ["done", "ended", "scene.echo", "-", "-", "-"])
        self.assertEqual(rows["failed"], ["error", "ended", "scene.fail", "plain", "-", "plain"])
        self.assertEqual(rows["follower"][5], f"plain (from {ids['failed']} scene.fail)")
        self.assertEqual(rows["canceled"][0], "canceled")
        self.assertEqual(rows["parked"][:5], ["pending", "waiting", "scene.park", "-", "3/10"])
        self.assertEqual(rows["gated"][3], "behind the gate")
        self.assertRegex(rows["gated"][5], "^waits for (?!wait).")

    def test_many_jobs_come_once_each_in_order(self):
        roles = self.start_scene(count=10000)
        ids = [job["id"] for job in self.ask("jobs")]
        self.assertEqual(len(ids), 10000 + len(roles))
        self.assertEqual(ids, sorted(set(ids)))
        self.assertTrue(all(re.fullmatch("[0-9a-f]{16}", id) for id in ids))
        lines = self.table("jobs")
        self.assertEqual([line[:16] for line in lines[1:]], ids)
        detail = lines[0].index("DETAIL")
        self.assertTrue(all(re.match("  [^ ]", line[detail - 2:]) for line in lines), "unaligned")

        # A reader that has had enough, of a program that was started with SIGPIPE ignored.
        for words in (), ("--json",), ("--ids",):
            process = self.start(CLI, "jobs", *words, restore_signals=False)
            self.read_line(process.stdout)
            process.stdout.close()
            self.assertEqual((process.stderr.read(), process.wait()), (b"", -signal.SIGPIPE))

    def test_filters(self):
        ids = self.start_scene("a[1]")
        roles = {id: role for role, id in ids.items()}
        for expected, *words in [
            ("failed follower", "--state", "error"),
            ("done canceled", "--state", "DONE,canceled"),
            ("done parked gated", "--state=done", "--state=waiting"),
            ("", "--state", "running"),
            ("gated", "--label", "* the ?ate"),
            ("", "--label", "gate"),
            ("failed", "--label", "a[1]"),
            ("follower", "--state", "error", "--kernel", "*.echo"),
            (" ".join(ids), "--user", str(os.geteuid())),
            ("", "--user", "60001"),
        ]:
            with self.subTest(words):
                found = self.succeed(CLI, "jobs", "--ids", *words).split()
                self.assertCountEqual([roles[id] for id in found], expected.split())
        self.assertEqual(self.ask("jobs", "--ids", "--label=a[1]"), [ids["failed"]])

    def test_hostile_text_in_json(self):
        failed = self.start_scene(HOSTILE)["failed"]
        output = self.succeed(CLI, "jobs", "--json")
        self.assertRegex(output, r"\A[ -~\n]*\Z")
        job, = (job for job in json.loads(output) if job["id"] == failed)
        self.assertEqual(job["label"], HOSTILE.decode(errors="replace"))
        self.assertEqual(job["error"]["message"], job["label"])

    def test_hostile_text_in_a_table(self):
        roles = self.start_scene(HOSTILE)
        for locale, accent in ("C.UTF-8", "é"), ("C", r"\xc3\xa9"):
            self.env["LC_ALL"] = locale
            lines = self.table("jobs")
            self.assertEqual(len(lines), 1 + len(roles))
            self.assertTrue(all(line.isprintable() for line in lines))
            row, = (cells(line) for line in lines if line.startswith(roles["failed"]))
            shown = rf'"q" \ \x0a\x09\x1b[31m \xc2\x9b \xff <b>{accent}%s'
            self.assertEqual((row[5], row[7]), (shown, shown))


if __name__ == "__main__":
    main()
