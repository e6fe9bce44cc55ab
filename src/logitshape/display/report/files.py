"""Writing a file so that it is never left half-written."""

import os
import shutil
import uuid
from pathlib import Path

from logitshape.errors import ParameterError


def destination(path: str | os.PathLike[str]) -> Path:
    """Check the destination before any time is spent on drawing."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(target.parent)!r}; create it first.")
    if target.exists() and not target.is_file():
        raise ParameterError(f"path must name a file, such as report.html; got {str(path)!r}.")
    return target


def replace_text(target: Path, text: str) -> None:
    """Write beside the target and then rename, so that it is either old or complete."""
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            # A page that was private stays so, from its first byte.
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
