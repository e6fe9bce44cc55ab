"""Fits that overlap in real threads give BLAS its threads back."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import permutations

import pytest
from threadpoolctl import ThreadpoolController

from logitshape.solver.threads import one_blas_thread

BLAS = ThreadpoolController().select(user_api="blas")
pytestmark = pytest.mark.skipif(not BLAS.lib_controllers, reason="this BLAS has no limit to set")


def threads():
    return {pool["num_threads"] for pool in BLAS.info()}


def in_a_thread_that_ends(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


@pytest.fixture(autouse=True)
def _three_threads():
    # A living thread that holds a limit keeps all others from setting one.
    limit = in_a_thread_that_ends(lambda: BLAS.limit(limits=3))
    yield
    in_a_thread_that_ends(limit.restore_original_limits)


def overlap(limits, order):
    """Enter each limit in a thread of its own, and leave them in this order."""
    with ExitStack() as running:
        workers = [running.enter_context(ThreadPoolExecutor(1)) for _ in limits]
        held = [ExitStack() for _ in limits]
        for worker, stack, limit in zip(workers, held, limits, strict=True):
            worker.submit(lambda stack=stack, limit=limit: stack.enter_context(limit())).result()
        during = workers[0].submit(threads).result()
        for i in order:
            workers[i].submit(held[i].close).result()
        return during, threads()


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_fits_may_end_in_any_order(order):
    assert overlap([one_blas_thread] * 3, order) == ({1}, {3})


@pytest.mark.parametrize("theirs", [1, 2])
def test_a_fit_may_outlast_the_limit_of_another_library(theirs):
    assert overlap([lambda: BLAS.limit(limits=theirs), one_blas_thread], [0, 1])[1] == {3}


def test_a_nested_fit_keeps_the_limit_and_an_error_lifts_it():
    def fit():
        with one_blas_thread():
            with one_blas_thread():
                pass
            raise ValueError(threads())

    with pytest.raises(ValueError, match=r"\{1\}"):
        fit()
    assert threads() == {3}
