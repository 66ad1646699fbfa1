"""Exceptions, crashes and their way through dependents."""
import ctypes
import os
import pickle
import sys
import threading
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool

import numpy as np
from pools import Pools, main, phalanstery as phl


class Picky(Exception):
    def __init__(self, code, place):
        super().__init__(f"{code} at {place}")
        self.code = code


class Unloadable:
    def __reduce__(self):
        return int, ("not a number",)


def throw(kind, *args):
    raise kind(*args)  # the line that fails


def spoil(x: phl.Write):
    x[0] = 1
    raise KeyError("spoiled")


class Failures(Pools):
    def test_an_exception_keeps_its_type_attributes_and_traceback(self):
        for args in (OSError, 2, "gone", "file"), (Picky, 7, "home"), (SystemExit, 3), (
                KeyboardInterrupt,), (ValueError, "\0" + "x" * 5000), (StopIteration, 1):
            expected, error = args[0](*args[1:]), self.pool.submit(throw, *args).exception()
            self.assertEqual((type(error), str(error), vars(error)),
                             (type(expected), str(expected), vars(expected)))
            self.assertIsInstance(error.__cause__, phl.RemoteTraceback)
            self.assertIn("# the line that fails", str(error.__cause__))
            self.assertNotIn("_worker.py", str(error.__cause__))

    def test_one_that_cannot_be_pickled_keeps_its_text(self):
        error = self.pool.submit(lambda: throw(ValueError, threading.Lock())).exception()
        self.assertIsInstance(error, phl.Error)
        self.assertRegex(f"{error} {error.__cause__}", "(?s)ValueError: <unlocked .*in throw")

    def test_what_cannot_be_loaded_fails_its_task_alone(self):
        self.assertRaisesRegex(ValueError, "not a number", self.call, id, Unloadable())
        self.assertRaisesRegex(ValueError, "not a number", self.call, Unloadable)
        self.assertEqual(self.call(abs, -1), 1)

    def test_it_spreads_through_futures_with_its_origin(self):
        last = self.pool.submit(throw, Picky, 7, "home")
        for _ in range(5):
            last = self.pool.submit(abs, last)
        error = last.exception()
        self.assertEqual((type(error), error.code), (Picky, 7))
        self.assertIn("in throw", str(error.__cause__))
        origin = error.__notes__[0].split("job ")[1][:16]
        self.assertEqual(self.ask("show", origin)["label"], "throw")

    def test_it_spreads_through_arrays_until_they_are_overwritten(self):
        x, y = self.pool.zeros(4), self.pool.zeros(4)
        first, second = x.split(2)
        self.pool.submit(spoil, first)
        self.pool.submit(np.copyto, phl.write(y), x)
        for _ in range(50):
            self.call(abs, 0)
        for use in x.get, y.get, lambda: self.call(np.sum, y):
            self.assertRaisesRegex(KeyError, "spoiled", use)
        self.assertEqual(self.call(np.sum, second), 0)
        self.pool.submit(np.copyto, phl.overwrite(first), 2)
        self.assertEqual(x.get().tolist(), [2, 2, 0, 0])

    def test_a_writer_that_never_ran_leaves_no_array_that_looks_written(self):
        x, y, gate = self.pool.zeros(1), self.pool.zeros(1), self.gate()
        self.pool.submit(id, [threading.Lock(), phl.write(x)])
        self.assertRaises(pickle.PicklingError, x.get)
        self.assertTrue(self.pool.submit(np.copyto, phl.write(y), self.pool.submit(gate)).cancel())
        gate.open()
        self.assertRaises(CancelledError, y.get)

    def test_a_crash_fails_one_task_and_what_depends_on_it(self):
        x = self.pool.zeros(1)
        for crash, cause in ((lambda x: ctypes.string_at(0), "SIGSEGV|Segmentation"),
                             (lambda x: os._exit(3), "status 3")):
            before = [self.pool.submit(abs, -i) for i in range(500)]
            crashed = self.pool.submit(crash, phl.overwrite(x))
            after = [self.pool.submit(abs, -i) for i in range(500)]
            self.assertRaisesRegex(phl.WorkerCrashed, f"^the task .*{cause}", crashed.result)
            self.assertRaises(BrokenProcessPool, x.get)
            self.assertEqual([each.result() for each in before + after], list(range(500)) * 2)

    def test_a_failed_initializer_breaks_the_executor(self):
        pool = self.executor(initializer=throw, initargs=(KeyError, "no model"))
        tasks = [pool.submit(abs, 0) for _ in range(5)]
        for task in tasks:
            self.assertRaisesRegex(BrokenProcessPool, "initializer.*no model", task.result)
        self.assertIn("in throw", str(tasks[-1].exception().__cause__))
        self.assertRaises(BrokenProcessPool, pool.submit, abs, 0)

    def test_a_child_that_a_task_forks_does_not_become_a_worker(self):
        def fork(leave):
            child = os.fork()
            return leave() if child == 0 else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

        self.assertEqual(self.call(fork, lambda: sys.exit(4)), 4)
        self.assertEqual(self.call(fork, lambda: None), 1)


if __name__ == "__main__":
    main()
