"""What a program for ProcessPoolExecutor relies on, and futures as arguments."""
import asyncio
import concurrent.futures as futures
import contextlib
import gc
import io
import multiprocessing
import operator
import os
import pickle
import threading
import weakref

from pools import Pools, main, phalanstery


def echo(*args, **kwargs):
    return args, kwargs


class Thing:
    pass


class Executor(Pools):
    def test_arguments_and_results_of_any_size_and_kind_arrive_as_they_were(self):
        for item in (None, True, -2**70, 1.5j, "", "é\udc80", b"x" * 27, b"x" * 28, bytearray(b"y"),
                     {1: [2, (3,)]}, {4}, "z" * 4000, list(range(300)), b"w" * 5_000_000,
                     10**20000, range(3)):
            args, kwargs = self.call(echo, item, fn=item, self=1)
            self.assertEqual((args, kwargs), ((item,), {"fn": item, "self": 1}))
            result = self.call(lambda item: item, item)
            self.assertTrue(result == item and type(result) is type(item))

    def test_a_list_that_is_passed_twice_or_holds_itself_stays_one_list(self):
        shared = [1]
        self.assertTrue(self.call(operator.is_, shared, shared))
        shared.append(shared)
        result = self.call(lambda item: item, shared)
        self.assertIs(result[1], result)

    def test_map_keeps_the_order_and_raises_in_it(self):
        for chunksize in 1, 7, 1000:
            self.assertEqual(list(self.pool.map(pow, range(500), [2] * 400, chunksize=chunksize)),
                             [i * i for i in range(400)])
        self.assertEqual(list(self.pool.map(lambda i: "x" * i, range(300))),
                         ["x" * i for i in range(300)])
        results = self.pool.map(divmod, [1, 1, 1], [2, 0, 3])
        self.assertEqual(next(results), (0, 1))
        self.assertRaises(ZeroDivisionError, next, results)
        self.assertRaises(ValueError, self.pool.map, abs, [1], chunksize=0)

    def test_a_timeout_leaves_the_task_running(self):
        gate = self.gate()
        future = self.pool.submit(gate, 7)
        for wait in future.result, future.exception:
            self.assertRaises(TimeoutError, wait, 0)
            self.assertRaises(TimeoutError, wait, 0.03)
        self.assertRaises(TimeoutError, next, self.pool.map(abs, [future], timeout=0.01))
        gate.open()
        self.assertEqual(future.result(1e300), 7)

    def test_only_a_task_that_has_not_started_is_canceled(self):
        gate = self.gate()
        running = self.pool.submit(gate, 1)
        waiting = self.pool.submit(os.mkdir, self.folder / "never", mode=running)
        dependent = self.pool.submit(abs, waiting)
        told = []
        waiting.add_done_callback(told.append)
        with gate.reached():
            self.assertEqual((running.running(), waiting.running()), (True, False))
            self.assertEqual((running.cancel(), waiting.cancel()), (False, True))
            self.assertTrue(waiting.cancelled() and waiting.done() and waiting.cancel())
            self.assertRaises(futures.CancelledError, dependent.result)
        self.assertEqual((running.result(), running.cancel(), running.running()), (1, False, False))
        self.pool.shutdown()
        self.assertEqual(told, [waiting])
        self.assertFalse((self.folder / "never").exists())

    def test_wait_and_as_completed_take_our_futures_and_others(self):
        gate = self.gate()
        slow, foreign = self.pool.submit(gate), futures.Future()
        quick, failing = self.pool.submit(abs, -1), self.pool.submit(divmod, 1, 0)
        self.assertEqual(futures.wait([slow, quick], return_when="FIRST_COMPLETED"),
                         ({quick}, {slow}))
        self.assertEqual(futures.wait([slow, failing, foreign], return_when="FIRST_EXCEPTION").done,
                         {failing})
        self.assertEqual(futures.wait([slow], 0.01).not_done, {slow})
        order = futures.as_completed([slow, foreign])
        foreign.set_result(0)
        self.assertIs(next(order), foreign)
        gate.open()
        self.assertEqual(list(order), [slow])
        many = [self.pool.submit(abs, -i) for i in range(2000)]
        self.assertEqual(sorted(each.result() for each in futures.as_completed(many)),
                         list(range(2000)))

    def test_callbacks_run_once_in_order_and_before_shutdown_returns(self):
        gate, calls = self.gate(), []
        future = self.pool.submit(gate, 5)
        future.add_done_callback(lambda done: calls.append(done.result()))
        future.add_done_callback(lambda done: 1 / 0)
        future.add_done_callback(lambda done: calls.append("last"))
        with self.assertLogs("concurrent.futures"):
            gate.open()
            self.pool.shutdown()
        future.add_done_callback(lambda done: calls.append(threading.current_thread()))
        self.assertEqual(calls, [5, "last", threading.main_thread()])
        self.assertNotIn("phalanstery", [thread.name for thread in threading.enumerate()])
        self.assertRaises(futures.InvalidStateError, future.set_result, 1)

    def test_asyncio_runs_in_it(self):
        async def squares():
            loop = asyncio.get_running_loop()
            with self.assertRaises(ZeroDivisionError):
                await loop.run_in_executor(self.pool, divmod, 1, 0)
            return await asyncio.gather(*(loop.run_in_executor(self.pool, pow, i, 2)
                                          for i in range(50)))

        self.assertEqual(asyncio.run(squares()), [i * i for i in range(50)])

    def test_threads_share_it_and_its_futures(self):
        shared = [self.pool.submit(operator.mul, "x", i) for i in range(300)]

        def work(offset):
            return [self.call(operator.add, each, str(offset)) == each.result() + str(offset)
                    for each in shared]

        with futures.ThreadPoolExecutor(4) as threads:
            self.assertEqual(list(threads.map(work, range(4))), [[True] * 300] * 4)

    def test_a_future_as_an_argument_gives_its_result(self):
        gate = self.gate()
        small = self.pool.submit(gate, 2)
        large = self.pool.submit(operator.mul, [Thing()], small)
        both = self.pool.submit(echo, {"in": [small, large]}, again=large)
        gate.open()
        (nested,), kwargs = both.result()
        self.assertEqual(nested["in"][0], 2)
        self.assertIs(nested["in"][1], kwargs["again"])
        self.assertEqual(list(map(type, kwargs["again"])), [Thing, Thing])
        large.result().append(None)
        self.assertEqual(self.call(len, large), 3)
        self.assertEqual(self.executor().submit(abs, small).result(), 2)

    def test_max_workers_is_how_many_run_at_once(self):
        gates = [self.gate(str(i)) for i in range(4)]
        pool = self.executor(4)
        tasks = [pool.submit(lambda gate: gate(os.getpid()), gate) for gate in gates]
        with contextlib.ExitStack() as stack:
            for gate in gates:
                stack.enter_context(gate.reached())
        self.assertEqual(len({task.result() for task in tasks}), 4)
        self.assertRaisesRegex(ValueError, "greater than 0", phalanstery.Executor, 0)

    def test_one_worker_keeps_the_order(self):
        def note(number):
            os.__dict__.setdefault("noted", []).append(number)
            return os.noted if number == 2999 else 1 / (number % 500)

        pool = self.executor(1)
        last = [pool.submit(note, number) for number in range(3000)][-1]
        self.assertEqual(last.result(), list(range(3000)))

    def test_a_worker_is_replaced_after_max_tasks_per_child(self):
        pids = list(self.executor(1, max_tasks_per_child=2).map(lambda _: os.getpid(), range(5)))
        self.assertEqual([pids.count(pid) for pid in pids], [2, 2, 2, 2, 1])

    def test_shutdown_cancels_what_has_not_started_also_if_it_was_dropped(self):
        gate = self.gate()
        first = self.pool.submit(gate, 0o700)
        self.pool.submit(os.mkdir, self.folder / "never", first)
        with gate.reached():
            self.pool.shutdown(wait=False, cancel_futures=True)
            self.assertRaisesRegex(RuntimeError, "after shutdown", self.pool.submit, gate)
        self.pool.shutdown()
        self.assertTrue(first.done() and not first.cancelled())
        self.assertFalse((self.folder / "never").exists())

    def test_it_keeps_neither_arguments_nor_results_nor_values(self):
        thing = Thing()
        references = [weakref.ref(thing)]
        self.call(echo, thing)
        references += [weakref.ref(each) for each in self.pool.map(lambda _: Thing(), range(3))]
        for _ in range(200):
            self.pool.submit(bytes, 1000)
        del thing
        self.assertEqual([each() for each in references], [None] * 4)
        self.pool.shutdown()
        gc.collect()
        while (status := self.ask("status"))["values"] + status["hosts"]:
            pass

    def test_a_manager_serves_the_workers(self):
        with multiprocessing.Manager() as manager:
            queue = manager.Queue()
            self.call(queue.put, 3)
            self.assertEqual(queue.get(), 3)

    def test_the_initializer_takes_the_locks_and_queues_of_spawned_processes(self):
        def keep(*shared):
            os.shared = shared

        def count(number):
            total, squares, queue = os.shared
            squares[number] = number**2
            with total.get_lock():
                total.value += number
            queue.put(number)

        context = multiprocessing.get_context("spawn")
        total, squares, queue = context.Value("i"), context.RawArray("i", 100), context.Queue()
        list(self.executor(None, context, keep, (total, squares, queue)).map(count, range(100)))
        self.assertEqual(list(squares), [number**2 for number in range(100)])
        self.assertEqual((total.value, sum(queue.get() for _ in range(100))), (4950, 4950))
        self.assertRaisesRegex(pickle.PicklingError, r"get_context\('spawn'\)", self.call, id,
                               multiprocessing.get_context("fork").Queue())
        self.assertRaisesRegex(pickle.PicklingError, "duplex=False", self.call, id, context.Pipe())

    def test_map_shows_its_progress(self):
        with contextlib.redirect_stderr(io.StringIO()) as bar:
            self.assertEqual(sum(self.pool.map(abs, range(10), chunksize=4, progress="adding")), 45)
            self.pool.shutdown()
        self.assertRegex(bar.getvalue(), r"adding: 100%.* 10/10 ")


if __name__ == "__main__":
    main()
