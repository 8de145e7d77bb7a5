"""The comparison as one HTML file that works offline."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from lowdim.core.arrays import dense
from lowdim.report import dimension_display
from lowdim.report.drawing.colours import CLASS_COLOURS, SYMBOLS, classes_of, is_continuous
from lowdim.report.drawing.render import render
from lowdim.report.figures.curves import rnx_chart, shepard_chart
from lowdim.report.figures.loadings import loadings_chart
from lowdim.report.figures.maps import biplot_chart, map_chart
from lowdim.report.figures.scree import scree_chart
from lowdim.report.findings import Outcome
from lowdim.report.measures import MEASURES, cells
from lowdim.report.recipes import preamble, recipe
from lowdim.report.templating import templates

COLOUR_COLUMNS = 64  # with more, those that load most on the first components are offered
SCREE_COMPONENTS = 30


def _shared(result: Outcome) -> dict[str, Any]:
    return {
        "result": result,
        "study": result._study,
        "measures": [MEASURES[key] for key in MEASURES if key in result.table],
        "cells": cells(result.table),
    }


def summary(result: Outcome) -> str:
    return templates.get_template("notebook.html").render(_shared(result))


def _colouring(name: str, values: pd.Series, numeric: bool) -> dict[str, Any]:
    if numeric:
        return {
            "name": name,
            "values": [None if np.isnan(value) else float(f"{value:.7g}") for value in values],
        }
    classes, codes = classes_of(values)
    return {"name": name, "classes": classes, "values": codes.tolist()}


def _colourings(result: Outcome) -> list[dict[str, Any]]:
    study, found = result._study, []
    if (labels := study.labels) is not None:
        found.append(_colouring(str(labels.name), labels.iloc[study.shown], is_continuous(labels)))
    found.append({"name": "Each row's trustworthiness", "own": True})
    sides = np.where(study.held[study.shown], "held out", "fitted")
    found.append(_colouring("Held out or fitted", pd.Series(sides), False))
    strength = (result._pca.loadings_[:10].astype(float) ** 2).sum(axis=0)
    for index in np.sort(np.argsort(-strength, kind="stable")[:COLOUR_COLUMNS]):
        values = dense(study.shown_values[:, [index]])[:, 0]
        found.append(_colouring(study.columns[index], pd.Series(values), True))
    return found


def _plain(figure: Any) -> Any:
    return json.loads(figure.to_json())


def page(result: Outcome) -> str:
    study, pca = result._study, result._pca
    drawn, shown = [trial for trial in result._trials if trial.Y is not None], study.X[study.shown]
    scree = render(scree_chart(pca, further=False, noise=False))  # the noise has a figure of its own
    scree.update_xaxes(range=[0.4, min(SCREE_COMPONENTS, pca.n_components_) + 0.6])
    singles = {"scree": scree, "loadings": render(loadings_chart(pca, names=study.columns))}
    singles["curves"] = render(rnx_chart({trial.name: trial.curve for trial in drawn if trial.curve}))
    singles["edge"] = dimension_display.axes_figure(result.dimension)
    if not result.dimension.scales.empty:
        singles["scales"] = dimension_display.scales_figure(result.dimension)
    if pca.n_components_ > 1:
        biplot = biplot_chart(pca, pca.transform(shown), names=study.columns)
        singles["biplot"] = render(biplot).update_traces(text=None, hoverinfo="skip")
    data = {
        "names": list(map(str, study.names[study.shown])),
        "colourings": _colourings(result),
        "palette": CLASS_COLOURS,
        "symbols": SYMBOLS,
        "embeddings": [_plain(render(map_chart(None, trial.Y)).update_traces(text=None)) for trial in drawn],
        "trust": [np.round(trial.trust, 3).tolist() for trial in drawn if trial.trust is not None],
        "shepards": [_plain(render(shepard_chart(study.geometry, trial.Y))) for trial in drawn],
        "singles": {name: _plain(figure) for name, figure in singles.items()},
    }
    return templates.get_template("page.html").render(
        _shared(result),
        title=result._origin.title,
        drawn=[(trial, *recipe(trial, result._origin, study)) for trial in drawn],
        preamble=preamble(result._origin, study),
        lines=dimension_display.lines(result.dimension),
        data=data,
        plotly=get_plotlyjs(),
        version=version("lowdim"),
    )
