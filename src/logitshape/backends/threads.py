"""Keeping BLAS to one thread while a narrow design is swept in blocks.

A sweep is thousands of small products, and each makes BLAS's threads wait for one another. That
gains nothing on an idle machine, and makes a fit ten times slower on a busy one.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController()


@contextmanager
def sweeping(rows: int, coefficients: int) -> Iterator[None]:
    """Limit BLAS for the length of a fit of this size, if that helps."""
    global _running
    if rows * coefficients < _FEW_VALUES or coefficients >= _WIDE:
        yield
        return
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
