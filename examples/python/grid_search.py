"""usage: grid_search.py [SAMPLES]

Tunes a support vector machine on scikit-learn's digits. One line puts its fits on Phalanstery.
"""
import sys
import time
from typing import Any

import phalanstery as phl
from sklearn import datasets, model_selection, svm  # type: ignore[import]

GRID = {"C": [0.1, 1, 10, 100], "gamma": [1e-4, 3e-4, 1e-3, 3e-3]}


def search(samples: int | None = None) -> Any:
    images, digits = datasets.load_digits(return_X_y=True)
    return model_selection.GridSearchCV(svm.SVC(), GRID).fit(images[:samples], digits[:samples])


def main(samples: int | None = None) -> None:
    began = time.perf_counter()
    expected = search(samples)
    between = time.perf_counter()
    with phl.parallel_backend():
        found = search(samples)
    if list(found.cv_results_["mean_test_score"]) != list(expected.cv_results_["mean_test_score"]):
        sys.exit("the results differ")
    print(f"{found.best_params_} after {time.perf_counter() - between:.2f} s, the same as the "
          f"serial search found in {between - began:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
