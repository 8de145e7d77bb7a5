"""Unroll a Swiss roll of 20,000 rows, and place new rows on the result. Writes a page for each method."""

from sklearn.datasets import make_swiss_roll

import lowdim

X, _ = make_swiss_roll(20_000, random_state=0)
new, along = make_swiss_roll(2000, random_state=1)

for model in (lowdim.PCA(2), lowdim.Isomap(2), lowdim.LLE(2, method="modified")):
    name, Z = type(model).__name__, model.fit(X).transform(new)
    print(f"{name}: new rows keep {lowdim.metrics.neighbors_kept(new, Z):.0%} of their neighbours")
    lowdim.plot.embedding(Z, color=along, title=name).write_html(f"{name.lower()}.html")
