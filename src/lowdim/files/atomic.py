"""Files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse an impossible output before the work that would fill it."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise ValueError(
            f"The folder {target.parent} does not exist, so {target.name} cannot be written there."
        )


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block ends well, and is removed if not."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a pipe or a device cannot be replaced
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid4().hex[:12]}.part{target.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
