"""The page in a real browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from samples import curved

import lowdim

NASTY = ["</script><b>bold", "{{7*7}}", "<img src=x onerror=alert(1)>"]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        assert not os.environ.get("CI"), "CI must install chromium"
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    X, y = curved(200)
    frame = pd.DataFrame(
        X, columns=[*NASTY, "d", "e"], index=[f"{NASTY[0]} {NASTY[1]} {i}" for i in range(200)]
    )
    path = tmp_path_factory.mktemp("page") / "report.html"
    lowdim.compare(
        frame, pd.Series(np.array(NASTY)[y], name=NASTY[2]), {"PCA": "pca", NASTY[0]: "isomap", "LDA": "lda"}
    ).to_html(path)
    return path


@pytest.fixture
def opened(browser):
    """Opens a file; at the end, nothing may have gone wrong or reached for the network."""
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 1100}), []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("request", lambda request: request.url.endswith(".html") or trouble.append(request.url))

    def open_file(path, ready="body[data-ready]"):
        page.goto(path.as_uri())
        page.wait_for_selector(ready)
        return page

    yield open_file
    page.close()
    assert trouble == []


def test_points_are_drawn_sorted_and_recoloured(opened, report):
    page = opened(report)
    assert page.locator(".embedding .point").count() == 600
    assert all(
        page.locator(f"#{name} .trace").count()
        for name in ("scree", "loadings", "biplot", "curves", "shepard", "edge", "scales")
    )

    def stresses():
        return [float(text) for text in page.locator("#scores tbody td:nth-child(7)").all_inner_texts()]

    def colours():
        return set(page.locator(".embedding .point").evaluate_all("points => points.map(p => p.style.fill)"))

    for descending in (False, True):
        page.get_by_role("button", name="Stress").click()
        assert stresses() == sorted(stresses(), reverse=descending) and len(set(stresses())) > 1
    assert len(colours()) == 3
    for choice in ("d", "Each row's trustworthiness"):
        before = colours()
        page.select_option("#colour", label=choice)
        assert len(colours()) > 10 and colours() != before


def test_a_selection_shows_in_every_plot(opened, report):
    page = opened(report)
    page.locator(".embedding").first.scroll_into_view_if_needed()
    box = page.locator(".embedding").first.bounding_box()
    corners = [
        (box["x"] + box["width"] * u, box["y"] + box["height"] * v)
        for u, v in [(0.2, 0.2), (0.6, 0.2), (0.6, 0.9), (0.2, 0.9)]
    ]
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner, steps=5)
    page.mouse.up()
    page.get_by_text("rows selected").wait_for()
    chosen = page.locator(".embedding").evaluate_all("plots => plots.map(p => p.data[0].selectedpoints)")
    assert 0 < len(chosen[0]) < 200 and chosen[0] == chosen[1] == chosen[2]


def hovered(page, point):
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    return page.locator(".hovertext").first.text_content()


def test_names_show_as_text(opened, report):
    page = opened(report)
    assert f"{NASTY[0]} {NASTY[1]}" in hovered(page, page.locator(".embedding .point").first)
    for part in ("#legend", "#colour"):
        assert all(name in page.locator(part).text_content() for name in NASTY)
    assert (
        NASTY[0] in page.locator("#scores").text_content()
        and NASTY[0] in page.locator("#loadings").text_content()
    )
    assert page.locator("main img").count() == 0


def test_a_narrow_screen_needs_no_sideways_scrolling(opened, report):
    page = opened(report)
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360", timeout=5000)


def test_the_plot_of_reduce_opens_too(opened, run, tmp_path):
    X, y = curved()
    pd.DataFrame(X, columns=list("abcde")).assign(
        name=[f"{NASTY[0]}{i}" for i in range(120)], kind=np.array(NASTY)[y]
    ).to_csv("t.csv", index=False)
    run("reduce", "t.csv", "--label", "kind", "--plot", "p.html")
    page = opened(tmp_path / "p.html", ".scatterlayer .point")
    assert page.locator(".trace.scatter .point").count() == 120
    assert NASTY[0] in hovered(page, page.locator(".scatterlayer .point").first)
