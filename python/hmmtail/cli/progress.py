"""A progress bar on standard error, for long work on a terminal."""

import contextlib
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from hmmtail.errors import escaped

_DELAY = 1.0  # seconds; quicker work shows no bar, and never imports rich


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[float, float], None]]:
    """Gives a `progress=` callback of (done, total). A total of 0 is unknown. The bar is erased when the block ends.

    Until the next call, it also names a model whose tail is being sampled.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    bar, log = _Bar(label), logging.getLogger("hmmtail.calibration")
    timer, level = threading.Timer(_DELAY, bar.show), log.level
    log.addHandler(bar)
    log.setLevel(logging.INFO)
    timer.start()
    try:
        yield lambda done, total: bar.update(description=escaped(label), completed=done, total=total or None)
    finally:
        log.removeHandler(bar)
        log.setLevel(level)
        timer.cancel()
        timer.join()
        bar.hide()


class _Bar(logging.Handler):
    def __init__(self, label: str) -> None:
        super().__init__()
        self._state: dict[str, Any] = {"description": escaped(label), "total": None}
        self._shown: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        self.update(description=escaped(record.getMessage()))

    def update(self, **state: Any) -> None:
        self._state |= state
        if self._shown:
            self._shown.update(self._shown.task_ids[0], **state)

    def show(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        shown = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        shown.add_task(**self._state)
        shown.start()
        self._shown = shown

    def hide(self) -> None:
        if self._shown:
            self._shown.stop()
