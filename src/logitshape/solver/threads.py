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

# The limit belongs to the process, so the first fit sets it and the last one lifts it.
_LOCK = threading.Lock()
_LIMIT = ExitStack()
_running = 0


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def sweeping(rows: int, coefficients: int) -> AbstractContextManager[None]:
    """Limit BLAS for the length of a fit of this size, if that helps."""
    helps = rows * coefficients >= _FEW_VALUES and coefficients < _WIDE
    return one_blas_thread() if helps else nullcontext()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread."""
    global _running
    with _LOCK:
        if not _running:
            _LIMIT.enter_context(_controller().limit(limits=1, user_api="blas"))
        _running += 1
    try:
        yield
    finally:
        with _LOCK:
            _running -= 1
            if not _running:
                _LIMIT.close()
