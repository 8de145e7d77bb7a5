"""The picture of `lowdim reduce --plot`, from a uniform sample of rows as they stream past."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from lowdim.files.atomic import replacing
from lowdim.files.writing import Output
from lowdim.workflow.selection import Selection

POINTS = 20_000


class ScatterSample:
    def __init__(self, selection: Selection) -> None:
        self._selection, self._rng, self._seen = selection, np.random.default_rng(0), 0
        self._kept: list[pa.Table] = []
        self._keys = np.zeros(0)

    def add(self, output: Output) -> Output:
        """Keep the rows with the smallest random keys."""
        table = output.table.select(range(min(output.table.num_columns, len(self._selection.passed) + 2)))
        keys = np.r_[self._keys, self._rng.random(table.num_rows)]
        best = np.sort(np.argsort(keys)[:POINTS])
        self._kept, self._keys = [pa.concat_tables([*self._kept, table]).take(best)], keys[best]
        self._seen += table.num_rows
        return output

    def write(self, path: Path, title: str) -> None:
        from lowdim.report.figures import embedding

        frame, passed, label = self._kept[0].to_pandas(), self._selection.passed, self._selection.label
        texts = frame.iloc[:, : len(passed)]
        names = texts.iloc[:, int(np.argmax(texts.nunique()))] if passed else None
        colour = None if label is None else frame.iloc[:, passed.index(label)]
        if len(frame) < self._seen:
            title += f" ({len(frame):,} of {self._seen:,} rows)"
        figure = embedding(frame.iloc[:, len(passed) :], color=colour, names=names, title=title)
        with replacing(path) as scratch:
            figure.write_html(scratch, include_plotlyjs=True, config={"displaylogo": False})
