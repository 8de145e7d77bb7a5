"""Plotly figures. Every name that comes from the data is escaped, since Plotly reads markup in text."""

import html
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lowdim.core.arrays import dense, nonzero_or_one, to_host
from lowdim.data.rows import sample_positions
from lowdim.metrics import Curve
from lowdim.metrics.pairs import Space, spaces

# Petroff's ten colours (2021), chosen to stay distinct under colour-vision deficiencies.
COLOURS = ["#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"]
COLOURS += ["#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"]
SYMBOLS = ["circle", "diamond", "square", "triangle-up", "cross", "x"]
DASHES = ["solid", "dash", "dot"]
MOST_CLASSES = len(COLOURS) * len(SYMBOLS)
NUMERIC_CLASSES = 20  # whole numbers with no more values than this are classes
SHEPARD_ROWS, SHEPARD_PAIRS = 100, 1500  # enough to show the shape, and light in a page
NAMED_COLUMNS = 12  # more names than this cannot be read
LABEL_SIZE = np.array([0.7, 0.13])  # the width and height of a name in a biplot, in lengths of arrow
LEGEND_ABOVE = {"orientation": "h", "y": 1.0, "yanchor": "bottom"}
AXIS = {"gridcolor": "#eceff1", "zeroline": False, "automargin": True, "linecolor": "#b0b8c0"}


def escaped(text: Any) -> str:
    return html.escape(str(text), quote=False)


def is_continuous(values: pd.Series) -> bool:
    if values.dtype.kind not in "iuf":
        return False
    return bool(values.nunique() > NUMERIC_CLASSES or (values.dropna() % 1 != 0).any())


def classes_of(values: pd.Series) -> tuple[list[str], np.ndarray]:
    """Class names in their natural order, and each row's class. Past the limit, the rarest are pooled."""
    filled = values.astype(object).where(values.notna(), "(missing)")
    names = filled.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
    common = names.value_counts().index
    if len(common) > MOST_CLASSES:
        names = names.where(names.isin(common[: MOST_CLASSES - 1]), "(other)")
    order = sorted(names.unique(), key=lambda name: (not name.isdigit(), len(name) * name.isdigit(), name))
    return order, pd.Index(order).get_indexer(names)


def framed(traces: list[Any], x: str, y: str, title: str | None = None) -> go.Figure:
    layout = {
        "template": "none",
        "title": None if title is None else {"text": escaped(title)},
        "font": {"family": "system-ui, sans-serif", "color": "#1f2933"},
        "xaxis": AXIS | {"showline": True, "title": {"text": x}},
        "yaxis": AXIS | {"showline": True, "title": {"text": y}},
        "margin": {"l": 10, "r": 10, "b": 10, "t": 10 if title is None else 50},
        "legend": {"itemsizing": "constant"},
        "hovermode": "closest",
    }
    return go.Figure(traces, layout)


def _groups(color: Any) -> Iterator[tuple[Any, str | None, dict[str, Any]]]:
    """The rows, name and marker of each group of points: one for each class, or else one for all."""
    if color is None:
        yield slice(None), None, {"color": COLOURS[0]}
    elif is_continuous(values := pd.Series(np.asarray(to_host(color)))):
        yield slice(None), None, {"color": values.to_numpy(), "colorscale": "Viridis", "showscale": True}
    else:
        classes, codes = classes_of(values)
        for code, name in enumerate(classes):
            symbol, colour = divmod(code, len(COLOURS))
            yield codes == code, escaped(name), {"color": COLOURS[colour], "symbol": SYMBOLS[symbol]}


def embedding(Y: Any, color: Any = None, names: Any = None, title: str | None = None) -> go.Figure:
    """Draw the first two coordinates of an embedding as a scatter plot.

    A single coordinate is spread out vertically at random.

    Parameters
    ----------
    Y : array-like of shape (n_rows, n_components)
        An embedding, from any method. The column names of a data frame label the axes.
    color : array-like of shape (n_rows,) or None, default=None
        A class or a number for each row. Whole numbers with at most 20 distinct values count as classes.
    names : array-like of shape (n_rows,) or None, default=None
        A name for each row, shown when the pointer is over it. None shows its position.
    title : str or None, default=None
        A title above the figure.

    Returns
    -------
    plotly.graph_objects.Figure
        The figure, with `show` and `write_html`.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import PCA, plot
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [5, 3, 0.5]
    >>> figure = plot.embedding(PCA(2).fit_transform(X), color=np.where(X[:, 0] > 0, "high", "low"))
    >>> [trace.name for trace in figure.data]
    ['high', 'low']
    """
    axes = [escaped(name) for name in getattr(Y, "columns", ["Dimension 1", "Dimension 2"])]
    Y = np.asarray(dense(to_host(Y)), float)
    for name, given in (("color", color), ("names", names)):
        if given is not None and (isinstance(given, str) or len(given) != len(Y)):
            raise ValueError(f"{name} needs one value for each of the {len(Y):,} rows.")
    Y = Y.reshape(len(Y), -1)
    flat = Y.shape[1] == 1
    x, y = Y[:, 0], np.random.default_rng(0).random(len(Y)) if flat else Y[:, 1]
    if np.abs(Y[:, :2]).max() < 1e3 * np.ptp(Y[:, :2]):
        x, y = x.astype(np.float32), y.astype(np.float32)  # half the size in a page
    hover = np.array([escaped(name) for name in (range(len(Y)) if names is None else names)], object)
    marker = {"size": float(np.clip(200 / np.sqrt(len(Y)), 3.5, 8)), "opacity": 0.8}
    points = partial(go.Scatter, mode="markers", hoverinfo="text")
    traces = [
        points(x=x[rows], y=y[rows], text=hover[rows], name=name, marker=marker | look)
        for rows, name, look in _groups(color)
    ]
    figure = framed(traces, axes[0], "" if flat else axes[1], title)
    return figure.update_yaxes(visible=False) if flat else figure.update_yaxes(scaleanchor="x")


