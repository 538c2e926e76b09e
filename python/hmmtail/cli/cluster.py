"""The --scheduler option: a Dask cluster as an executor."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor

from hmmtail.errors import InputError

_PATIENCE = 10  # seconds, for a scheduler to answer or to come back


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """A cluster that cannot be reached, or that stops, is an InputError."""
    if address is None:
        yield None
        return
    from distributed import Client, KilledWorker
    from distributed.comm.core import CommClosedError

    # Dask logs a traceback for each call that a lost connection interrupts, and then raises.
    for name in ("distributed", "distributed.client", "tornado.application", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: cannot reach {address}: {error}") from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise InputError(f"--scheduler: the workers of {address} keep dying; they may be short of memory") from None
        except Exception as error:  # a closed client's has no class of its own in Dask 2024.1
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise InputError(f"--scheduler: {address} stopped before the work was done") from None
