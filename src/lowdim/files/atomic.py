"""Files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unicodedata import normalize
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


def same_file(first: Path, second: Path) -> bool:
    """Whether two names lead to one file, or will once it is written: by a link, or by letter case."""
    first, second = first.resolve(), second.resolve()
    if first == second:
        return True
    if first.exists() or second.exists():
        return first.exists() and second.exists() and first.samefile(second)
    if _folded(first.name) != _folded(second.name) or not same_file(first.parent, second.parent):
        return False
    with TemporaryDirectory(dir=first.parent) as trial:  # only the disk knows which names it tells apart
        Path(trial, first.name).touch()
        return Path(trial, second.name).exists()


def _folded(name: str) -> str:
    return normalize("NFD", name).casefold()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block ends well, and is removed if not."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        with _errors_naming(path, Path(path)):
            yield Path(path)  # a pipe or a device cannot be replaced
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid4().hex[:12]}.part{target.suffix}")
    with _errors_naming(path, scratch):
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def _errors_naming(path: str | os.PathLike[str], scratch: Path) -> Iterator[None]:
    """The system's errors name no file, or the scratch file. The user knows only `path`."""
    try:
        yield
    except OSError as error:
        named = [str(name) for name in (error.filename, error.filename2) if name is not None]
        of_another_file = named and str(scratch) not in named
        if not error.errno or of_another_file:
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from error
