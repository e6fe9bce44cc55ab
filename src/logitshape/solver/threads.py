"""Keeping BLAS to one thread while a narrow design is swept in blocks.

A sweep is thousands of small products, and each makes BLAS's threads wait for one another. That
gains nothing on an idle machine, and makes a fit ten times slower on a busy one.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

_FEW_VALUES = 20_000  # BLAS uses one thread for these anyway
_WIDE = 128  # coefficients from which a block is large enough to share

_LOCK = threading.Lock()


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def sweeping(rows: int, coefficients: int) -> AbstractContextManager[None]:
    """Limit BLAS for the length of a fit of this size, if that helps."""
    helps = rows * coefficients >= _FEW_VALUES and coefficients < _WIDE
    return one_blas_thread() if helps else nullcontext()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, unless something else has limited it.

    A limit can belong to the whole process, and yet only the thread that set it can lift it. So
    a fit lifts only a limit that it set itself, even if another fit is still running.
    """
    with ExitStack() as limit:
        with _LOCK:
            if pools := _threaded_pools():
                limit.enter_context(_controller().select(filepath=pools).limit(limits=1))
            if _threaded_pools():
                # Another thread is in control, and what was saved to restore could go stale.
                limit.close()
        yield


def _threaded_pools() -> list[str]:
    pools = _controller().lib_controllers
    return [pool.filepath for pool in pools if (pool.num_threads or 1) > 1]
