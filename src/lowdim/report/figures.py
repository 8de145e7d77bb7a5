"""Plotly figures. Every name that comes from the data is escaped, since Plotly reads markup in text."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lowdim.core.arrays import dense, nonzero_or_one, to_host
from lowdim.data.rows import sample_positions
from lowdim.metrics import Curve
from lowdim.metrics.pairs import clouds

# Petroff's ten colours (2021), chosen to stay distinct under colour-vision deficiencies.
COLOURS = [
    "#3f90da",
    "#ffa90e",
    "#bd1f01",
    "#94a4a2",
    "#832db6",
    "#a96b59",
    "#e76300",
    "#b9ac70",
    "#717581",
    "#92dadd",
]
SYMBOLS = ["circle", "diamond", "square", "triangle-up", "cross", "x"]
DASHES = ["solid", "dash", "dot"]
MOST_CLASSES = len(COLOURS) * len(SYMBOLS)
NUMERIC_CLASSES = 20  # whole numbers with no more values than this are classes
SHEPARD_PAIRS = 1500
NAMED_COLUMNS = 12


def escaped(text: Any) -> str:
    return html.escape(str(text), quote=False)


def is_continuous(values: pd.Series) -> bool:
    if values.dtype.kind not in "iuf":
        return False
    return bool(values.nunique() > NUMERIC_CLASSES or (values.dropna() % 1 != 0).any())


def classes_of(values: pd.Series) -> tuple[list[str], np.ndarray]:
    """Class names in their natural order, and each row's class. Past the limit, the rarest are pooled."""
    names = (
        values.astype(object)
        .where(values.notna(), "(missing)")
        .map(lambda v: f"{v:g}" if isinstance(v, float) else str(v))
    )
    common = names.value_counts().index
    if len(common) > MOST_CLASSES:
        names = names.where(names.isin(common[: MOST_CLASSES - 1]), "(other)")
    order = sorted(names.unique(), key=lambda name: (not name.isdigit(), len(name) * name.isdigit(), name))
    return order, pd.Index(order).get_indexer(names)


def _figure(traces: list[Any], x: str, y: str, title: str | None = None) -> go.Figure:
    axis = {
        "gridcolor": "#eceff1",
        "zeroline": False,
        "automargin": True,
        "linecolor": "#b0b8c0",
        "showline": True,
    }
    layout = {
        "template": "none",
        "title": None if title is None else {"text": escaped(title)},
        "font": {"family": "system-ui, sans-serif", "color": "#1f2933"},
        "xaxis": axis | {"title": {"text": x}},
        "yaxis": axis | {"title": {"text": y}},
        "margin": {"l": 10, "r": 10, "b": 10, "t": 10 if title is None else 50},
        "legend": {"itemsizing": "constant"},
        "hovermode": "closest",
    }
    return go.Figure(traces, layout)


