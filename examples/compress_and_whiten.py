"""Compress pictures of digits with PCA, and whiten them. Writes digits.png."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

import lowdim

X = load_digits().data
strips = [X[:10]]
for share in (0.95, 0.8, 0.5):
    pca = lowdim.PCA(share).fit(X)
    rebuilt = pca.inverse_transform(pca.transform(X))
    error = lowdim.metrics.reconstruction_error(X, rebuilt)
    print(f"{pca.n_components_} of 64 numbers keep {share:.0%} of the variance; squared error {error:.0f}")
    strips.append(rebuilt[:10])

white = lowdim.PCA(30, whiten=True).fit_transform(X)
print(f"The whitened covariance is within {np.abs(np.cov(white.T) - np.eye(30)).max():.0e} of the identity")

sheet = np.vstack([np.hstack(strip.reshape(-1, 8, 8)) for strip in strips])
Image.fromarray((255 - 255 / 16 * sheet.clip(0, 16)).astype(np.uint8).repeat(8, 0).repeat(8, 1)).save(
    "digits.png"
)
