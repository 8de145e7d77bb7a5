"""How soon a page of 300,000 points is drawn in Chromium, beside a bare Plotly page of the same points."""

import atexit
import shutil

import numpy as np
import pandas as pd
import plotly.graph_objects as go

import lowdim
from benchmarks import data
from benchmarks.harness import Case

ROWS, COLUMNS, CLUSTERS = 300_000, 50, 12
MARK_READY = "document.getElementById('{plot_id}').dataset.ready = 'true'"
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def clusters():
    """Noisy enough that no column compresses, with a name and a class for each row."""
    rng = np.random.default_rng(0)
    classes = rng.integers(CLUSTERS, size=ROWS)
    hidden = 4 * rng.normal(size=(CLUSTERS, 8))[classes] + rng.normal(size=(ROWS, 8))
    X = hidden @ rng.normal(size=(8, COLUMNS)) + 0.3 * rng.normal(size=(ROWS, COLUMNS))
    frame = pd.DataFrame(X, [f"cell {row}" for row in range(ROWS)]).add_prefix("x")
    return np.asarray(lowdim.PCA(2).fit_transform(X)), frame, classes


def page_and_browser(side, given):
    from playwright.sync_api import sync_playwright

    points, frame, classes = given
    data.CACHE.mkdir(exist_ok=True)
    path = data.CACHE / f"{side}.html"
    if side == "lowdim":
        lowdim.explore(points, frame, classes).to_html(path)
    else:
        trace = go.Scattergl(x=points[:, 0], y=points[:, 1], mode="markers", marker_size=2)
        go.Figure(trace).write_html(path, post_script=MARK_READY)
    playwright = sync_playwright().start()
    atexit.register(playwright.stop)
    program = shutil.which("chromium")
    return path, playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


def drawn(given):
    """From a new tab to the first frame after the page says that it has drawn."""
    path, browser = given
    with browser.new_page(viewport={"width": 1280, "height": 900}) as tab:
        tab.goto(path.as_uri(), wait_until="commit")
        tab.wait_for_selector("[data-ready]", timeout=120_000)
        tab.evaluate(NEXT_FRAME)
    return {"page MB": path.stat().st_size / 1e6}


CASES = [
    Case("page-open", clusters, {"lowdim": drawn, "plotly": drawn}, lambda d, size: size, page_and_browser)
]
