"""Concurrent I/O whose threads never delay the module's exit, as ThreadPoolExecutor's would."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def start_each(work: Callable[[T], R], items: Iterable[T], workers: int = 8) -> list[Future[R]]:
    """Start `work` on every item. Cancelling a future drops its item if it has not begun."""
    jobs: deque[tuple[T, Future[R]]] = deque((item, Future()) for item in items)
    futures = [job[1] for job in jobs]

    def drain() -> None:
        while True:
            try:
                item, future = jobs.popleft()
            except IndexError:
                return
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work(item))
                except Exception as error:
                    future.set_exception(error)

    for _worker in range(min(workers, len(futures))):
        threading.Thread(target=copy_context().run, args=(drain,), daemon=True).start()
    return futures


def start(work: Callable[[], R]) -> Future[R]:
    """Start `work` in a thread of its own, and return its future."""
    return start_each(lambda call: call(), [work])[0]


def parallel_map(work: Callable[[T], R], items: Iterable[T], workers: int = 8) -> list[R]:
    """Call `work` on the items concurrently, and return the results in order. Raise the first item's error, if any."""
    return [future.result() for future in start_each(work, items, workers)]
