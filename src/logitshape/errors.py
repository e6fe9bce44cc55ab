"""The errors and warnings that logitshape raises, and helpers that word them."""

import inspect
import warnings
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from numbers import Integral, Real
from traceback import walk_stack
from typing import Any

_LIBRARIES = ("logitshape.", "sklearn.", "joblib.")


class LogitshapeError(Exception):
    """Base class of every error in this package."""


class InputError(LogitshapeError, ValueError):
    """The data cannot be used as given."""


class CellTypeError(InputError, TypeError):
    """A column of numbers holds another object, for which scikit-learn expects a TypeError."""


class ParameterError(LogitshapeError, ValueError):
    """A setting is unknown, out of range, or cannot be honoured for this input."""


class ExportError(LogitshapeError, ValueError):
    """An object cannot be exported, or a stored document cannot be read."""


class LogitshapeWarning(UserWarning):
    """Base class of every warning in this package."""


class DataWarning(LogitshapeWarning):
    """Rows or columns were left out."""


class FitWarning(LogitshapeWarning):
    """A fit is separated, did not converge, or is less accurate than promised."""


class RangeWarning(LogitshapeWarning):
    """Values where a formula has no meaning took the nearest training value."""


def warn(message: str, category: type[LogitshapeWarning]) -> None:
    """Warn at the user's own line, however deep the call is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def called_from(modules: tuple[str, ...]) -> bool:
    """Say whether the call came through a module whose name starts with one of these."""
    frames = walk_stack(inspect.currentframe())
    return any(frame.f_globals.get("__name__", "").startswith(modules) for frame, _ in frames)


def listing(items: Iterable[object], limit: int = 10) -> str:
    """Quote items for a message, cutting a long list short."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def counted(count: float, noun: str) -> str:
    """Write a count with its noun: ``1 row``, ``1,200 rows``."""
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a setting that is not one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise ParameterError(f"{name} must be one of {listing(choices)}; got {value!r}.")


def check_fraction(name: str, value: object, *, closed: bool = False) -> float:
    """Refuse a setting outside (0, 1), or outside [0, 1] when `closed`."""
    if isinstance(value, Real) and (0 < float(value) < 1 or (closed and value in (0, 1))):
        return float(value)
    raise ParameterError(f"{name} must be a number between 0 and 1; got {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a setting that is not a whole number from `least` up."""
    if not isinstance(value, Integral) or int(value) < least:
        wanted = "positive whole number" if least == 1 else f"whole number of at least {least}"
        raise ParameterError(f"{name} must be a {wanted}; got {value!r}.")


def require_extra(extra: str, *modules: str) -> None:
    """Say what to install when an optional dependency is absent."""
    for module in modules:
        if find_spec(module) is None:
            raise ImportError(
                f"This feature needs {module}, which comes with the extra logitshape[{extra}]. "
                f'Run pip install ".[{extra}]" in a clone, or pip install {" ".join(modules)}.'
            )


def as_list(setting: Any) -> list[Any]:
    """Give the members of a setting that may be one value or several."""
    several = isinstance(setting, Iterable) and not isinstance(setting, str)
    return list(setting) if several else [setting]