def _attribute(model: Any, *names: str) -> np.ndarray:
    """The first of these that the model has."""
    for name in names:
        if hasattr(model, name):
            return np.asarray(getattr(model, name), float)
    raise ValueError(f"This figure needs a fitted model with {names[-1]}, such as PCA.")


def scree(model: Any) -> go.Figure:
    """Draw the share of the variance in each component, and their running total.

    Parameters
    ----------
    model : estimator
        A fitted linear model, such as `PCA`.

    Returns
    -------
    plotly.graph_objects.Figure
        The figure, with `show` and `write_html`.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import PCA, plot
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [5, 3, 0.5]
    >>> [trace.name for trace in plot.scree(PCA(2).fit(X)).data]
    ['Each', 'Running total']
    """
    shares = _attribute(model, "explained_variance_ratio_")
    steps = np.arange(1, len(shares) + 1)
    bars = go.Bar(x=steps, y=shares, name="Each", marker_color=COLOURS[0])
    line = go.Scatter(x=steps, y=shares.cumsum(), name="Running total", line_color=COLOURS[2])
    figure = framed([bars, line.update(mode="lines+markers")], "Component", "Share of the variance")
    figure.update_xaxes(dtick=1 if len(shares) <= 12 else 5)
    figure.update_yaxes(tickformat=".0%", range=[0, 1.03])
    return figure.update_layout(legend=LEGEND_ABOVE)


def _strongest(model: Any, names: Any) -> tuple[list[str], np.ndarray]:
    """The names and first two loadings of the columns that load most."""
    values = _attribute(model, "loadings_", "components_")[:2]
    names = getattr(model, "feature_names_in_", None) if names is None else names
    chosen = np.argsort(-(values**2).sum(axis=0), kind="stable")[:NAMED_COLUMNS]
    return [f"column {i}" if names is None else str(names[i]) for i in chosen], values[:, chosen]


def _short(name: str) -> str:
    return escaped(name if len(name) <= 24 else name[:23] + "…")


def loadings(model: Any, names: Any = None) -> go.Figure:
    """Draw the loadings of the twelve columns that weigh most in the first two components.

    Parameters
    ----------
    model : estimator
        A fitted linear model, such as `PCA`.
    names : list of str or None, default=None
        A name for each column. None takes those that the model was fitted with.

    Returns
    -------
    plotly.graph_objects.Figure
        The figure, with `show` and `write_html`.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import PCA, plot
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [5, 3, 0.5]
    >>> plot.loadings(PCA(2).fit(X), names=["length", "width", "height"]).layout.yaxis.ticktext[-1]
    'height'
    """
    names, values = _strongest(model, names)
    places, hover = np.arange(len(names)), [escaped(name) for name in names]
    bars = partial(go.Bar, y=places, orientation="h", hovertext=hover, hoverinfo="text+x")
    traces = [bars(x=row, name=f"Component {i + 1}", marker_color=COLOURS[i]) for i, row in enumerate(values)]
    figure = framed(traces, "Loading", "").update_layout(legend=LEGEND_ABOVE)
    labels = [_short(name) for name in names]
    return figure.update_yaxes(tickvals=places, ticktext=labels, autorange="reversed", showgrid=False)