def embedding(Y: Any, color: Any = None, names: Any = None, title: str | None = None) -> go.Figure:
    """The first two coordinates, coloured by classes or numbers, with row names on hover.

    A single coordinate is spread out vertically at random.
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
    marker = {"size": float(np.clip(200 / np.sqrt(len(Y)), 3.5, 8)), "opacity": 0.8, "color": COLOURS[0]}

    def points(rows: Any, look: dict[str, Any], **more: Any) -> go.Scatter:
        return go.Scatter(
            x=x[rows],
            y=y[rows],
            mode="markers",
            text=hover[rows],
            hoverinfo="text",
            marker=marker | look,
            **more,
        )

    values = None if color is None else pd.Series(np.asarray(to_host(color)))
    if values is None:
        traces = [points(slice(None), {})]
    elif is_continuous(values):
        traces = [
            points(slice(None), {"color": values.to_numpy(), "colorscale": "Viridis", "showscale": True})
        ]
    else:
        classes, codes = classes_of(values)
        traces = [
            points(
                codes == i,
                {"color": COLOURS[i % len(COLOURS)], "symbol": SYMBOLS[i // len(COLOURS)]},
                name=escaped(name),
            )
            for i, name in enumerate(classes)
        ]
    figure = _figure(traces, axes[0], "" if flat else axes[1], title)
    return figure.update_yaxes(visible=False) if flat else figure.update_yaxes(scaleanchor="x")


def _attribute(model: Any, *names: str) -> np.ndarray:
    """The first of these that the model has."""
    for name in names:
        if hasattr(model, name):
            return np.asarray(getattr(model, name), float)
    raise ValueError(f"This figure needs a fitted model with {names[-1]}, such as PCA.")


def scree(model: Any) -> go.Figure:
    """The share of the variance in each component of a fitted linear model, and their running total."""
    shares = _attribute(model, "explained_variance_ratio_")
    steps = np.arange(1, len(shares) + 1)
    traces = [
        go.Bar(x=steps, y=shares, name="Each", marker={"color": COLOURS[0]}),
        go.Scatter(
            x=steps,
            y=np.cumsum(shares),
            name="Running total",
            mode="lines+markers",
            line={"color": COLOURS[2]},
        ),
    ]
    figure = _figure(traces, "Component", "Share of the variance").update_yaxes(
        tickformat=".0%", range=[0, 1.03]
    )
    return figure.update_xaxes(dtick=1 if len(shares) <= 12 else 5).update_layout(
        legend={"orientation": "h", "y": 1.0, "yanchor": "bottom"}
    )


def _strongest(model: Any, names: Any) -> tuple[list[str], np.ndarray]:
    """The names and first two loadings of the columns that load most."""
    values = _attribute(model, "loadings_", "components_")[:2]
    names = getattr(model, "feature_names_in_", None) if names is None else names
    chosen = np.argsort(-(values**2).sum(axis=0), kind="stable")[:NAMED_COLUMNS]
    return [f"column {i}" if names is None else str(names[i]) for i in chosen], values[:, chosen]


def _short(name: str) -> str:
    return escaped(name if len(name) <= 24 else name[:23] + "…")


def loadings(model: Any, names: Any = None) -> go.Figure:
    """The columns that load most on the first two components of a fitted linear model."""
    names, values = _strongest(model, names)
    places, hover = np.arange(len(names)), [escaped(name) for name in names]
    traces = [
        go.Bar(
            x=row,
            y=places,
            orientation="h",
            name=f"Component {i + 1}",
            hovertext=hover,
            hoverinfo="text+x",
            marker={"color": COLOURS[i]},
        )
        for i, row in enumerate(values)
    ]
    figure = _figure(traces, "Loading", "").update_layout(
        legend={"orientation": "h", "y": 1.0, "yanchor": "bottom"}
    )
    return figure.update_yaxes(
        tickvals=places, ticktext=[_short(name) for name in names], autorange="reversed", showgrid=False
    )


def biplot(model: Any, X: Any, color: Any = None, names: Any = None) -> go.Figure:
    """The rows' first two scores, with an arrow for each column that loads most. `names` are the columns'."""
    scores = np.asarray(to_host(model.transform(X)), float)[:, :2]
    if scores.shape[1] < 2:
        raise ValueError("A biplot needs two components.")
    names, values = _strongest(model, names)
    tips = (
        values.T
        * np.quantile(np.linalg.norm(scores, axis=1), 0.97)
        / nonzero_or_one(np.linalg.norm(values, axis=0).max())
    )
    figure = embedding(pd.DataFrame(scores, columns=["Component 1", "Component 2"]), color)
    if color is None:
        figure.update_traces(marker={"color": "#b8c4cc", "opacity": 0.6})
    named: list[np.ndarray] = []
    for name, tip in zip(names, tips, strict=True):
        figure.add_annotation(
            x=tip[0],
            y=tip[1],
            ax=0,
            ay=0,
            axref="x",
            ayref="y",
            arrowhead=2,
            arrowcolor=COLOURS[2],
            hovertext=escaped(name),
        )
        # A name is left off where it would be printed over another.
        if all((np.abs(tip - other) > np.abs(tips).max() * np.array([0.7, 0.13])).any() for other in named):
            named.append(tip)
            figure.add_annotation(
                x=tip[0],
                y=tip[1],
                text=_short(name),
                showarrow=False,
                yshift=10 if tip[1] >= 0 else -10,
                bgcolor="rgba(255,255,255,0.7)",
            )
    return figure


def shepard(X: Any, Y: Any, metric: str = "euclidean") -> go.Figure:
    """Distances in the embedding against those in the data, for a sample of pairs."""
    given, embedded = clouds(X, Y, metric)
    rng = np.random.default_rng(0)
    rows = sample_positions(len(given), 100, rng)
    others = (rows[:, None] + rng.integers(1, len(given), (len(rows), SHEPARD_PAIRS // len(rows)))) % len(
        given
    )
    x, y = (
        np.take_along_axis(c.distances(rows), others, 1).ravel() * c.anchors.length for c in (given, embedded)
    )
    trace = go.Scatter(
        x=x.astype(np.float32),
        y=y.astype(np.float32),
        mode="markers",
        marker={"size": 3.5, "opacity": 0.45, "color": COLOURS[0]},
    )
    return (
        _figure([trace], "Distance in the data", "Distance in the embedding")
        .update_xaxes(rangemode="tozero")
        .update_yaxes(rangemode="tozero")
    )


def rnx_curves(curves: Mapping[str, Curve] | Curve) -> go.Figure:
    """Curves from `metrics.rnx_curve`, by name."""
    curves = {"R_NX": curves} if isinstance(curves, Curve) else curves
    traces = [
        go.Scatter(
            x=c.sizes,
            y=c.values,
            mode="lines",
            name=escaped(name),
            line={"color": COLOURS[i % len(COLOURS)], "dash": DASHES[i % len(DASHES)]},
        )
        for i, (name, c) in enumerate(curves.items())
    ]
    figure = _figure(traces, "Size of the neighbourhood", "Neighbours kept, beyond chance").update_yaxes(
        range=[0, 1.02]
    )
    return figure.update_xaxes(type="log", dtick=1).update_layout(
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"}, showlegend=True
    )
