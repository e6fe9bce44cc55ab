"""The settings that chunked input cannot honour, and their refusal."""

from collections.abc import Callable, Mapping
from typing import Any

from logitshape.errors import ParameterError, listing
from logitshape.transforms.catalog import resolve_candidates


class NeedsAllRows(ParameterError, AttributeError):
    """Also an AttributeError, so that scikit-learn finds no ``partial_fit`` to call."""


def needs_all_rows(selector: Any) -> list[str]:
    """Name the selector's settings that one pass over chunks cannot honour."""
    wanted, backend = selector.candidates, selector.backend
    groups = wanted.values() if isinstance(wanted, Mapping) else [wanted]
    late = {t.name: None for group in groups for t in resolve_candidates(group) if not t.smooth}
    obstacles = {
        "adjust=True": selector.adjust,
        "outliers": selector.outliers is not None,
        "interactions": selector.interactions,
        "drop=True": selector.drop,
        "a backend other than 'newton'": backend != "newton",
        f"the candidates {listing(late)}": late,
    }
    return [name for name, applies in obstacles.items() if applies]


def refuse_unchunkable(selector: Any, caller: str) -> None:
    """Raise if any setting needs all rows at once."""
    try:
        obstacles = needs_all_rows(selector)
    except ParameterError:
        return  # A mistyped setting is the fit's to report, and must not break hasattr.
    if obstacles:
        raise NeedsAllRows(
            f"{caller} sees each chunk once, so it cannot honour {' or '.join(obstacles)}. "
            "Change that, or call fit on data in memory."
        )


class if_one_pass:
    """Like scikit-learn's ``available_if``, with an error that names the setting."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, selector: Any, owner: type | None = None) -> Any:
        if selector is not None:
            refuse_unchunkable(selector, self._method.__name__)
        return self._method.__get__(selector, owner)
