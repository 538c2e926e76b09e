"""A progress bar on standard error, for long work on a terminal."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from hmmtail.errors import escaped

_DELAY = 1.0  # seconds; quicker work shows no bar, and never imports rich


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[float, float], None]]:
    """Gives a `progress=` callback of (done, total). A total of 0 is unknown. The bar is erased when the block ends."""
    due = time.monotonic() + _DELAY if sys.stderr.isatty() else float("inf")
    bar: Any = None

    def report(done: float, total: float) -> None:
        nonlocal bar
        if time.monotonic() < due:
            return
        if bar is None:
            bar = _new_bar(escaped(label))
            bar.start()
        bar.update(bar.task_ids[0], completed=done, total=total or None)

    try:
        yield report
    finally:
        if bar is not None:
            bar.stop()


def _new_bar(label: str) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(label, total=None)
    return bar
