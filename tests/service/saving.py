"""A daemon with a state directory."""
import os
import random
import select

from rig import DETACHED, Refused, ServiceCase, pb
from wire import READ

RECOVER = 16
KEEP = 2


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


def failure(message):
    """The arguments of std.fail."""
    return message.encode().ljust(1024, b"\0")


class SavingCase(ServiceCase):
    def setUp(self):
        super().setUp()
        self.state_dir = self.folder / "var/state"
        self.file = self.state_dir / "state"

    def begin(self, *flags, text=""):
        """Starts a daemon, which `self.client` is then connected to."""
        self.client = self.serve(text, f"--state-dir={self.state_dir}", "--drain=0", *flags)

    def end(self, code=0):
        """Returns what the daemon has logged."""
        self.daemon.terminate()
        self.hear("STATUS", "Saving")
        return self.finish(self.daemon, code)[1]

    def restart(self, *flags, text=""):
        self.assertEqual(self.end(), "")
        self.begin(*flags, text=text)

    def kill(self):
        self.daemon.kill()
        self.finish(self.daemon, -9)

    def launch(self, *words, **options):
        """What earlier daemons have told the manager would otherwise fill its queue."""
        while select.select([self.manager], [], [], 0)[0]:
            self.message()
        return super().launch(*words, **options)

    def fail_to_start(self, *flags, text=""):
        """Returns what the daemon has logged."""
        errors = self.finish(self.launch(text, f"--state-dir={self.state_dir}", *flags), 1)[1]
        self.assertFalse(self.socket.exists())
        return errors

    def files(self):
        return {path.name: path.read_bytes() for path in self.state_dir.iterdir()}

    def put(self, name, data, **fields):
        """Makes a value, which is unconstructed for None, and returns its handle."""
        value = self.client.handle()
        fields.setdefault("size", len(data or b""))
        self.client.call(value_new=pb.ValueNew(value=value, name=name, data=data,
                                               constructed=data is not None, **fields))
        return value

    def open(self, name):
        value = self.client.handle()
        self.client.call(value_open=pb.Named(name=name, handle=value))
        return value

    def get(self, name, mode=READ):
        """The bytes, or None if there are none."""
        buffer, view = self.client.acquire(self.open(name), mode)
        pieces = [self.client.call(buffer_read=pb.BufferRead(
            buffer=buffer, offset=at, size=min(view.size - at, 1 << 20))).data
            for at in range(0, view.size, 1 << 20)]
        self.client.release(buffer)
        return None if view.offset == 2**64 - 1 else b"".join(pieces)

    def recover(self, name):
        return self.get(name, READ | RECOVER)

    def assert_unreadable(self, name, code, words):
        with self.assertRaisesRegex(Refused, words) as caught:
            self.get(name)
        self.assertEqual(caught.exception.code, code)

    def describe(self, name):
        return self.client.call(value_info=pb.Named(name=name)).values[0]

    def names(self):
        return [value.name for value in self.client.call(values_list=pb.Named()).values]

    def detach(self, kernel, **fields):
        """Runs a detached job to its end, and returns its id."""
        outcome = self.submit(self.client, kernel, flags=DETACHED, **fields)
        self.client.wait(outcome)
        return self.id_of(outcome)

    def id_of(self, outcome):
        return self.client.call(outcome_id=pb.Handle(handle=outcome)).number

    def job(self, job_id):
        return self.client.call(job_info=pb.Identified(id=job_id)).jobs.jobs[0]

    def jobs(self):
        found, cursor = [], 0
        while True:
            page = self.client.call(jobs_list=pb.JobsList(cursor=cursor)).jobs
            found, cursor = found + list(page.jobs), page.cursor
            if not cursor:
                return sorted(found, key=lambda job: job.id)

    def keep(self, name="alpha", flags=0, padding=0, **variant):
        """Loads a plugin for all, as the command does. Its file is gone afterwards."""
        self.plugin(name, **variant)
        path = self.folder / f"{name}.so"
        os.truncate(path, path.stat().st_size + padding)
        with open(path, "rb") as file:
            self.client.call(fds=[file.fileno()],
                             plugin_load=pb.PluginLoad(path=bytes(path), flags=KEEP | flags))
        path.unlink()

    def plugins(self):
        return {plugin.name.decode(): plugin
                for plugin in self.client.call(plugins=pb.Empty()).plugins if plugin.name != b"std"}
