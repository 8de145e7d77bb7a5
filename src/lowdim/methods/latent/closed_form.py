"""The latent model that follows from a spectrum: exact on complete rows, and a start for EM on others."""

from dataclasses import replace

import numpy as np

from lowdim.core.arrays import nonzero_or_one, squared_lengths
from lowdim.linalg.spectrum import Spectrum
from lowdim.methods.latent.model import LatentModel

NOISE_FLOOR = 1e-14  # of the total variance; keeps the likelihood of exact data finite


def closed_form(spectrum: Spectrum, blank: LatentModel, count: int) -> LatentModel:
    """Maximum likelihood on complete rows: σ² is the mean of all the dropped eigenvalues, zeros included."""
    n, d = spectrum.moments.count, len(blank.mean)
    variances = spectrum.squares[:count] / n
    total = spectrum.total / n
    noise = max((total - variances.sum()) / nonzero_or_one(d - count), NOISE_FLOOR * total)
    W = spectrum.axes[:count].T * np.sqrt(np.maximum(variances - noise, 0))
    return replace(blank, W=W, noise=float(noise))


def em_start(spectrum: Spectrum, blank: LatentModel, count: int, observed_share: float) -> LatentModel:
    """The closed form for rows filled with the means, less the shrinkage that the filling caused."""
    model = closed_form(spectrum, blank, count)
    noise = max(model.noise / observed_share, 1e-6)
    # EM can never revive a column of zeros.
    lengths = np.sqrt(np.maximum(squared_lengths(model.W.T) / observed_share**2, 0.1 * noise))
    return replace(blank, W=spectrum.axes[:count].T * lengths, noise=noise)
