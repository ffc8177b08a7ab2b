"""Keeping all cores busy."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def _use_one_thread() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """`map` over worker processes, in order."""
    if workers == 1:
        yield from map(work, items)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _use_one_thread) as pool:
        yield from pool.map(work, items)


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Produce the next item on another thread while the caller works on this one."""
    iterator = ([item] for item in items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, iterator, None)
        while (ready := coming.result()) is not None:
            coming = thread.submit(next, iterator, None)
            yield ready[0]
