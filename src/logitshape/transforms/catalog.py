"""Transforms and presets by name."""

from logitshape.errors import ParameterError, as_list, listing
from logitshape.transforms.classic import ASINH, CLASSIC, GUARDED_CLASSIC, IDENTITY, LOG1P
from logitshape.transforms.extended import (
    CAPPED,
    CAPPED_SPLINES,
    EXTENDED,
    SATURATING,
    SOFT_LOG,
    WITH_ZERO,
)
from logitshape.transforms.polynomial import CUBIC, FP1, FP2, QUADRATIC
from logitshape.transforms.spline import SPLINES
from logitshape.transforms.transform import Transform

PRESETS: dict[str, tuple[Transform, ...]] = {
    "classic": GUARDED_CLASSIC,
    "extended": EXTENDED,
    "fp1": (IDENTITY, *FP1),
    "fp2": (IDENTITY, *FP1, *FP2),
}

TRANSFORMS: dict[str, Transform] = {
    transform.name: transform
    for group in (
        (*CLASSIC, LOG1P, ASINH, QUADRATIC, CUBIC, *SPLINES),
        (SOFT_LOG, SATURATING, CAPPED, *CAPPED_SPLINES, *WITH_ZERO.values()),
        (*FP1, *FP2),
    )
    for transform in group
}


def resolve_candidates(wanted: object) -> tuple[Transform, ...]:
    """Turn a preset, a name, a `Transform` or a list of them into transforms, identity first."""
    found: dict[str, Transform] = {IDENTITY.name: IDENTITY}
    for entry in as_list(wanted):
        for transform in _look_up(entry):
            known = found.setdefault(transform.name, transform)
            if known.floored and not transform.floored and entry == transform.name:
                found[transform.name] = transform
            if known is not transform and not (known.smooth and transform.smooth):
                raise ParameterError(f"Two candidates are called {transform.name!r}; rename one.")
    # Of two names for one model, the model's own wins the tie, in any order of the list.
    names = list(found)
    for name, transform in found.items():
        if (model := transform.form.model) in names[names.index(name) :]:
            names.remove(model)
            names.insert(names.index(name), model)
    return tuple(found[name] for name in names)


def _look_up(entry: object) -> tuple[Transform, ...]:
    if isinstance(entry, Transform):
        return (entry,)
    if isinstance(entry, str) and entry in PRESETS:
        return PRESETS[entry]
    if isinstance(entry, str) and entry in TRANSFORMS:
        return (TRANSFORMS[entry],)
    names = [name for name in TRANSFORMS if not name.startswith("fp(")]
    raise ParameterError(
        f"Unknown candidate {entry!r}. Use a preset ({listing(PRESETS)}), a name "
        f"({listing(names, 40)}, or one like 'fp(-2)' or 'fp(0,3)'), or wrap a function as "
        "Transform(name, function)."
    )
