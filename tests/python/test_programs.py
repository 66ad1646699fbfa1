"""Whole programs: their daemon, their workers' surroundings, Ctrl-C, forks and exits."""
import json
import os
import select
import signal
import sys
import unittest
from pathlib import Path

from pools import CLI, DEADLINE, SOURCE, Programs, main

SYSTEM_SOCKET = Path("/run/phalanstery/socket")

# Starts a task that says so, sleeps, and leaves a file if it is interrupted. More wait behind it.
SLEEPER = '''
    import concurrent.futures, numpy, time
    def sleep(x: phl.Write):
        try:
            print("asleep")
            time.sleep(1000)
        except KeyboardInterrupt:
            print("interrupted")
    pool = phl.Executor()
    x = pool.zeros(1)
    tasks = [pool.submit(sleep, x) for _ in range(100)]
'''


def processes_with(word):
    """Opens each live process that has the word in its environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if word.encode() in (folder / "environ").read_bytes():
                found.append(os.pidfd_open(int(folder.name)))
        except OSError:
            pass
    return found


class WithService(Programs):
    def setUp(self):
        super().setUp()
        self.daemon = self.start_daemon("--workers=2")

    def test_workers_have_the_programs_interpreter_and_surroundings(self):
        self.env["GREETING"] = "hello"
        self.env.pop("OMP_NUM_THREADS", None)
        script = self.folder / "surroundings.py"
        script.write_text('''if True:
            import os, sys, phalanstery as phl
            def look():
                return (sys.executable, sys.flags.optimize, sys.argv, __name__, os.getcwd(),
                        os.environ["GREETING"], "PHALANSTERY_HOST" in os.environ)
            def blas_threads():
                import numpy, threadpoolctl
                return {each["num_threads"] for each in threadpoolctl.threadpool_info()}
            with phl.Executor() as pool:
                print(pool.submit(look).result() == look(), pool.submit(blas_threads).result())
            ''')
        self.assertEqual(self.succeed(sys.executable, "-O", script, "word", cwd="/usr"),
                         "True {1}\n")

    def test_the_commands_show_functions_by_name(self):
        gate = self.gate()
        trace = self.folder / "trace.json"
        script = self.folder / "traced.py"
        script.write_text(f'''if True:
            import phalanstery as phl
            def at_the_gate(): open({gate.path!r}).read()
            def behind(_): pass
            with phl.Executor() as pool:
                task = pool.submit(behind, pool.submit(at_the_gate))
                print(task.job(), flush=True)
                task.result()
            ''')
        program = self.start(CLI, "trace", "-o", trace, "--", sys.executable, script)
        with gate.reached():
            self.assertRegex(self.succeed(CLI, "why", self.read_line(program.stdout)),
                             '"behind".*\n.*"at_the_gate"')
            self.assertIn("at_the_gate", self.succeed(CLI, "--json", "top", "--count=1"))
        self.finish(program)
        self.assertEqual([event["name"] for event in sorted(
            (event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"),
            key=lambda event: event["ts"])], ["at_the_gate", "behind"])

    def interrupt(self, text, is_known=False):
        """Presses Ctrl-C once the program sleeps, and with `is_known` the daemon knows on what."""
        program = self.program(SLEEPER + text, start_new_session=True)
        lines = {self.read_line(program.stdout), self.read_line(program.stdout)}
        self.assertEqual(lines, {"asleep", "waiting"})
        while ") S " not in Path(f"/proc/{program.pid}/stat").read_text() or is_known and not any(
                session["awaited"] for session in self.ask("sessions")):
            pass
        os.killpg(program.pid, signal.SIGINT)
        return program

    def test_ctrl_c_in_a_wait_cancels_the_work_and_the_executor_goes_on(self):
        for wait in "tasks[-1].result()", "x.get()", "list(pool.map(len, [x]))":
            program = self.interrupt(f'''
    try:
        print("waiting", flush=True)
        {wait}
    except KeyboardInterrupt:
        x.set(3)
        print(all(task.cancelled() for task in tasks), pool.submit(numpy.sum, x).result())
    ''', is_known=True)
            self.assertEqual(self.finish(program), ("interrupted\nTrue 3.0\n", ""))

    def test_ctrl_c_that_the_program_catches_around_a_wait_cancels_the_work_too(self):
        for wait, handler in (("concurrent.futures.wait(tasks)", "pass"),
                              ("next(concurrent.futures.as_completed(tasks))", "pass"),
                              ("time.sleep(1000)", "pool.shutdown(cancel_futures=True)")):
            program = self.interrupt(f'''
    import threading
    def announce():
        main = threading.main_thread().ident
        while {"wait" in wait or "completed" in wait} and (
                sys._current_frames()[main].f_code is not threading.Condition.wait.__code__
                or not tasks[-1]._waiters):
            pass
        print("waiting", flush=True)
    try:
        threading.Thread(target=announce).start()
        {wait}
    except KeyboardInterrupt:
        {handler}
    ''')
            self.assertEqual(self.finish(program), ("interrupted\n", ""))

    def test_ctrl_c_elsewhere_cancels_the_work_as_the_program_ends(self):
        for text in ("with pool: print('waiting', flush=True); concurrent.futures.wait(tasks)",
                     "print('waiting', flush=True); time.sleep(1000)"):
            output, errors = self.finish(self.interrupt(f"    {text}"), -signal.SIGINT)
            self.assertEqual(output, "interrupted\n")
            self.assertTrue(errors.endswith("KeyboardInterrupt\n"), errors)

    def test_the_tasks_fail_if_the_daemon_goes_and_a_new_executor_finds_the_next(self):
        program = self.program(SLEEPER + '''
    concurrent.futures.wait(tasks)
    print({task.exception().errno for task in tasks}, flush=True)
    pool.shutdown()
    input()
    print(phl.Executor().submit(abs, -1).result())
    ''')
        self.assertEqual(self.read_line(program.stdout), "asleep")
        self.daemon.kill()
        self.daemon.wait()
        self.assertEqual(self.read_line(program.stdout), "{104}")
        self.start_daemon()
        self.assertEqual(self.finish(program, feed=b"\n"), ("1\n", ""))

    def test_a_socket_that_the_environment_names_must_have_a_daemon(self):
        self.env["PHALANSTERY_SOCKET"] = str(self.folder / "nobody")
        self.assertRegex(self.finish(self.program("phl.Executor()"), 1)[1],
                         "phalanstery.Error.*nobody")


@unittest.skipIf(SYSTEM_SOCKET.exists(), "these programs would use the system's daemon")
class Alone(Programs):
    def setUp(self):
        super().setUp()
        del self.env["PHALANSTERY_SOCKET"]

    def assert_nothing_is_left(self):
        for process in processes_with(f"TMPDIR={self.folder}"):
            self.assertTrue(select.select([process], [], [], DEADLINE)[0])
            os.close(process)
        self.assertEqual(list(self.folder.glob("phalanstery-*")), [])

    def test_the_examples_run(self):
        for example, words in ("stencil", ["64", "3"]), ("grid_search", ["150"]):
            output = self.succeed(sys.executable, SOURCE / f"examples/python/{example}.py", *words)
            self.assertIn("the same as the serial", output)
        self.assert_nothing_is_left()

    def test_tasks_are_finished_at_the_exit_and_then_all_processes_go(self):
        output = self.output_of('''
            import atexit
            @atexit.register
            def late():
                try:
                    pool.submit(abs, 0)
                except RuntimeError as error:
                    print(error)
            pool = phl.Executor(1)
            pool.submit(print, "first")
            pool.submit(print, "no newline", end=" ")
            try:
                os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                pool.submit(print, "no child", end=" ")
            ''')
        self.assertEqual(output, "first\nno newline no child "
                                 "cannot schedule new futures after interpreter shutdown\n")
        self.assert_nothing_is_left()

    def test_a_callback_at_the_exit_is_told_that_it_cannot_submit(self):
        output = self.output_of('''
            def again(_):
                try:
                    while True:
                        pool.submit(abs, 0).result()
                except RuntimeError as error:
                    print(error)
            os.mkfifo(sys.argv[1])
            pool = phl.Executor()
            pool.submit(lambda: open(sys.argv[1]).read()).add_done_callback(again)
            open(sys.argv[1], "w").close()
            ''', self.folder / "fifo")
        self.assertEqual(output, "cannot schedule new futures after interpreter shutdown\n")

    def test_they_go_too_if_the_program_is_killed(self):
        program = self.program(SLEEPER + "    tasks[0].result()")
        self.assertEqual(self.read_line(program.stdout), "asleep")
        self.assertGreater(len([os.close(each) for each in processes_with(str(self.folder))]), 3)
        program.kill()
        self.finish(program, -signal.SIGKILL)
        self.assert_nothing_is_left()

    def test_a_forked_child_and_a_task_make_executors_of_their_own(self):
        self.assertEqual(self.output_of('''
            import multiprocessing
            def total():
                with phl.Executor() as own:
                    return own.submit(sum, own.open("x")).result()
            pool = phl.Executor()
            pool.array([1, 2], name="x")
            task = pool.submit(total)
            task.add_done_callback(id)
            if os.fork() == 0:
                try:
                    pool.submit(total)
                except RuntimeError as error:
                    print(error, total())
                pool.shutdown()
                sys.exit()
            os.wait()
            with multiprocessing.Pool(1) as forks:
                print(task.result(), forks.apply(total), pool.submit(abs, -4).result())
            '''), "this executor was made before a fork; make another in the child 3\n3 3 4\n")
        self.assert_nothing_is_left()

    def test_it_starts_without_standard_streams_or_reaping(self):
        self.finish(self.program('''
            import signal
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            os.closerange(0, 3)
            sys.exit(phl.Executor().submit(abs, -7).result())
            '''), 7)
        self.assert_nothing_is_left()


if __name__ == "__main__":
    main()
