"""Hands out every search's tasks, to threads or the user's executor: a block of models against a slab of targets."""

import contextlib
import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from hmmtail import _core
from hmmtail.engine import work_for
from hmmtail.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
Plan = TypeVar("Plan")
Task = tuple[Any, ...]

_QUEUED = 64  # tasks on the user's executor at once; each holds a slab of the database
_RETRIES = 2  # Dask's executor can fail a finished task, if its worker dies before the result is fetched


def by_block(
    work: Callable[[Plan, Any], T],
    blocks: Iterable[tuple[Plan, Iterable[Any]]],
    executor: "Executor | None",
    threads: int,
) -> Generator[tuple[Plan, Iterator[T]], None, None]:
    """Each block's plan, with the work on each of its slabs. The caller must take all of that before the next block."""
    ends = deque[bool]()

    def tasks() -> Iterator[Task]:
        for plan, slabs in blocks:
            for slab, is_last in marking_last(slabs):
                ends.append(is_last)
                yield plan, slab

    def results(first: T) -> Iterator[T]:
        yield first
        while not ends.popleft():
            yield next(done)[1]

    with contextlib.closing(_in_order(work, tasks(), executor, threads)) as done:
        for (plan, _), first in done:
            yield plan, results(first)


def marking_last(items: Iterable[T]) -> Iterator[tuple[T, bool]]:
    """Each with whether it is the last."""
    end: Any = object()
    return ((item, later is end) for item, later in itertools.pairwise(itertools.chain(items, [end])))


def _in_order(
    work: Callable[..., T], tasks: Iterable[Task], executor: "Executor | None", threads: int
) -> Generator[tuple[Task, T], None, None]:
    """Each task's arguments with its result. Only so many are taken from `tasks` ahead of the one awaited."""
    if executor is not None:
        return _on_executor(work, tasks, executor)
    return ((task, work(*task)) for task in tasks) if threads == 1 else _on_threads(work, tasks, threads)


def _on_threads(work: Callable[..., T], tasks: Iterable[Task], threads: int) -> Generator[tuple[Task, T], None, None]:
    """A task holds one of the pool's cores, and so does the caller unless it waits. Engine calls take the free ones."""
    from concurrent.futures import ThreadPoolExecutor

    pool, stop = _core.Pool(threads), threading.Event()

    def run(*task: Any) -> T:
        pool.acquire()
        try:
            return work(*task)
        finally:
            pool.release()

    def result(_: Task, future: "Future[T]") -> T:
        if not future.done():
            pool.release()
            try:
                future.exception()
            finally:
                pool.seize()
        return future.result()

    with (
        ThreadPoolExecutor(threads, initializer=work_for, initargs=(pool, stop)) as executor,
        contextlib.ExitStack() as stack,
    ):
        pool.seize()
        stack.callback(pool.release)
        stack.callback(stop.set)
        yield from _queued(lambda task: executor.submit(run, *task), result, tasks, 2 * threads)


def _on_executor(
    work: Callable[..., T], tasks: Iterable[Task], executor: "Executor"
) -> Generator[tuple[Task, T], None, None]:
    def result(task: Task, future: "Future[T]") -> T:
        for _ in range(_RETRIES):
            if isinstance(future.exception(), InputError | None):
                break
            future = executor.submit(work, *task)
        return future.result()

    return _queued(lambda task: executor.submit(work, *task), result, tasks, _QUEUED)


def _queued(
    submit: Callable[[Task], "Future[T]"], result: Callable[[Task, "Future[T]"], T], tasks: Iterable[Task], limit: int
) -> Generator[tuple[Task, T], None, None]:
    queue: deque[tuple[Task, Future[T]]] = deque()
    try:
        for task in tasks:
            queue.append((task, submit(task)))
            if len(queue) > limit:
                yield queue[0][0], result(*queue.popleft())
        while queue:
            yield queue[0][0], result(*queue.popleft())
    finally:
        for _, future in queue:
            future.cancel()
