"""WorkerCrashed, which is apart because its base class takes long to import."""
from concurrent.futures.process import BrokenProcessPool


class WorkerCrashed(BrokenProcessPool):
    """The worker of a task has died. Only that task is lost, and the executor goes on."""

    __module__ = "phalanstery"
