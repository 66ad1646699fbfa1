"""The iterator that map() returns."""
import time
from collections.abc import Iterator
from typing import Any

from . import _core
from ._future import Future
from ._session import Session


def in_order(session: Session, futures: list[Future[Any]], deadline: float | None) -> Iterator[Any]:
    """Keeps no result that it has yielded. If it is left early, it cancels the rest."""
    futures.reverse()
    try:
        while futures:
            if not futures[-1]._collect(0):
                futures[-1].result(None if deadline is None else deadline - time.monotonic())
            yield futures.pop()._result
    finally:
        session.cancel(reversed(futures), _core.CANCEL_UNSTARTED)


def from_chunks(chunks: Iterator[list[Any]]) -> Iterator[Any]:
    for chunk in chunks:
        chunk.reverse()
        while chunk:
            yield chunk.pop()


def show_progress(bar: Any, futures: list[Future[Any]], sizes: list[int]) -> None:
    """Counts the tasks on a tqdm bar as they end, in whatever order."""
    left = dict(zip(map(id, futures), sizes))

    def count(future: Any) -> None:
        size = left.pop(id(future))
        if not future.cancelled():
            bar.update(size)
        if not left:
            bar.close()

    for future in futures:
        future.add_done_callback(count)
    if not futures:
        bar.close()
