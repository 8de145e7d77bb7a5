"""The lines of a text file that a program wrote: UTF-8 unless told otherwise, and perhaps compressed."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from lowdim.files.tables.options import MAX_LINE, ReadOptions

HEAD_BYTES = 2**18  # room for long comments above a format's marks, or for several long vectors


@dataclass
class Lines:
    path: Path
    source: str
    options: ReadOptions

    def _stream(self) -> pa.NativeFile:
        return pa.input_stream(self.path, "gzip" if self.path.suffix.lower() == ".gz" else "detect")

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank, in which to look for marks. Every format's marks are ASCII."""
        with self._stream() as stream:
            try:
                start = stream.read(HEAD_BYTES)
            except OSError as error:
                raise ValueError(f"{self.source} is damaged or cut short ({error}).") from error
        lines = start.decode("utf-8-sig", "replace").split("\n")
        whole = lines[:-1] if len(start) == HEAD_BYTES else lines
        return [line.rstrip("\r") for line in whole if line.strip()]

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, after its number."""
        encoding = self.options.encoding or "utf-8-sig"
        try:
            with self._stream() as stream, io.TextIOWrapper(stream, encoding, newline="\n") as text:
                for place, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                    if len(line) == MAX_LINE:
                        raise ValueError(
                            f"{self.source} has a line longer than the limit of {MAX_LINE:,} characters."
                        )
                    if line.strip():
                        yield place, line.rstrip("\r\n")
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"{self.source} is not {encoding} text ({error}). Name its encoding with --encoding."
            ) from error
        except OSError as error:
            raise ValueError(f"{self.source} is damaged or cut short ({error}).") from error
