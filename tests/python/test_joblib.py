"""The backend for joblib."""
import multiprocessing
import os

import joblib
import numpy
from pools import Pools, main, phalanstery as phl


def inner_sum(count):
    return sum(joblib.Parallel(2)(joblib.delayed(abs)(-i) for i in range(count)))


class Joblib(Pools):
    def setUp(self):
        super().setUp()
        self.enterContext(phl.parallel_backend())

    def test_calls_run_in_workers_that_serve_the_next_loop_too(self):
        self.assertEqual(joblib.effective_n_jobs(None), 2)
        pids = set()
        for _ in range(3):
            results = joblib.Parallel()(joblib.delayed(lambda i: (i, os.getpid()))(i)
                                        for i in range(300))
            self.assertEqual([i for i, _ in results], list(range(300)))
            pids |= {pid for _, pid in results}
        self.assertTrue(len(pids) <= 2 and os.getpid() not in pids)
        self.assertEqual(joblib.Parallel()(map(joblib.delayed(inner_sum), [3, 4])), [3, 6])

    def test_an_exception_or_a_timeout_stops_the_other_calls(self):
        gate = self.gate()
        with self.assertRaises(ZeroDivisionError):
            joblib.Parallel()([joblib.delayed(divmod)(1, 0), joblib.delayed(gate)()])
        with self.assertRaises(multiprocessing.TimeoutError):
            joblib.Parallel(timeout=0.05)(joblib.delayed(gate)() for _ in range(2))
        self.assertEqual(joblib.Parallel()(map(joblib.delayed(abs), [-1, -2])), [1, 2])

    def test_calls_write_to_a_memmap_itself(self):
        output = numpy.memmap(self.folder / "output", int, "w+", shape=(3, 2))
        joblib.Parallel()(joblib.delayed(numpy.ndarray.fill)(output[i], i) for i in range(3))
        self.assertEqual(output[:, 1].tolist(), [0, 1, 2])

    def test_a_grid_search_finds_what_it_does_alone(self):
        from sklearn import datasets, model_selection, tree

        def scores():
            search = model_selection.GridSearchCV(tree.DecisionTreeClassifier(random_state=0),
                                                  {"max_depth": [1, 2, 4]}, cv=3)
            return search.fit(*datasets.load_iris(return_X_y=True)).cv_results_["mean_test_score"]

        before = self.ask("status")["jobs_finished"]
        shared = scores()
        self.assertGreater(self.ask("status")["jobs_finished"], before)
        with joblib.parallel_backend("sequential"):
            self.assertEqual(shared.tolist(), scores().tolist())


if __name__ == "__main__":
    main()
