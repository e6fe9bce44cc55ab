"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(shown: bool, total: int, unit: str = "column") -> Iterator[Callable[[int], object]]:
    """Give a function that advances a bar, or does nothing if none is to be `shown`."""
    if not shown:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, desc="Choosing forms") as bar:
        yield bar.update
