"""why: waits followed to their roots, deadlocks, and errors followed to their origins."""
from stage import CLI, FOREVER, HOSTILE, SHOWN, Actor, Stage, main


def route(links):
    return [(link["via"], link["outcome"] and link["outcome"]["id"]) for link in links]


class Waits(Stage):
    def root_is(self, job, **wanted):
        return self.ask_until(lambda why: wanted.items() <= why["chain"][-1]["outcome"].items(),
                              "why", job)

    def test_a_running_job_is_the_root_behind_a_value_and_a_dependency(self):
        spin = self.actor.job("std.spin", FOREVER)
        writer = self.actor.job("std.noop", f"after={spin}", "write=x")
        self.actor.job("std.noop", "write=x")
        reader = self.actor.job("std.noop", "read=x", "label=report")
        why = self.root_is(reader, phase="running")
        self.assertEqual(route(why["chain"]), [(None, reader), ("value", writer),
                                               ("dependency", spin)])
        self.assertEqual((why["verdict"], why["cycle"], why["root_count"]), ("waiting", [], 1))
        self.assertEqual(why["chain"][1]["value"], "x")
        lines = self.lines("why", reader)
        self.assertEqual(lines[:2], [
            f'job {reader} (std.noop "report") is waiting',
            f'  for the value "x", behind job {writer} (std.noop), which is waiting'])
        self.assertRegex(lines[2], rf"^  for job {spin} \(std.spin\), which is (running|ready)")
        self.ask_until(lambda why: why["verdict"] == "running", "why", spin)

    def test_a_held_buffer_names_its_process(self):
        holder = Actor(self)
        for verb, doing in ("write", "writing"), ("read", "reading"):
            buffer = getattr(holder, verb)(verb)
            job = self.actor.job("std.noop", f"write={verb}")
            root, = self.ask("why", job)["roots"]
            self.assertEqual((root["id"], root["kind"], root["pid"]),
                             (buffer, "buffer", holder.pid))
            self.assertEqual(self.lines("why", job)[1],
                             f'  for the value "{verb}", behind buffer {buffer}, which is held for '
                             f"{doing} by process {holder.pid} (actor)")

    def test_readers_that_run_or_wait_are_found_from_the_writer_behind_them(self):
        gate = self.actor.external()
        spin = self.actor.job("std.spin", FOREVER, "read=x")
        gated = self.actor.job("std.noop", "read=x", f"after={gate}")
        writer = self.actor.job("std.noop", "write=x")
        self.root_is(spin, phase="running")
        why = self.ask("why", writer)
        self.assertEqual(route(why["chain"])[1:], [("value", gated), ("dependency", gate)])
        self.assertCountEqual([root["id"] for root in why["roots"]], [gate, spin])
        text = self.succeed(CLI, "why", writer)
        self.assertIn(f"which is for process {self.actor.pid} (actor) to complete", text)
        self.assertRegex(text, rf"It is also waiting.*\n  for job {spin}")

    def test_the_holder_of_a_whole_is_found_from_a_part(self):
        self.actor.settle(self.actor.split("x"))
        whole = self.actor.read("x")
        job = self.actor.job("std.noop", "write=x/1")
        link = self.ask("why", job)["chain"][1]
        self.assertEqual((link["value"], link["part"], link["outcome"]["id"]), ("x", 1, whole))

    def test_through_composites_children_promises_and_timers(self):
        parent = self.actor.job("why.delegate", "text=hope", "write=x")
        sleeper = self.actor.job("std.sleep", FOREVER)
        either = self.actor.any(parent, self.actor.all(sleeper, self.actor.job("std.noop")))
        job = self.actor.job("std.noop", f"after={either}")
        why = self.ask_until(
            lambda why: {root["kind"] for root in why["roots"]} == {"promise", "timer"}, "why", job)
        self.assertEqual(why["root_count"], 2)
        chain = self.ask("why", parent)["chain"]
        self.assertEqual([(link["via"], link["outcome"]["kind"]) for link in chain],
                         [(None, "job"), ("child", "job"), ("dependency", "promise")])
        self.assertRegex(self.lines("why", sleeper)[1], "for timer .* has not run out yet")

    def test_through_a_wait_for_any_and_a_range(self):
        parent = self.actor.job("why.overlap", "write=x")
        why = self.ask_until(
            lambda why: {root["kind"] for root in why["roots"]} == {"promise", "timer"},
            "why", parent)
        self.assertEqual(why["verdict"], "waiting")
        [second] = [job["id"] for job in self.ask("jobs") if job["kernel"] == "why.fail"]
        self.assertEqual([link["outcome"]["kernel"] for link in self.ask("why", second)["chain"]],
                         ["why.fail", "why.hope", "why.hope"])

    def test_a_pause_is_a_root(self):
        self.succeed(CLI, "pause")
        first = self.actor.job("std.noop", "write=x")
        second = self.actor.job("std.noop", "write=x")
        self.root_is(second, id=first, waits_for="the daemon to be resumed")
        self.assertRegex(self.lines("why", second)[1], "is waiting for the daemon to be resumed$")

    def test_a_long_chain_is_told_by_its_ends(self):
        gate = self.actor.external()
        last = self.actor.job("std.noop", f"after={gate}", "times=20000")
        chain = self.ask("why", last)["chain"]
        self.assertEqual(chain[-1]["outcome"]["id"], gate)
        self.assertEqual(len(chain) + sum(link["skipped"] for link in chain), 20001)
        self.assertIn("  ... 19977 more ...", self.lines("why", last))

    def test_a_job_that_is_done_or_unknown(self):
        job = self.actor.job("std.noop")
        self.actor.settle(job)
        self.assertEqual(self.lines("why", job), [f"job {job} (std.noop) is done"])
        self.assertEqual(self.ask("why", job)["verdict"], "done")
        self.refuse(5, "no job or outcome with the id", CLI, "why", "1")
        self.refuse(2, "xyz", CLI, "why", "xyz")


