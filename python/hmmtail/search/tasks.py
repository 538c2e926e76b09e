"""Runs tasks on threads or on the user's executor, and gives their results in order."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from hmmtail.engine import stop_on
from hmmtail.errors import InputError

T = TypeVar("T")

_QUEUED = 64  # tasks on the user's executor at once; each holds a chunk of the database
_RETRIES = 2  # Dask's executor can fail a finished task, if its worker dies before the result is fetched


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
    limit, retries = (_QUEUED, _RETRIES) if executor else (2 * workers, 0)

    def oldest(pool: Executor) -> tuple[tuple[Any, ...], T]:
        task, future = queue.popleft()
        for _ in range(retries):
            if isinstance(future.exception(), InputError | None):
                break
            future = pool.submit(work, *task)
        return task, future.result()

    with contextlib.ExitStack() as stack:
        if executor is None:
            stop = threading.Event()
            executor = stack.enter_context(ThreadPoolExecutor(workers, initializer=stop_on, initargs=(stop,)))
            stack.callback(stop.set)
        stack.callback(lambda: [future.cancel() for _, future in queue])
        for task in tasks:
            queue.append((task, executor.submit(work, *task)))
            if len(queue) >= limit:
                yield oldest(executor)
        while queue:
            yield oldest(executor)
