"""The cells of a text file. chardet finds the encoding, and CleverCSV the dialect."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import pyarrow as pa
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from lowdim.files.tables.options import MAX_CELL, MAX_LINE, ReadOptions

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932"]
ENCODINGS += [f"cp{page}" for page in range(1250, 1258)]
ENCODING_BYTES = 4_000_000  # looked at to find the encoding
DIALECT_LINES, DIALECT_CHARACTERS = 60, 30_000  # looked at to find the separator
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}
ALIGNED = re.compile(r"\d\.? {2,}-?[\d.]+ {2,}[-\d].*")  # a line of numbers lined up with runs of spaces
DOS_END = "\x1a"
ARROW_BLOCK = 2**22  # bytes


class TextGrid:
    def __init__(self, path: Path, source: str, options: ReadOptions, notes: list[str]) -> None:
        self.path, self.source = path, source
        self.encoding = options.encoding or self._encoding(notes)
        try:
            self.encoding = io.TextIOWrapper(io.BytesIO(), self.encoding).encoding
        except LookupError:
            raise ValueError(
                f'--encoding does not know "{self.encoding}". Try utf-8, utf-16 or cp1252.'
            ) from None
        with self._lines() as lines:
            head = [line.rstrip("\r\n") for line in islice(lines, DIALECT_LINES)]
        sample = "\n".join(line[: DIALECT_CHARACTERS // 10] for line in head)[:DIALECT_CHARACTERS]
        separator = SEPARATORS.get(options.sep or "", options.sep)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError(f'--sep must be one character, "tab" or "space", not "{separator}".')
        dialect = Detector().detect(sample, delimiters=[separator] if separator else list(",;\t| "))
        if dialect is None and separator is None:
            raise ValueError(f"{source}: the separator between columns is unclear. Name it with --sep.")
        self.separator = separator or (dialect and dialect.delimiter) or ","
        if separator is None and self.separator == "\t" and 2 * len(ALIGNED.findall(sample)) > len(head):
            self.separator = " "
        self.escaped = dialect is not None and dialect.escapechar == "\\"
        self.plain = not self.escaped and self.separator != " " and f'{self.separator} "' not in sample

    def _encoding(self, notes: list[str]) -> str:
        with self._bytes() as stream:
            head = stream.read(ENCODING_BYTES).removesuffix(DOS_END.encode())
        found = chardet.detect(head, max_bytes=ENCODING_BYTES, include_encodings=ENCODINGS)["encoding"]
        if found is None:
            raise ValueError(
                f"{self.source} is not a text table. If it is text, name its encoding with --encoding."
            )
        if found == "ascii":
            return "utf-8"  # which the rest of a long file may need
        if not found.lower().startswith("utf"):
            notes.append(
                f"Read as {found}. If accents look wrong, give --encoding (Western Europe has cp1252)."
            )
        return found

    @contextmanager
    def _bytes(self) -> Iterator[Any]:
        with pa.input_stream(self.path, "gzip" if self.path.suffix.lower() == ".gz" else "detect") as stream:
            try:
                yield stream
            except OSError as error:
                raise ValueError(f"{self.source} is damaged or cut short ({error}).") from error

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        def lines(text: Any) -> Iterator[str]:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise ValueError(
                        f"{self.source} has a line longer than the limit of {MAX_LINE:,} characters."
                    )
                yield line.replace("\0", "").removeprefix("\ufeff").removesuffix(DOS_END)

        try:
            with self._bytes() as stream, io.TextIOWrapper(stream, self.encoding, newline="") as text:
                yield lines(text)
        except UnicodeDecodeError as error:
            near = error.object[max(0, error.start - 20) : error.end + 10].decode(self.encoding, "replace")
            raise ValueError(
                f"{self.source} is not all {self.encoding} text: see {near!r}. "
                "Name its encoding with --encoding; cp1252 is the usual one on Windows."
            ) from error
        except UnicodeError as error:
            raise ValueError(
                f"{self.source} is not {self.encoding} text ({error}). Check --encoding."
            ) from error

    def rows(self) -> Iterator[list[str]]:
        """Every row, blank ones included."""
        csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
        with self._lines() as lines:
            if self.separator == " ":
                lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
            if self.escaped:  # only before a quotation mark; elsewhere a backslash is itself
                lines = (line.replace('\\"', '""') for line in lines)
            ended: list[bool] = []

            def watched() -> Iterator[str]:
                yield from lines
                ended.append(True)

            reader = csv.reader(watched(), delimiter=self.separator, skipinitialspace=True)
            place = 0
            try:
                for place, row in enumerate(reader, 1):
                    if ended:
                        raise ValueError(
                            f"{self.source}, row {place}: a quotation mark is opened and never closed."
                        )
                    yield row
            except csv.Error as error:
                raise ValueError(
                    f"{self.source}, row {place + 1}: a cell is longer than the limit of "
                    f"{MAX_CELL:,} characters, or a quotation mark is never closed."
                ) from error

    def batches(self, skip: int, width: int, row_bytes: int) -> Iterator[list[pa.Array]]:
        """The rows after the first `skip`, by Arrow's much faster parser. A ragged row is ArrowInvalid."""
        names = [str(index) for index in range(width)]
        utf8 = codecs.lookup(self.encoding).name.startswith("utf-8")
        reading = arrow_csv.ReadOptions(
            use_threads=False,
            block_size=max(ARROW_BLOCK, 64 * row_bytes),
            skip_rows_after_names=skip,
            column_names=names,
            encoding="utf8" if utf8 else self.encoding,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
        )
        converting = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        with self._bytes() as stream, arrow_csv.open_csv(stream, reading, parsing, converting) as reader:
            yield from (batch.columns for batch in reader)
