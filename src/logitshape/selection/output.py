"""The transformed table: its column names and its values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from logitshape._arrays import Floats
from logitshape.data.schema import unique_name
from logitshape.data.table import Table
from logitshape.errors import InputError, RangeWarning, counted, warn
from logitshape.selection.shape import Shape


@dataclass(frozen=True)
class Output:
    """For each input column, its shape (None to pass through) and its output names."""

    shapes: tuple[Shape | None, ...]
    names: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, features: Sequence[str], shapes: Sequence[Shape | None]) -> "Output":
        """Name the outputs. No new name repeats another, or that of any input."""
        taken = set(features)
        names = tuple(
            tuple(
                unique_name(feature + suffix, taken) if suffix else feature
                for suffix in (shape.suffixes() if shape else [""])
            )
            for feature, shape in zip(features, shapes, strict=True)
        )
        return cls(tuple(shapes), names)

    @property
    def flat_names(self) -> list[str]:
        """All output names, in order."""
        return [name for group in self.names for name in group]

    def apply(self, table: Table, out_of_range: str) -> Any:
        """Transform a table into one of the same type."""
        columns: dict[str, int | Floats] = {}
        moved: dict[str, int] = {}
        for j, (shape, names) in enumerate(zip(self.shapes, self.names, strict=True)):
            if shape is None:
                columns[names[0]] = j
                continue
            values = table.numbers(j)
            if out_of_range == "error":
                _refuse_outside(table.names[j], values, shape)
            results, count = shape.apply(values, out_of_range)
            columns.update(zip(names, results, strict=True))
            if count and out_of_range == "extrapolate":
                moved[f"{table.names[j]!r} ({shape.form.name})"] = count
        if moved:
            where = ", ".join(f"{count:,} in {name}" for name, count in list(moved.items())[:10])
            warn(
                f"{counted(sum(moved.values()), 'value')} outside the training range took the "
                f"nearest training value, as the formula has no meaning there: {where}.",
                RangeWarning,
            )
        return table.assemble(columns)


def _refuse_outside(name: str, values: Floats, shape: Shape) -> None:
    outside = (values < shape.low) | (values > shape.high)
    if outside.any():
        raise InputError(
            f"Column {name!r} holds {values[outside.argmax()]:.12g}, outside its training range of "
            f"{shape.low:.12g} to {shape.high:.12g} ({counted(int(outside.sum()), 'such value')}). "
            "Correct the data, or set out_of_range to 'clip' or 'extrapolate'."
        )
