"""PCA follows the spread and Fisher's discriminant follows the classes. Writes pca.html and lda.html."""

import numpy as np

import lowdim

rng = np.random.default_rng(0)
y = rng.integers(2, size=600)
X = rng.normal(size=(600, 2)) * [5, 0.5] + np.outer(y, [0, 3])  # long, thin clouds side by side

for name, model in {"pca": lowdim.PCA(1), "lda": lowdim.LDA(1)}.items():
    Z = model.fit(X[:300], y[:300]).transform(X[300:])
    print(
        f"{name}: neighbours of new rows give the class {lowdim.metrics.label_accuracy(Z, y[300:]):.0%} right"
    )
    lowdim.plot.embedding(Z, color=y[300:], title=name).write_html(f"{name}.html")