class Deadlocks(Stage):
    def deadlock_of(self, job):
        return self.ask_until(lambda why: why["verdict"] == "deadlock", "why", job)

    def test_a_process_that_waits_for_a_job_behind_its_own_buffer(self):
        buffer = self.actor.write("x")
        job = self.actor.job("std.noop", "read=x")
        outsider = Actor(self).job("std.noop", f"after={job}")
        self.assertEqual(self.ask("why", outsider)["verdict"], "waiting")
        self.actor.sleep(job)
        why = self.deadlock_of(outsider)
        self.assertEqual(route(why["chain"]), [(None, outsider), ("dependency", job)])
        self.assertEqual(route(why["cycle"]), [("value", buffer), ("process", job)])
        self.assertTrue(why["certain"])
        self.assertEqual(self.lines("why", job), [
            f"job {job} (std.noop) is waiting",
            f'  for the value "x", behind buffer {buffer}, which is held for writing by process '
            f"{self.actor.pid} (actor), which is waiting",
            f"  for job {job} (std.noop), which closes the cycle",
            "",
            "Deadlock: each of these waits for the next.",
            f"To break it: phalanstery cancel {job}"])

        self.succeed(CLI, "cancel", job)
        again = self.actor.job("std.noop", "read=x")
        self.assertEqual(self.ask("why", again)["verdict"], "waiting")

    def test_two_processes_that_each_want_the_buffer_of_the_other(self):
        self.env["PHALANSTERY_TRANSPORT"] = "socket"
        one, other = self.actor, Actor(self)
        held = one.write("x"), other.write("y")
        wanted = one.write("y"), other.write("x")
        one.sleep(wanted[0])
        other.sleep(wanted[1])
        self.assertEqual(route(self.deadlock_of(wanted[0])["cycle"]), [
            ("value", held[1]), ("process", wanted[1]), ("value", held[0]), ("process", wanted[0])])

    def test_a_process_that_finishes_before_it_completes_its_external(self):
        gate = self.actor.external()
        job = self.actor.job("std.noop", f"after={gate}")
        self.actor.finish()
        self.assertEqual(route(self.deadlock_of(job)["cycle"]),
                         [("dependency", gate), ("finish", job)])

    def test_another_thread_leaves_it_uncertain(self):
        self.actor.thread()
        job = self.actor.job("std.noop", f"after={self.actor.external()}")
        self.actor.sleep(job)
        self.assertFalse(self.deadlock_of(job)["certain"])
        self.assertIn("unless another thread", self.succeed(CLI, "why", job))

    def test_a_watch_for_a_publish_that_comes_after_it(self):
        watch = self.actor.watch("latest")
        job = self.actor.job("std.noop", f"after={watch}", "write=x")
        self.assertRegex(self.lines("why", job)[1], 'for someone to publish "latest"$')
        publish = self.actor.publish("x", "latest")
        self.assertEqual(route(self.ask("why", job)["cycle"]),
                         [("dependency", watch), ("publish", publish), ("value", job)])

    def test_behind_a_merge_that_was_canceled(self):
        self.actor.settle(self.actor.split("x"))
        part = self.actor.write("x/0")
        merge = self.actor.merge("x")
        self.actor.cancel(merge)
        job = self.actor.job("std.noop", "read=x")
        self.actor.sleep(job)
        self.assertEqual(route(self.deadlock_of(job)["cycle"]),
                         [("value", merge), ("value", part), ("process", job)])

    def test_a_job_behind_its_own_child_is_no_deadlock(self):
        job = self.actor.job("why.lend", "read=x", "later=x")
        why = self.ask_until(lambda why: why["cycle"] or len(why["chain"]) == 3, "why", job)
        self.assertEqual([link["outcome"]["kernel"] for link in why["chain"]],
                         ["why.lend", "why.hope", "why.hope"])

    def test_a_cycle_that_an_any_can_leave_is_no_deadlock(self):
        self.actor.write("x")
        stuck = self.actor.job("std.noop", "read=x")
        gate = Actor(self).external()
        either = self.actor.any(stuck, gate)
        self.actor.sleep(either)
        self.ask_until(lambda sessions: any(session["awaited"] for session in sessions), "sessions")
        self.assertEqual(self.ask("why", stuck)["verdict"], "waiting")


