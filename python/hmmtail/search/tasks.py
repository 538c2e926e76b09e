"""Runs tasks on threads or on the user's executor, and gives their results in order."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from hmmtail.engine import stop_on

T = TypeVar("T")

_QUEUED = 64  # tasks on the user's executor at once; each holds a chunk of the database


def split_threads(threads: int) -> tuple[int, int]:
    """Tasks at once, and engine threads for each. Twice the cores, so that one task's Python overlaps another's C++."""
    return (1, 1) if threads == 1 else (2, threads) if threads < 8 else (4, threads // 2)


def in_order(
    work: Callable[..., T], tasks: Iterable[tuple[Any, ...]], executor: Executor | None, workers: int
) -> Generator[tuple[tuple[Any, ...], T], None, None]:
    """Each task's arguments with its result. Only so many are taken from `tasks` ahead of the one awaited."""
    if executor is None and workers == 1:
        yield from ((task, work(*task)) for task in tasks)
        return
    queue: deque[tuple[tuple[Any, ...], Future[T]]] = deque()
    limit = _QUEUED if executor else 2 * workers
    with contextlib.ExitStack() as stack:
        if executor is None:
            stop = threading.Event()
            executor = stack.enter_context(ThreadPoolExecutor(workers, initializer=stop_on, initargs=(stop,)))
            stack.callback(stop.set)
        stack.callback(lambda: [future.cancel() for _, future in queue])
        for task in tasks:
            queue.append((task, executor.submit(work, *task)))
            if len(queue) >= limit:
                task, future = queue.popleft()
                yield task, future.result()
        while queue:
            task, future = queue.popleft()
            yield task, future.result()
