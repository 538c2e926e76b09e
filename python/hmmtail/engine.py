"""Chooses the instruction set and the threads for a call into the C++ engine."""

import contextlib
import math
import os
import threading
from functools import cache

from hmmtail import _core, limits
from hmmtail.errors import one_of, whole_number

# From the plain scalar reference to the widest vectors that this processor has.
INSTRUCTION_SETS = {name: isa for name, isa in _core.Isa.__members__.items() if _core.is_supported(isa)}

_CGROUP = "/sys/fs/cgroup"  # where a container sees its own
_QUOTAS = ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]  # in versions 2 and 1

_this_thread = threading.local()


def instruction_set() -> str:
    """The widest, unless HMMTAIL_ISA names another."""
    forced = os.environ.get("HMMTAIL_ISA", "").lower()
    return one_of("HMMTAIL_ISA on this processor", forced, INSTRUCTION_SETS) if forced else list(INSTRUCTION_SETS)[-1]


def thread_count(threads: int | None) -> int:
    """By default, the cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, limits.THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _quota(_CGROUP))


@cache
def _quota(cgroup: str) -> int:
    """The cores' worth of time that a container gets, as by `docker --cpus`. It still sees all of its host's cores."""
    for names in _QUOTAS:
        with contextlib.suppress(OSError, ValueError):  # "max" is no number, and no limit
            words = []
            for name in names:
                with open(f"{cgroup}/{name}") as file:
                    words += file.read().split()
            quota, period = map(int, words)
            if quota > 0:
                return math.ceil(quota / period)
    return limits.THREADS


def engine(threads: int | None) -> _core.Engine:
    _check_in()
    pool = getattr(_this_thread, "pool", None)
    return _core.Engine(INSTRUCTION_SETS[instruction_set()], thread_count(threads), _check_in, pool)


def work_for(pool: _core.Pool, stop: threading.Event) -> None:
    """Makes this thread's engine calls share the pool's cores, of which it must then hold one, and end once `stop` is
    set. Signals reach only the main thread."""
    _this_thread.pool, _this_thread.stop = pool, stop


def _check_in() -> None:
    if (stop := getattr(_this_thread, "stop", None)) and stop.is_set():
        raise InterruptedError