class Errors(Stage):
    def test_an_error_is_followed_through_values_and_dependencies(self):
        origin = self.actor.job("std.fail", "text=no luck", "write=x")
        middle = self.actor.job("std.noop", "read=x", "write=y")
        reader = self.actor.job("std.noop", "read=y")
        last = self.actor.job("std.noop", f"after={reader}")
        self.actor.settle(last)
        self.assertEqual(self.lines("why", last), [
            f"job {last} (std.noop) failed",
            f"  because it comes after job {reader} (std.noop), which failed",
            f'  because the value "y" was last written by job {middle} (std.noop), which failed',
            f'  because the value "x" was last written by job {origin} (std.fail), which failed',
            "  with the error: no luck (Input/output error)"])
        self.assertEqual(self.ask("why", last)["verdict"], "error")
        self.assertEqual(route(self.ask("why", origin)["chain"]), [(None, origin)])

    def test_an_origin_that_is_gone_is_still_named(self):
        origin = self.succeed(CLI, "submit", "std.fail", "--write", "x").strip()
        reader = self.succeed(CLI, "submit", "std.noop", "--read", "x").strip()
        self.finish(self.start(CLI, "wait", reader), 1)
        self.succeed(CLI, "forget", origin)
        self.ask_until(lambda why: why["chain"][-1]["outcome"] is None, "why", reader)
        self.assertEqual(self.lines("why", reader)[1],
                         f"  because of {origin} (std.fail), "
                         "which failed and is no longer on record")

    def test_a_cancel_is_followed_too(self):
        gate = self.actor.external()
        job = self.actor.job("std.noop", f"after={gate}")
        self.actor.cancel(gate)
        self.actor.settle(job)
        self.assertEqual(self.lines("why", job), [
            f"job {job} (std.noop) was canceled",
            f"  because it comes after external outcome {gate}, which was canceled",
            "  with the message: canceled by a client"])

    def test_a_client_that_died_while_it_wrote(self):
        writer = Actor(self)
        buffer = writer.write("x")
        job = self.actor.job("std.noop", "read=x")
        writer.process.kill()
        self.actor.settle(job)
        text = self.succeed(CLI, "why", job)
        self.assertIn(buffer, text)
        self.assertIn("a client went away while it held the value", text)

    def test_hostile_text_stays_text(self):
        origin = self.actor.job("std.fail", b"text=" + HOSTILE, b"label=" + HOSTILE,
                                b"write=" + HOSTILE)
        job = self.actor.job("std.noop", b"read=" + HOSTILE)
        self.actor.settle(job)
        self.assertEqual(self.lines("why", job)[1:], [
            f'  because the value "{SHOWN}" was last written by job {origin} (std.fail "{SHOWN}"), '
            "which failed",
            f"  with the error: {SHOWN} (Input/output error)"])
        self.assertEqual(self.ask("why", job)["chain"][1]["value"],
                         HOSTILE.decode(errors="replace"))


if __name__ == "__main__":
    main()