def biplot(model: Any, X: Any, color: Any = None, names: Any = None) -> go.Figure:
    """Draw the rows' first two scores, with arrows for the twelve columns that weigh most in them.

    Parameters
    ----------
    model : estimator
        A fitted linear model with at least two components, such as `PCA`.
    X : array-like or sparse matrix of shape (n_rows, n_columns)
        The rows to draw.
    color : array-like of shape (n_rows,) or None, default=None
        A class or a number for each row. Whole numbers with at most 20 distinct values count as classes.
    names : list of str or None, default=None
        A name for each column. None takes those that the model was fitted with.

    Returns
    -------
    plotly.graph_objects.Figure
        The figure, with `show` and `write_html`.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import PCA, plot
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [5, 3, 0.5]
    >>> len(plot.biplot(PCA(2).fit(X), X).data[0].x)
    200
    """
    scores = np.asarray(to_host(model.transform(X)), float)[:, :2]
    if scores.shape[1] < 2:
        raise ValueError("A biplot needs two components.")
    names, values = _strongest(model, names)
    radius = np.quantile(np.linalg.norm(scores, axis=1), 0.97)  # the longest arrow reaches the outer rows
    tips = values.T * radius / nonzero_or_one(np.linalg.norm(values, axis=0).max())
    figure = embedding(pd.DataFrame(scores, columns=["Component 1", "Component 2"]), color)
    if color is None:
        figure.update_traces(marker={"color": "#b8c4cc", "opacity": 0.6})
    arrow = {"ax": 0, "ay": 0, "axref": "x", "ayref": "y", "arrowhead": 2, "arrowcolor": COLOURS[2]}
    label = {"showarrow": False, "bgcolor": "rgba(255,255,255,0.7)"}
    label_size = np.abs(tips).max() * LABEL_SIZE
    labelled: list[np.ndarray] = []
    for name, tip in zip(names, tips, strict=True):
        x, y = tip
        figure.add_annotation(x=x, y=y, hovertext=escaped(name), **arrow)
        clear_of_others = all((np.abs(tip - other) > label_size).any() for other in labelled)
        if clear_of_others:
            labelled.append(tip)
            figure.add_annotation(x=x, y=y, text=_short(name), yshift=10 if y >= 0 else -10, **label)
    return figure


def shepard(X: Any, Y: Any, metric: str = "euclidean") -> go.Figure:
    """Draw distances in the embedding against those in the data, for a sample of pairs of rows.

    The points lie along a rising line if the embedding keeps the distances.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
        The data.
    Y : array-like of shape (n_rows, n_components)
        An embedding of the rows, from any method.
    metric : str, default="euclidean"
        The distance in X; with "precomputed", X is the square matrix of distances. That in Y is Euclidean.
        One of "euclidean", "cosine", "manhattan", "correlation", "braycurtis" (no negative values),
        "jaccard" (on presence and absence), "hamming" and "precomputed".

    Returns
    -------
    plotly.graph_objects.Figure
        The figure, with `show` and `write_html`.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import PCA, plot
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [5, 3, 0.5]
    >>> len(plot.shepard(X, PCA(2).fit_transform(X)).data[0].x)
    1500
    """
    given, embedded = spaces(X, Y, metric)
    rng = np.random.default_rng(0)
    rows = sample_positions(len(given), SHEPARD_ROWS, rng)
    offsets = rng.integers(1, len(given), (len(rows), SHEPARD_PAIRS // len(rows)))
    partners = (rows[:, None] + offsets) % len(given)

    def distances(space: Space) -> np.ndarray:
        chosen = np.take_along_axis(space.distances(rows), partners, 1).ravel()
        return (chosen * space.anchors.length).astype(np.float32)

    marker = {"size": 3.5, "opacity": 0.45, "color": COLOURS[0]}
    trace = go.Scatter(x=distances(given), y=distances(embedded), mode="markers", marker=marker)
    figure = framed([trace], "Distance in the data", "Distance in the embedding")
    return figure.update_layout(xaxis_rangemode="tozero", yaxis_rangemode="tozero")


def rnx_curves(curves: Mapping[str, Curve] | Curve) -> go.Figure:
    """Draw the share of neighbours kept against the size of the neighbourhood.

    Parameters
    ----------
    curves : Curve or dict of str to Curve
        One result of `metrics.rnx_curve`, or several by name.

    Returns
    -------
    plotly.graph_objects.Figure
        The figure, with `show` and `write_html`.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import metrics, plot
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [5, 3, 0.5]
    >>> curves = {f"{k} columns": metrics.rnx_curve(X, X[:, :k]) for k in (2, 3)}
    >>> len(plot.rnx_curves(curves).data)
    2
    """
    curves = {"R_NX": curves} if isinstance(curves, Curve) else curves
    figure = framed([], "Size of the neighbourhood", "Neighbours kept, beyond chance")
    for i, (name, curve) in enumerate(curves.items()):
        line = {"color": COLOURS[i % len(COLOURS)], "dash": DASHES[i % len(DASHES)]}
        figure.add_scatter(x=curve.sizes, y=curve.values, mode="lines", name=escaped(name), line=line)
    figure.update_xaxes(type="log", dtick=1)
    figure.update_yaxes(range=[0, 1.02])
    return figure.update_layout(legend=LEGEND_ABOVE | {"y": 1.02}, showlegend=True)
