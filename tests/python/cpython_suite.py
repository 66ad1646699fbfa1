"""usage: PYTHONPATH=build/client/python/site /usr/bin/python3 tests/python/cpython_suite.py [-v]

Runs CPython's tests of ProcessPoolExecutor, as they are for spawned workers, on Executor. They are
in the package libpython3.11-testsuite. It fails unless exactly those in EXPECTED do.
"""
import concurrent.futures
import sys
import unittest

import phalanstery

# The suite's own programs import the class from there. One forgets to import multiprocessing.
PATCH = (f"import sys; sys.path[:] = {sys.path}\n"
         "import concurrent.futures, multiprocessing, phalanstery\n"
         "concurrent.futures.__getattr__ = lambda name, usual=concurrent.futures.__getattr__: "
         "phalanstery.Executor if name == 'Executor_' else usual(name)\n")
PRIVATE = "looks at a private attribute or class of ProcessPoolExecutor"
RACES = {"ProcessPoolShutdown.test_cancel_futures": "expects a task to start before it cancels all"}
EXPECTED = {
    **dict.fromkeys((
        "FailingInitializer.test_initializer",
        "ProcessPoolExecutor.test_idle_process_reuse_multiple",
        "ProcessPoolExecutor.test_idle_process_reuse_one",
        "ProcessPoolExecutor.test_killed_child",
        "ProcessPoolExecutor.test_max_tasks_per_child",
        "ProcessPoolExecutor.test_max_tasks_per_child_defaults_to_spawn_context",
        "ProcessPoolExecutor.test_saturation",
        "ProcessPoolExecutor.test_traceback",
        "ProcessPoolShutdown.test_context_manager_shutdown",
        "ProcessPoolShutdown.test_del_shutdown",
        "ProcessPoolShutdown.test_processes_terminate",
        "ProcessPoolShutdown.test_shutdown_no_wait",
        "ExecutorDeadlock.test_shutdown_deadlock_pickle"), PRIVATE),
    **dict.fromkeys((
        "ExecutorDeadlock.test_error_at_task_unpickle",
        "ExecutorDeadlock.test_exit_at_task_unpickle",
        "ExecutorDeadlock.test_error_during_result_unpickle_in_result_handler",
        "ExecutorDeadlock.test_exit_during_result_unpickle_in_result_handler"),
        "expects a broken pool, where one task fails with the exception itself"),
}


class Result(unittest.TestResult):
    def addError(self, test, error):
        """A test that ends early may leave tasks that wait for it, and its executor for them."""
        super().addError(test, error)
        phalanstery.Executor()._session.interrupt()


def name_of(test):
    return f"{type(test).__name__.removeprefix('ProcessPoolSpawn')[:-4]}.{test._testMethodName}"


def main():
    from test import test_concurrent_futures as suite
    concurrent.futures.Executor_ = type("Executor_", (phalanstery.Executor,), {})
    concurrent.futures.ProcessPoolExecutor = phalanstery.Executor  # some tests name it themselves
    suite.ProcessPoolSpawnMixin.executor_type = concurrent.futures.Executor_
    run_program = suite.assert_python_ok
    suite.assert_python_ok = lambda flag, text: run_program(flag, PATCH + text)
    tests = unittest.TestSuite(unittest.defaultTestLoader.loadTestsFromTestCase(case)
                               for name, case in vars(suite).items()
                               if name.startswith("ProcessPoolSpawn") and name.endswith("Test"))
    result = Result()
    tests.run(result)
    failed = {name_of(test): report for test, report in result.failures + result.errors}
    for name, report in failed.items():
        print(f"{name}: {(EXPECTED | RACES).get(name, 'UNEXPECTED')}")
        if name not in EXPECTED | RACES or "-v" in sys.argv:
            print(report)
    for name in EXPECTED.keys() - failed.keys():
        print(f"{name}: passes after all")
    print(f"{result.testsRun - len(failed) - len(result.skipped)} passed, {len(failed)} failed, "
          f"{len(result.skipped)} skipped")
    return failed.keys() - RACES.keys() != EXPECTED.keys()


if __name__ == "__main__":
    sys.exit(main())
