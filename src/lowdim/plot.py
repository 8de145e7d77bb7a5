"""The figures of the comparison page, singly. Each is a Plotly figure, with `show` and `write_html`."""

from lowdim.report.figures import biplot, embedding, loadings, rnx_curves, scree, shepard

__all__ = ["biplot", "embedding", "loadings", "rnx_curves", "scree", "shepard"]
