"""value show: epochs, their phases and who is in them."""
import re

from stage import CLI, FOREVER, HOSTILE, SHOWN, Stage, main


def timeline(value):
    return [(epoch["part"], epoch["epoch"], epoch["phase"],
             [(ticket["outcome"]["id"], ticket["stand"]) for ticket in epoch["tickets"]])
            for epoch in value["epochs"]]


class ValueShow(Stage):
    def test_an_epoch_passes_through_its_five_phases(self):
        def await_timeline(*epochs):
            self.ask_until(lambda value: timeline(value) == list(epochs), "value", "show", "x")

        holder = self.actor.job("std.sleep", FOREVER, "read=x")
        gate = self.actor.job("std.spin", FOREVER)
        self.succeed(CLI, "pause")
        writer = self.actor.job("std.noop", "write=x")
        await_timeline((None, 0, "reading", [(holder, "granted")]),
                       (None, 1, "pending", [(writer, "queued")]))
        self.actor.cancel(holder)
        first = (None, 0, "finished", [(holder, "retired")])
        await_timeline(first, (None, 1, "started", [(writer, "granted")]))
        self.succeed(CLI, "resume")
        await_timeline(first, (None, 1, "reading", [(writer, "retired")]))
        buffer = self.actor.write("x")
        reader = self.actor.job("std.noop", "read=x", f"after={gate}")
        await_timeline(first, (None, 1, "finished", [(writer, "retired")]),
                       (None, 2, "writing", [(buffer, "granted"), (reader, "queued")]))

        rows = [re.split(" {2,}", line) for line in self.lines("value", "show", "x")]
        self.assertIn(["size", "not known while a writer has it"], rows)
        self.assertEqual(rows[-2:], [
            ["2", "-", "writing", "write", "granted",
             f"buffer {buffer} of process {self.actor.pid} (actor)"],
            ["2", "-", "writing", "read", "queued", f"job {reader} (std.noop), waiting"]])

    def test_a_failed_epoch_shows_its_error(self):
        job = self.actor.job("std.fail", b"text=" + HOSTILE, b"write=" + HOSTILE)
        self.actor.settle(job)
        value = self.ask_until(lambda value: value["error"], "value", "show", HOSTILE)
        self.assertEqual((value["error"]["origin"], value["size"]), (job, 128))
        lines = self.lines("value", "show", HOSTILE)
        self.assertEqual(lines[0], f"name     {SHOWN}")
        self.assertIn(f"error    {SHOWN} (from {job})", lines)

    def test_parts_have_epochs_of_their_own(self):
        self.actor.settle(self.actor.split("x"))
        buffer = self.actor.write("x/1")
        self.actor.settle(buffer)
        job = self.actor.job("std.noop", "write=x/1")
        self.assertEqual(timeline(self.ask("value", "show", "x"))[-2:], [
            (1, 2, "writing", [(buffer, "granted")]), (1, 3, "pending", [(job, "queued")])])

    def test_a_long_queue_is_cut_short_and_says_so(self):
        self.actor.read("x")
        self.actor.job("std.noop", "write=x", "times=1000")
        self.actor.job("std.noop", "read=y", f"after={self.actor.external()}", "times=100")
        value = self.ask("value", "show", "x")
        self.assertEqual((len(value["epochs"]), value["epoch_count"]), (64, 1001))
        self.assertEqual(self.lines("value", "show", "x")[-1], "and 937 more epochs")
        self.assertRegex(self.lines("value", "show", "y")[-1], "and 84 more$")

    def test_an_unknown_name(self):
        self.refuse(5, 'no value named "x"', CLI, "value", "show", "x")


if __name__ == "__main__":
    main()
